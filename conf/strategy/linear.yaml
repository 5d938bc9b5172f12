name: linear
alpha: ${alpha}                          # weight on quality: 0 is fairness_only, 1 is quality_only
normalise: ${default:linear,normalise}   # false adds the raw scores, as the paper prints Eq. 8
