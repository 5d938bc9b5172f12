# @package _global_
# Which groups are under-exposed, what would a fix cost, and does it hold? Writes a re-ranker to ship.
experiment: plan
procedure: plan
floor: null        # every group gets at least this share of the exposure that it merits; null is 0.8
max_cost: null     # instead, choose the highest floor that costs at most this share of clicks
merit: utility     # what a group is owed by: utility, size, equal, or a file with the columns group and merit
candidates: null   # how many items your ranker scores for a request; null is 150, or 10 for each slot
weeks: 8           # of retraining to simulate
horizon: null      # the requests over which the re-ranker holds the floor; null is a week's, and 10,000 or more
