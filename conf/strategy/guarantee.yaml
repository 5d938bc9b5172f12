name: guarantee
floor: ${default:guarantee,floor}         # the least ratio of exposure to merit; null: 0.8, or 0 if there are minimums
ceiling: ${default:guarantee,ceiling}     # the greatest; null: none
minimum: ${default:guarantee,minimum}     # exposure in each horizon by group, as '{news:5000}'
horizon: ${default:guarantee,horizon}     # the requests over which these hold; null: the experiment's
max_loss: ${default:guarantee,max_loss}   # the share of its score that any one request may lose; null: no bound
