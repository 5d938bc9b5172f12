name: fair_top_k
protected: ${default:fair_top_k,protected}         # a group or a list of them; null takes those now below their merit
proportion: ${default:fair_top_k,proportion}       # p: their due share of each prefix; null takes their merit
significance: ${default:fair_top_k,significance}   # α: how often a ranking drawn at that proportion may fail
