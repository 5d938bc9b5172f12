# @package _global_
# Sweep each strategy's parameters on the live platform, and compare their costs at equal fairness.
defaults:
  - live
  - _self_

experiment: live_frontier
procedure: live_frontier
exposures: false
strategies: [fairness_ensured, fairco, pmmf, price, guarantee]
points: 6   # values of each parameter
grid:       # [from, to] or [from, to, points]. A span of ten times or more is divided in equal factors
  linear:
    alpha: [0, 1]
  quality_ensured:
    beta: [0, 1]
  fairness_ensured:
    gamma: [0.5, 1]
  two_level:
    discount: [0, 0.4]
  fairco:
    gain: [0.0002, 0.02]
  pmmf:
    slack: [1, 80]
  price:
    strength: [0.03, 3]
  guarantee:
    floor: [0.5, 1]
