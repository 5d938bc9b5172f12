import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simfair.compiled import jit
from simfair.strategies.curves import BINS, bin_of, bound_of, price_of


@jit
def prices_for(prices, exposure):
    curve = np.zeros(BINS)
    for price in prices:
        curve[bin_of(price)] += 1
    return price_of(curve, exposure), bound_of(curve, exposure)


@given(st.lists(st.floats(-1000, 1000), min_size=1), st.integers(0, 60))
def test_a_curve_gives_the_sorted_prices_to_within_a_bin(prices, rank):
    price, bound = prices_for(np.array(prices), rank + 0.5)
    if rank >= len(prices):
        assert price == bound == np.inf
    else:
        exact = sorted(prices)[rank]
        assert max(price, exact - 1e-3) <= bound
        assert max(abs(price - exact), bound - exact) <= (abs(exact) + 1.01) / 8
