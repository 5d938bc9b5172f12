name: price
strength: ${default:price,strength}   # percent of an average item's CTR given up for each percent of perfect fairness
