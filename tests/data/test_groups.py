import numpy as np
import pandas as pd
import pytest

from simfair import read_log
from simfair.cli import settings_for
from simfair.data.groups import choose_groups, merge_tiny, split_labels
from simfair.data.ids import encode
from simfair.data.load import load
from simfair.data.notes import Notes
from tests.data.samples import START, write


@pytest.mark.parametrize(
    ("cells", "separator", "expected"),
    [
        (["a| b|a", "c, d", ""], "auto", [("a", "b"), ("c, d",), ()]),
        (["1,2", "2"], "auto", [("1", "2"), ("2",)]),
        (["a; b", "a"], "auto", [("a", "b"), ("a",)]),
        (["['a, b', \"c's\"]", "[8, 27]", "[]"], "auto", [("a, b", "c's"), ("8", "27"), ()]),
        (["a|b"], "none", [("a|b",)]),
        (["a b"], " ", [("a", "b")]),
        (["Cafe\u0301"], "auto", [("Café",)]),
    ],
)
def test_labels(cells, separator, expected):
    assert split_labels(cells, separator, Notes()) == expected


def test_a_comma_that_may_belong_to_a_name_is_kept_and_noted():
    notes = Notes()
    assert split_labels(["Home, Garden", "Toys"], "auto", notes) == [("Home, Garden",), ("Toys",)]
    assert "data.group_separator" in notes.sentences[0]


@pytest.mark.parametrize(("rule", "chosen"), [("rarest", "b"), ("first", "a")])
def test_one_of_several_labels(rule, chosen):
    notes = Notes()
    group, names = choose_groups([("a", "b"), ("a",), (), ("unheld",)], np.array([0, 1, 1, 2]), rule, notes)
    assert list(names[group]) == [chosen, "a", "a", "(no group)"]
    assert len(names) == len(set(group))
    assert notes.counts == {"items_with_several_labels": 1, "items_without_group": 1}


@pytest.mark.parametrize(
    ("sizes", "least", "expected"),
    [
        ([500, 3, 4, 5, 488], "auto", {"a": 500, "e": 488, "other": 12}),
        ([900, 2, 98], "auto", {"a": 900, "b + c": 100}),  # b alone would still be tiny
        ([900, 2, 98], 0, {"a": 900, "b": 2, "c": 98}),
        ([999, 1], "auto", {"a": 999, "b": 1}),  # merging would leave one group
        ([5, 2, 2, 2], 3, {"a": 5, "other": 6}),
    ],
)
def test_tiny_groups(sizes, least, expected):
    group, names = merge_tiny(
        np.repeat(range(len(sizes)), sizes), pd.Index([*"abcde"][: len(sizes)]), least, Notes()
    )
    assert dict(zip(names, np.bincount(group), strict=True)) == expected


def test_many_small_providers_are_not_merged():
    notes = Notes()
    _, names = merge_tiny(np.arange(1000) // 2, pd.Index(map(str, range(500))), "auto", notes)
    assert len(names) == 500
    assert "small groups are the norm" in notes.sentences[0]


def test_codes_follow_the_ids_and_skip_unused_categories():
    first = pd.Series(pd.Categorical(["b", "10", "b"], ["unused", "b", "10"]))
    codes, ids = encode([first, pd.Series([9, 10]), pd.Series(["007"])])
    assert list(ids) == ["9", "10", "007", "b"]
    assert [part.tolist() for part in codes] == [[3, 1, 3], [0, 1], [2]]


def test_one_name_that_starts_another_splits_nothing():
    cells = ["Home", "Home, Garden", "Food, Drink", "Toys"]
    assert split_labels(cells, "auto", Notes()) == [(cell,) for cell in cells]
    assert split_labels(["Drama", "Drama, War", "War, Comedy"], "auto", Notes())[1] == ("Drama", "War")


SHOPS = pd.DataFrame({"item": range(10), "shop": [*"abccddddd", ""], "land": [*"xyxyxyxyxy"]})
SHOPS["upload"] = START + 86_400 * np.array([0, 9, 4, 10, 10, 10, 10, 10, 10, 10])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"tiers": "size"}, ["size 1 (1 item)", "size 1 (1 item)", "size 2 (2–5 items)"]),
        ({"tiers": "popularity"}, ["popularity 2 (1–3 clicks)"] * 2 + ["popularity 1 (0 clicks)"]),
        ({"tiers": "age"}, ["age 2 (6–10 days)", "age 1 (0–1 days)", "age 2 (6–10 days)"]),
        ({"columns": {"group": ["shop", "land"]}}, ["a × x", "b × y", "c × x"]),
        (
            {"columns": {"group": ["item", "land"]}, "tiers": "size"},
            [f"size 1 (1 item) × {c}" for c in "xyx"],
        ),
    ],
)
def test_derived_groups(settings, expected):
    log = pd.DataFrame({"item": [0, 0, 0, 1, 2], "click": [1, 1, 1, 1, 0]})
    items = read_log(log, SHOPS, **{"columns": {"group": "shop"}, "n_tiers": 2} | settings).items
    assert items["group"].tolist()[:3] == expected


def test_small_groups_are_merged_only_for_an_index(tmp_path):
    items = write(tmp_path / "items.csv", [["item", "group"], *enumerate("xyz" + "a" * 200 + "b" * 200)])
    log = write(tmp_path / "log.csv", [["item", "click"], [0, 1]])
    data = settings_for("+experiment=online", "data=table", f"data.log={log}", f"data.items={items}").data
    assert load(data, 0).catalogue.n_groups == 2
    assert load(data, 0, merge=False).catalogue.n_groups == read_log(log, items).items["group"].nunique() == 5
