name: pmmf
weight: ${default:pmmf,weight}       # λ: the weight of the worst-off group
slack: ${default:pmmf,slack}         # of n groups, each may take 1 + slack / n times its share
horizon: ${default:pmmf,horizon}     # T: requests after which budgets and prices start afresh
step: ${default:pmmf,step}           # η: the prices' step, before it is divided by the root of the horizon
momentum: ${default:pmmf,momentum}   # α: the weight of the newest gradient
