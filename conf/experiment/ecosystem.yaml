# @package _global_
# Months of live traffic, in which starved providers leave: does a floor pay for itself?
defaults:
  - live
  - _self_

experiment: ecosystem
procedure: ecosystem
days: 180
retrain_hours: 168
snapshots: 60
strategies: []          # any others, beside the system, the floors and keep
floors: [0.4, 0.6, 0.8] # each is a Guarantee that holds in every period
keep: true              # also a Guarantee of the exposure that each provider needs in order to stay

providers:              # a group is a provider
  leave_below: 0.2      # it leaves after a period with less reward than this × the mean provider's at the start
  thresholds: null      # a table of group and leave_below, for those that differ
  sweep: [0, 2, 4]      # everything is also run at these multiples of the thresholds
  reward: exposure      # or clicks
  period_days: 7
  uploads: 0            # the share of its items that each holds back, and uploads in step with its reward
  arrivals: 0           # the share of providers that joins during the run

audience:
  boredom: 0            # a click's chance falls by this × the group's share of the last 30 items seen
  drift: 0              # how far each slate's clicks turn the user's taste
  quitting: 0           # each week a user leaves for good with this chance × (1 - satisfaction)
