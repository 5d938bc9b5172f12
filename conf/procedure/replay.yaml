# @package _global_
# What the experiments that replay a log share.
procedure: replay
repeats: null           # seeds; null is 12 for synthetic data and otherwise 1
until: 0.2              # the share of the log to re-expose
# K, the exposures before the agent intervenes. Give at most one. With none, a recommender's exposures get 3%,
# and a logged one 100 for each item, or 3% where that would take over half of `until`.
warmup: null            # a share of the log
warmup_count: null      # a number of exposures
warmup_per_item: null   # a number for each item
alpha: ${default:linear,alpha}
beta: ${default:quality_ensured,beta}
gamma: ${default:fairness_ensured,gamma}
strategies: [random, quality_only, fairness_only, linear, quality_ensured, fairness_ensured, two_level]
groups: catalogue       # the groups that fairness counts; `log` counts only those that occur in the log
halves: 20              # half-samples of users behind the intervals on a fixed log; 0 for none
train_share: null       # items set aside to train the estimator; null is 2/3 for synthetic and kwai_fair, else 0
