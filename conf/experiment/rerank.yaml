# @package _global_
# Re-rank scored candidates under a floor: what does each strategy cost, beside the best possible?
# Give your own with candidates=FILE data.items=FILE. Otherwise a recommender scores the items of a data set.
defaults:
  - override /recommender: kda
  - _self_

experiment: rerank
procedure: rerank
candidates: null      # a table of request, item and score; or a matrix of requests × items, as .npy or SciPy's .npz
score: score          # the table's column of scores
propensity: null      # its column of logging propensities, for estimates of clicks; null: propensity, if there is one
data:
  items: null         # a table of item and group; null: the candidates hold the groups
  log: ${candidates}  # so that data=table can say how the files are written
floor: 0.8            # every group gets at least this share of the exposure that it merits
ceiling: null         # and at most this
merit: null           # size, equal, score, utility or a file of group and merit; null: utility, or size for your own
slate: 10
position_bias: null   # the attention of each position, as '[1,0.6,0.3]'; null: 1 / log2(1 + position)
horizon: null         # the requests over which the floor must hold; null: all of them
floors: [0.5, 0.7, 0.9, 0.95]   # the other floors on the report's curves; '[]' for none
strategies: [guarantee, proportional, fairsync, fairco, pmmf, tfrom]
depth: 200            # a recommender's candidates for each request
requests: 20000       # the most requests taken from a data set, evenly over its time
shuffle: false        # true: take those in random order
