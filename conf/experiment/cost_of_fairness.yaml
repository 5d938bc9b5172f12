# @package _global_
# How much utility does a fair ranking give up? (Carter and Louie, Figures 1 to 5.)
# data is ml100k, movielens, coat, yow, or table with data.log=FILE, which has one row for each item.
experiment: cost_of_fairness
procedure: cost_of_fairness
constraints: [demographic_parity, disparate_treatment, disparate_impact]
min_ratio: 1.0        # of the table and the saved rankings: 1 is exact fairness; by group, as '[1.2,0.5]'
points: 101           # on each curve
curve_from: null      # the curves' lowest min_ratio; null: just below where a constraint first binds
top_k: null           # the positions that get attention; null: all
position_bias: null   # the attention at each position, as '[1,0.6,0.3]'; null: 1 / log2(1 + position)
user: null            # whose items are ranked; null: the user with the most pairs that are not tied
groups: null          # those compared; null: Drama and Action, all of a table's, or else the two commonest
relevance: null       # a table's column; null: relevance, score, rating or utility
topic: people         # of Yow's articles
noise: null           # standard deviation of the noise that breaks ties; null: 0.05 for ratings, 0 for your table
sample: null          # also rank this many items drawn from each group; null: 20 for MovieLens, otherwise 0
repeats: 20           # seeds of the noise and the sample
