name: cpfair
weight: ${default:cpfair,weight}   # λ: times the other groups' share of exposure per merit
