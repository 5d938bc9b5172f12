import numpy as np
import pytest

from simfair.utility.heavy import cap_users
from tests.utility.logs import dataset_of, log_of


def crowd(extra_users=(), extra_items=()):
    """500 users with 40 rows each, of which group 1 (item 1) has one."""
    user = np.append(np.arange(20_000) // 40, extra_users)
    item = np.append(np.arange(20_000) % 40 == 0, extra_items)
    return dataset_of(log_of(user, item, np.zeros(len(user))), [0, 1])


def test_bots_count_as_a_busy_user_and_are_named():
    capped = cap_users(crowd([500] * 9000 + [501] * 3000, [0] * 12_000))
    rows = np.bincount(capped.log.user)
    assert (rows[:500] == 40).all()
    assert rows[500:] == pytest.approx([40, 40], abs=15)
    assert "2 users (500, 501)" in capped.notes[0]
    assert capped.counts["capped_rows"] == 32_000 - len(capped.log)


def test_a_user_who_floods_one_small_group_loses_only_those_rows():
    capped = cap_users(crowd([7] * 200, [1] * 200))
    assert np.bincount(capped.log.item) == pytest.approx([19_500, 500], abs=4)
    assert capped.notes[0].startswith("User 7 has")


def test_ordinary_differences_in_activity_are_left_alone():
    rng = np.random.default_rng(0)
    user = np.repeat(np.arange(3000), np.ceil(rng.lognormal(2.5, 0.8, 3000)).astype(int))
    data = dataset_of(log_of(user, rng.integers(50, size=len(user)), user % 2), np.arange(50))
    assert cap_users(data) is data
