name: welf
weight: ${default:welf,weight}                   # λ: the weight of groups against requests
curvature: ${default:welf,curvature}             # for groups: 1 is the logarithm, and more favours the least exposed
user_curvature: ${default:welf,user_curvature}   # the same for requests; 0 sums their utility
steps: ${default:welf,steps}                     # of Frank-Wolfe
