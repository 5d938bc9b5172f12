from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simfair.data.order import by_keys, by_time, shuffle_ties

NEAR = st.integers(2**62, 2**62 + 3) | st.integers(-(2**63), 2**63 - 1)


@given(st.lists(NEAR, min_size=1) | st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_by_time_is_a_stable_sort(values):
    order, time = by_time(np.array(values))
    assert time.tolist() == sorted(values)
    expected = sorted(range(len(values)), key=values.__getitem__)
    assert (list(range(len(values))) if order is None else order.tolist()) == expected


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 2**31 - 1])] * 4), min_size=1))
def test_by_keys_is_a_stable_sort(rows):
    assert by_keys(*np.array(rows, np.int32).T).tolist() == sorted(range(len(rows)), key=rows.__getitem__)


def shuffled(rows, feedback=np.int8):
    time, user, item, grade = np.array(rows).T
    columns = [time.astype(float), user.astype(np.int32), item.astype(np.int32), grade.astype(feedback)]
    repeats = shuffle_ties(columns[0], columns[1:])
    return list(zip(*(column.tolist() for column in columns), strict=True)), repeats


@pytest.mark.parametrize("feedback", [np.int8, np.float64])
def test_ties_forget_the_order_of_the_file(feedback):
    rng = np.random.default_rng(0)
    rows = [(time, *rng.integers(0, 3, 3)) for time in np.repeat(range(6), [1, 2, 64, 65, 1, 300])]
    again = sorted((rows[i] for i in rng.permutation(len(rows))), key=lambda row: row[0])
    found, repeats = shuffled(rows, feedback)
    assert shuffled(again, feedback) == (found, repeats)
    assert Counter(found) == Counter(rows)
    assert [row[0] for row in found] == [row[0] for row in rows]
    assert repeats == len(rows) - len(set(rows))


def test_every_order_of_a_tie_is_as_likely():
    found, _ = shuffled([(time, 0, item, 0) for time in range(6_000) for item in range(3)])
    orders = Counter(map(tuple, np.array(found)[:, 2].reshape(-1, 3)))
    assert len(orders) == 6
    assert all(abs(number - 1_000) < 4 * 29 for number in orders.values())  # four standard deviations


def test_one_long_tie_favours_no_click_and_keeps_no_equal_rows_together():
    found, _ = shuffled([(0, 0, 0, click) for click in (0, 1) for _ in range(5_000)])
    clicks = np.array(found)[:, 3]
    assert clicks[:2_000].mean() == pytest.approx(0.5, abs=0.04)
    assert (np.diff(clicks) != 0).mean() == pytest.approx(0.5, abs=0.02)
