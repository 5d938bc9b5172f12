name: lp
min_ratio: ${default:lp,min_ratio}   # each group's exposure per utility is at least this share of the largest
