import numpy as np
import pytest

from simfair.metrics.shares import Halves, Ratios, chance_band
from simfair.utility.merit import Merit


def test_an_interval_ends_where_the_test_turns():
    ratio = np.array([0.0, 0.4, 3.0])
    ratios = Ratios(ratio, ratio, np.array([0.2, 0.05, 0.1]), np.array([0.5, 0.1, 0.3]), 99)
    low, high = ratios.interval()
    assert low[0] == 0
    assert [
        ratios.p_values(end)[g] for g, end in [*enumerate(high), (1, low[1]), (2, low[2])]
    ] == pytest.approx([0.05] * 5)


def test_half_samples_of_users_give_the_noise_of_their_sums():
    user = np.arange(2000).repeat(10)
    sign = np.random.default_rng(0).choice([-1.0, 1.0], 2000)[user]
    noise = Halves.of(user, 1000, 0).deviations(slice(None), np.zeros(len(user), int), sign, 1)
    assert noise.std() == pytest.approx(10 * 2000**0.5, rel=0.1)


def test_the_band_is_that_of_sets_drawn_one_by_one():
    rng = np.random.default_rng(0)
    exposure, owed = rng.lognormal(0, 1, 300), rng.uniform(1, 2, 300)
    sets = [rng.choice(300, 40, replace=False) for _ in range(4000)]
    ratios = [exposure[s].sum() / exposure.sum() / (owed[s].sum() / owed.sum()) for s in sets]
    band = chance_band(exposure, owed, np.array([40, 300]), rng)
    assert band[:, 0] == pytest.approx(np.quantile(ratios, [0.025, 0.975]), rel=0.05)
    assert band[:, 1] == pytest.approx([1, 1])


def test_draws_of_merit_spread_as_its_error_says():
    merit = Merit(np.array([0.6, 0.3, 0.1]), np.array([0.01, 0.002, 0.02]), np.array([[0.1, 0, -0.1]]))
    rng = np.random.default_rng(0)
    assert np.log([merit.draw(rng) for _ in range(4000)]).std(axis=0) == pytest.approx(merit.error, rel=0.05)
