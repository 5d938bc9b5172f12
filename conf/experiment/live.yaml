# @package _global_
# Policies answer each request, while users react and the recommender retrains.
defaults:
  - override /utility: predicted
  - _self_

experiment: live
procedure: live
repeats: 5
strategies: [two_level, fairco, price, guarantee]
alpha: ${default:linear,alpha}
beta: 0.60              # of quality_ensured
gamma: ${default:fairness_ensured,gamma}
metrics: []             # your own, by import path
snapshots: 20           # times at which the metrics are taken

# The users
users: 1000             # at most this many of the log's users, drawn at random; null: all
requests: 20000         # in all; each is answered with one slate
days: null              # over which they are spread; null: 14, or for the twin the log's
session_requests: null  # the mean number of requests in a session; null: 3, or 1 for the twin
slate: null             # items in a slate; null: 10, or for the twin the log's
click_model: position   # cascade, in which a user reads down and stops at a click; or an import path
position_decay: null    # position j weighs 1 / log2(1 + j) to this power; null: 1, or for the twin as in the log
churn: 0                # a user comes to a session with the chance satisfaction ** churn; 0: always

# The items. Each null is 0.2; with both null, the twin has the log's uploads and expiry.
new_items: null         # the share that arrives during the run
expiring_items: null    # the share that expires during it

# The platform
history: 20             # exposures logged before the run, on average for each user
feedback_hours: 1       # the mean delay before a slate's clicks are known
retrain_hours: 24       # between refits of the recommender and of the agent's utility
retrain_epochs: 2       # passes over the log in each refit
no_repeat: null         # a user is not shown again their last this many items; null: a 16th of all, at most 100; 0 for the twin
optimism: 1             # standard deviations added to an item's bias by the factor model, so new items get tried
random_share: 0         # the share of slots that show a random item
random_study: 20        # random exposures of each item, apart from the run, that utility=fair starts from

# K, the exposures before the agent intervenes. Give at most one. With none, it is 3% of the run.
warmup: null            # a share of the run
warmup_count: null      # a number of exposures
warmup_per_item: null   # a number for each item, on average
