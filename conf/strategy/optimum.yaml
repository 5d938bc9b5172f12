name: optimum
floor: ${default:optimum,floor}         # the least ratio of exposure to merit; null: 0.8, or 0 if there are minimums
ceiling: ${default:optimum,ceiling}     # the greatest; null: none
minimum: ${default:optimum,minimum}     # exposure in each horizon by group, as '{news:5000}'
horizon: ${default:optimum,horizon}     # the requests over which these hold; null: the experiment's
