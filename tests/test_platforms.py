"""The made-up platforms are what they claim to be, since other tests take them for the truth."""

import numpy as np
import pytest

from tests.platforms import made_up

SMALL = {"rows": 30_000, "users": 300, "items": 200, "candidates": 50}


def test_a_fair_platform_gives_each_group_its_merit():
    assert made_up("fair", **SMALL).ratios.to_numpy() == pytest.approx(1, abs=0.1)


def test_random_exposures_measure_merit_and_only_items_on_offer_are_shown():
    platform = made_up("late items", 1, random_rows=100_000, **SMALL)
    assert platform.random["click"].mean() == pytest.approx(
        platform.utility[platform.random["item"]].mean(), rel=0.05
    )
    shown = platform.log.merge(platform.items)
    assert ((shown["upload"] <= shown["time"]) & (shown["time"] < shown["expires"])).all()


def test_shipping_the_system_itself_costs_nothing():
    platform = made_up("slates", 2, **SMALL)
    shipped = platform.ship(lambda item, score: item[np.argsort(-score)[:5]], requests=5_000)
    assert shipped.cost == pytest.approx(0, abs=1e-6)
    assert shipped.ratios.to_numpy() == pytest.approx(platform.ratios.to_numpy(), abs=0.1)
