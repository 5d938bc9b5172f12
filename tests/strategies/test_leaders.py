import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from simfair.strategies.leaders import choose, desk_for


@given(st.integers(1, 300), st.integers(1, 40), st.sampled_from([1, 3, 40, 10**9]), st.integers(0, 99))
def test_the_leaders_are_those_of_a_stable_sort(candidates, slate, levels, seed):
    rng, slots = np.random.default_rng(seed), min(slate, candidates)
    priced = rng.integers(levels, size=candidates) - 2.0
    hoped = priced + rng.exponential(levels / 10, candidates)
    desk = desk_for(candidates + 5, slate)
    desk.priced[:], desk.hoped[:] = np.inf, np.inf  # left from a longer request
    desk.priced[:candidates], desk.hoped[:candidates] = priced, hoped
    near, threshold = choose(desk, candidates, slots)
    best = np.argsort(-priced, kind="stable")[: slots + 1]
    assert desk.order[: len(best)].tolist() == best.tolist()
    assert desk.values[: slots + 1].tolist() == [*priced[best], -np.inf][: slots + 1]
    assert threshold <= desk.values[slots]
    assert desk.near[:near].tolist() == np.flatnonzero(hoped >= threshold).tolist()
