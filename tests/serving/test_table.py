import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import simfair
from tests.serving.streams import made_up, ratios

CANDIDATES, ITEMS = made_up(400)
EXPECTED = simfair.rerank(CANDIDATES, ITEMS)
COLUMNS = ["request", "item", "score", "position"]


def test_the_rows_come_back_whole_with_positions():
    given = CANDIDATES.assign(note="x").set_axis(CANDIDATES.index[::-1])
    slates = simfair.rerank(given, ITEMS)
    assert slates.drop(columns="position").equals(given.loc[slates.index])
    assert slates["position"].tolist() == [*range(1, 11)] * 400
    assert "position" not in given


def test_a_requests_rows_need_not_be_together():
    mixed = CANDIDATES.iloc[np.argsort(CANDIDATES.index % 40, kind="stable")]
    assert simfair.rerank(mixed, ITEMS).equals(EXPECTED)


@pytest.mark.parametrize("kind", [str, "category", "Int64", float])
def test_ids_of_any_type(kind):
    given = CANDIDATES.astype({"request": kind, "item": kind})
    assert simfair.rerank(given, ITEMS.astype({"item": kind})).index.equals(EXPECTED.index)


def test_matrices():
    matrix = sparse.coo_array((CANDIDATES["score"], (CANDIDATES["request"], CANDIDATES["item"])))
    expected = simfair.rerank(CANDIDATES.sort_values(["request", "item"]), ITEMS)[COLUMNS].to_numpy()
    for given in matrix, np.where(matrix.toarray() > 0, matrix.toarray(), -np.inf):
        assert (simfair.rerank(given, ITEMS)[COLUMNS].to_numpy() == expected).all()


def test_each_kind_of_merit():
    items = ITEMS.assign(group=ITEMS["group"].clip(upper=4))
    scores = CANDIDATES["score"].groupby(items["group"][CANDIDATES["item"]].to_numpy()).sum()
    own = pd.Series([1, 1, 2, 2, 4], [4, 3, 2, 1, 0]) * 1e-9
    for merit, owed in ("equal", pd.Series(1, range(5))), ("score", scores), (own, own):
        slates = simfair.rerank(CANDIDATES, items, simfair.strategies.Guarantee(0.95), merit=merit)
        assert 0.95 <= ratios(slates, items, owed).min() < 0.98


def test_no_candidates():
    assert simfair.rerank(CANDIDATES[:0], ITEMS).columns.tolist() == COLUMNS


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("score", np.nan, "'score', index 41: nan is no finite score"),
        ("score", "high", "'high' is no finite score"),
        ("item", 999, "index 41: 999 is not in items"),
        ("item", CANDIDATES["item"][40], "is in its request twice"),
        ("request", None, "'request', index 41: None is missing"),
    ],
)
def test_a_bad_row_is_named(column, value, message):
    given = CANDIDATES.astype({column: object})
    given.loc[41, column] = value
    with pytest.raises(simfair.SimfairError, match=message):
        simfair.rerank(given, ITEMS)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (CANDIDATES[["request", "item"]], "no column 'score'"),
        (np.ones((3, 5)), "400 items"),
        (np.full((2, 400), np.nan), "row 0"),
    ],
)
def test_bad_candidates_are_refused(given, message):
    with pytest.raises(simfair.SimfairError, match=message):
        simfair.rerank(given, ITEMS)
