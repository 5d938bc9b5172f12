import numpy as np
import pandas as pd
import pytest

from simfair import evaluate
from simfair.data.frames import from_frames
from tests.data.samples import refusal

LOG = pd.DataFrame(
    {"user": ["b", "a", "b"], "item": [30, 10, 20], "time": [5, 1, 5], "click": [1, 0, 1]}, index=[*"xyz"]
)
ITEMS = pd.DataFrame({"item": [20, 10, 30], "group": ["q", "p", "q"]})


@pytest.mark.parametrize("ids", [lambda x: x, lambda x: x - 15, lambda x: x * 10**17, str])
@pytest.mark.parametrize("categorical", [False, True])
def test_ids_of_any_type(ids, categorical):
    log, items = (frame.assign(item=frame["item"].map(ids)) for frame in (LOG, ITEMS))
    dataset, order = from_frames(log.astype({"item": "category"}) if categorical else log, items)
    assert order.tolist() == [1, 0, 2]
    assert dataset.log.item.tolist() == [1, 2, 0]
    assert dataset.log.click.tolist() == [0, 1, 1]
    assert list(dataset.user_ids[dataset.log.user]) == ["a", "b", "b"]
    assert list(dataset.catalogue.group_names[dataset.catalogue.group]) == ["q", "p", "q"]


def test_times_of_any_type():
    stamps = pd.to_datetime(LOG["time"], unit="s")
    for time in (
        stamps,
        stamps.dt.tz_localize("UTC"),
        stamps.astype(str),
        pd.to_timedelta(LOG["time"], unit="s"),
    ):
        assert from_frames(LOG.assign(time=time), ITEMS)[0].log.time.tolist() == [1, 5, 5]


def test_nanoseconds_order_rows_exactly():
    assert from_frames(LOG.assign(time=2**62 + np.array([2, 1, 0])), ITEMS)[1].tolist() == [2, 1, 0]


def test_without_users_or_times():
    for dataset, order in (
        from_frames(LOG[["item", "click"]], ITEMS.set_index("item")["group"]),
        from_frames(LOG, ITEMS.set_index("item"), keep_order=True, users=False),
    ):
        assert order.tolist() == dataset.log.user.tolist() == dataset.log.time.tolist() == [0, 1, 2]
        assert dataset.user_ids is None
        assert not dataset.timed


@pytest.mark.parametrize(
    ("log", "items", "message"),
    [
        ("log.csv", ITEMS, "simfair.read_log reads files"),
        (LOG[:0], ITEMS, "log has no rows"),
        (LOG.rename(columns={"click": "clicks"}), ITEMS, "Did you mean 'clicks'?"),
        (LOG.assign(click=[1, 7, 0]), ITEMS, "log, column 'click', index 'y': 7 is not 0 or 1"),
        (LOG.assign(click=pd.array([True, None, False])), ITEMS, "column 'click', index 'y'"),
        (LOG.assign(item=[10, 10, 11]), ITEMS, "index 'z': 11 is not in items"),
        (LOG.assign(item=[[10], [20], [30]]), ITEMS, "one id, not a list"),
        (LOG.assign(user=[[1], [2], [3]]), ITEMS, "one id, not a list"),
        (LOG.assign(time=[1, np.nan, 2]), ITEMS, "index 'y': nan is not a time"),
        (LOG.assign(time="01/02/2024"), ITEMS, "is not a number or an ISO time"),
        (LOG, ITEMS.assign(item=[20, 20, 30]), "items, column 'item', index 1: 20 is in two groups"),
        (LOG, ITEMS.assign(group=[["p"], ["q"], ["p"]]), "one group, not a list"),
    ],
)
def test_a_fault_is_named(log, items, message):
    assert message in refusal(from_frames, log, items)


@pytest.mark.parametrize("kind", [np.int8, np.int16])
def test_ids_at_the_top_of_their_type(kind):
    ids = np.arange(np.iinfo(kind).max + 1).astype(kind)
    log = pd.DataFrame({"user": ids[-2:], "item": ids[-2:], "click": 1})
    assert from_frames(log, pd.DataFrame({"item": ids, "group": 0}))[0].log.item.tolist() == ids[-2:].tolist()


def test_columns_are_found_as_in_files():
    log = LOG.rename(columns={"user": "user_id", "time": "timestamp", "click": "is_click"})
    assert from_frames(log, ITEMS)[0].fingerprint == from_frames(LOG, ITEMS)[0].fingerprint


def test_logged_out_users_are_not_one():
    assert len(set(from_frames(LOG.assign(user=["NA", None, "NA"]), ITEMS)[0].log.user)) == 3


def test_row_numbers_are_not_taken_for_items():
    items = pd.DataFrame({"item": [2, 0, 1], "group": [*"pqq"], "utility": [0.2, 0.1, 0.1]})
    log = pd.DataFrame({"item": [2, 2, 0, 1], "click": 1})
    assert "seems to number rows" in refusal(evaluate, log, items, items["utility"])
    assert "seems to number rows" in refusal(from_frames, log, items["group"])
    assert evaluate(log, items, items.set_index("item")["utility"])["inverse_hhi"] == pytest.approx(2)
