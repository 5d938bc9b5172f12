name: offr
weight: ${default:offr,weight}         # β: the weight of fairness
two_sided: ${default:offr,two_sided}   # false takes the quality-weighted objective
curvature: ${default:offr,curvature}   # of the two-sided objective: 1 is the logarithm, and more favours the least exposed
smoothing: ${default:offr,smoothing}   # η: keeps the gradient finite
pacing: ${default:offr,pacing}         # requests over which the weight rises from 0
