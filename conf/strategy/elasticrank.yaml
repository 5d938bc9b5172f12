name: elasticrank
weight: ${default:elasticrank,weight}   # λ: the weight of fairness
tax: ${default:elasticrank,tax}         # τ: 1 changes nothing, and more favours the least exposed
anchor: ${default:elasticrank,anchor}   # groups below this quantile of exposure per merit are boosted
