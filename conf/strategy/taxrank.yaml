name: taxrank
tax: ${default:taxrank,tax}               # 1 shares slots by score, and more moves them towards merit
smoothing: ${default:taxrank,smoothing}   # the weight of the transport's entropy, in units of score
