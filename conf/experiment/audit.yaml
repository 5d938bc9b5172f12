# @package _global_
# Which groups get less exposure than they merit? (Wang et al., section 4.)
experiment: audit
procedure: audit
by: null              # a column of the log, or day, week or month: audit each slice, and compare them
baseline: null        # the slice that the others are compared with; null: control, or else the first
merit: utility        # what a group is owed by: utility, size, equal, or a file with the columns group and merit
fail_below: null      # exit with status 3 if a group's ratio is significantly under this
basis: best           # what utility rests on: the best that the data has, or else measured or modelled
model: null           # a file saved by +experiment=estimate_utility, to predict utility with instead
halves: 100           # half-samples of users behind the noise in exposure; 0 takes rows as independent
min_exposures: null   # items with fewer are left out of the item statistics; null is 100 if 50 items have that
