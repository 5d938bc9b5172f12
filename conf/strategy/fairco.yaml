name: fairco
gain: ${default:fairco,gain}   # λ: added to an expected click for each unit of lag in exposure per utility
