name: stationary
floor: ${default:stationary,floor}       # the ratio sought for every group
step: ${default:stationary,step}         # the prices' learning rate, in units of score
penalty: ${default:stationary,penalty}   # φ: the highest price
adam: ${default:stationary,adam}         # false takes plain gradient steps
