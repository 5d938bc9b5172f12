name: two_level
discount: ${default:two_level,discount}   # an item's CTR is divided by (1 + its exposures) to this power
prior: ${default:two_level,prior}         # exposures' worth of its group's CTR in an item's posterior
