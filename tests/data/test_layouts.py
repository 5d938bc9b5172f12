"""Logs as teams keep them. The files in layouts/ are made up, and each expected.csv holds the truth behind them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.cli import settings_for
from simfair.data.load import load
from simfair.data.reading import large
from simfair.data.table import read_dataset
from tests.data.samples import START, refusal, write
from tests.test_docs import ROOT, commands

CASES = Path(__file__).with_name("layouts")
MANUAL = (ROOT / "docs" / "data.md").read_text(encoding="utf-8")
ITEMS = pd.DataFrame({"item": [1, 2, 3], "group": [*"ppq"]})
NAMED = {
    "anonymous": "logged-out users",
    "avazu": "Avazu",
    "bookcrossing": "Book-Crossing",
    "contentwise": "ContentWise",
    "ebnerd": "EB-NeRD",
    "events": "Retailrocket",
    "headerless": "Surprise",
    "jsonl": "JSON lines",
    "kuairec": "KuaiRec",
    "tenrec": "Tenrec",
    "trivago": "Trivago",
    **dict.fromkeys(["mind", "mind_quotes"], "MIND"),
    **dict.fromkeys(["recbole", "recbole_merged", "recbole_split"], "RecBole"),
}


def documented(case):
    """The data set that the manual's command for `case` reads, in the working folder."""
    command = re.search(rf"^# [^\n]*\({case}\)\n((?:[^\n]*\\\n)*[^\n]*)", MANUAL, re.MULTILINE)[1]
    return load(settings_for(*commands(command)[0]).data, 0, merge=False)


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_each_layout_gives_its_truth_by_the_manuals_command(case, monkeypatch):
    monkeypatch.chdir(CASES / case)
    dataset = documented(NAMED[case])
    log, names = dataset.log, dataset.catalogue.group_names
    group = dataset.catalogue.group[log.item]
    found = zip(names, np.bincount(group), np.bincount(group, log.click), strict=True)
    assert set(found) == set(pd.read_csv("expected.csv", dtype={"group": str}).itertuples(index=False))
    facts = json.loads(Path("facts.json").read_text()) if Path("facts.json").exists() else {}
    anonymous = 0 if dataset.user_ids is None else dataset.user_ids.str.startswith("(session").sum()
    known = {
        "first_time": int(log.time.min()),
        "last_time": int(log.time.max()),
        "items": dataset.catalogue.n_items,
        "known_users": dataset.n_users - anonymous,
        "anonymous_sessions": anonymous,
        "anonymous_rows": dataset.counts.get("anonymous_log_rows"),
        "blank_times": dataset.counts.get("rows_without_time"),
        "clicks_without_exposure": dataset.counts.get("clicks_without_exposure"),
    }
    assert facts == {key: known[key] for key in facts}


def rows(source, *columns, items=ITEMS, **settings):
    log = simfair.read_log(source, items, ties="file_order", **settings).log
    return [tuple(row) for row in log[["item", "click", *columns]].to_numpy().tolist()]


def saved(frame, path):
    savers = {
        ".csv": lambda: frame.to_csv(path, index=False),
        ".jsonl": lambda: frame.to_json(path, orient="records", lines=True, date_format="iso"),
        ".parquet": lambda: frame.to_parquet(path),
    }
    savers[path.suffix]()
    return path


SLATES = [("3", 0, 1), ("1", 1, 2), ("2", 0, 1), ("1", 0, 1), ("2", 0, 2), ("3", 1, 3)]
SHOWN = [[3, 1], [2], [], [1, 2, 3]]
LISTS = {
    "lists": lambda ids: ids,
    "bars": lambda ids: "|".join(map(str, ids)),
    "commas": lambda ids: ", ".join(map(str, ids)),
    "spaces": lambda ids: " ".join(map(str, ids)),
    "Python": lambda ids: str(list(map(str, ids))),
    "JSON": lambda ids: json.dumps(list(map(str, ids))),
    "NumPy": lambda ids: np.array2string(np.array(ids), max_line_width=5),
    "NumPy's numbers": lambda ids: str(list(np.array(ids))),
    "Hive": lambda ids: "\x02".join(map(str, ids)),
    "PostgreSQL": lambda ids: "{" + ",".join(map(str, ids)) + "}",
}


@pytest.mark.parametrize(
    ("spelling", "suffix"),
    [*((name, ".csv") for name in LISTS), ("lists", ".jsonl"), ("lists", ".parquet"), ("bars", ".parquet")],
)
def test_a_list_of_items_in_any_spelling(tmp_path, spelling, suffix):
    slates = pd.DataFrame({"user": [*"abcd"], "shown": SHOWN, "clicked": [[1], [], [], [3, 3]]})
    slates[["shown", "clicked"]] = slates[["shown", "clicked"]].map(LISTS[spelling])
    path = saved(slates, tmp_path / f"log{suffix}")
    assert rows(path, "position", columns={"shown": "shown", "position": "order"}) == SLATES
    assert "position" not in simfair.read_log(path, ITEMS, columns={"shown": "shown"}).log


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize(
    "feedback",
    [
        {"clicked": [1, None, None, 3]},
        {"clicked": [1, -1, -1, 3]},
        {"clicked": ["1", "NA", "None", "3"]},
        {"click": [[0, 1], [0], [], [0, 0, 1]]},
        {"click": [[False, True], [False], [], [False, False, True]]},
    ],
)
def test_the_feedback_on_a_slate(tmp_path, feedback, suffix):
    path = saved(pd.DataFrame({"shown": SHOWN} | feedback), tmp_path / f"log{suffix}")
    found = simfair.read_log(
        path, ITEMS, columns={"shown": "shown", "position": "order"} | {key: key for key in feedback}
    )
    assert sorted(found.log[["item", "click", "position"]].itertuples(index=False)) == sorted(SLATES)
    assert not any("no exposure" in note for note in found.notes)


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_a_list_of_records(tmp_path, suffix):
    slots = [
        [{"id": item, "tapped": bool(click)} for item, click, _ in part] for part in (SLATES[:2], SLATES[2:])
    ]
    path = saved(pd.DataFrame({"who": [{"id": 7}, {"id": 8}], "slots": slots}), tmp_path / f"log{suffix}")
    found = rows(path, "user", columns={"shown": "slots.id", "click": "slots.tapped", "user": "who.id"})
    assert found == [(item, click, "78"[i > 1]) for i, (item, click, _) in enumerate(SLATES)]


@pytest.mark.parametrize("suffix", [".jsonl", ".parquet"])
def test_records_that_omit_a_field_stay_in_line(tmp_path, suffix):
    shelves = [{"slots": [{"id": 1}, {"id": 2, "tapped": True, "paid": 5}]}, {"slots": [{"id": 3}]}]
    path = saved(pd.DataFrame({"page": [{"shelves": shelves}]}), tmp_path / f"log{suffix}")
    names = {"shown": "id", "click": "tapped", "value": "paid"}
    columns = {role: f"page.shelves.slots.{name}" for role, name in names.items()}
    assert rows(path, "value", columns=columns) == [("1", 0, 0), ("2", 1, 5), ("3", 0, 0)]


def test_lists_beside_the_items_shown(tmp_path):
    path = write(tmp_path / "log.csv", "shown,clicked,group,paid\n1|2|3,1 3,p|q|q,2|0|5\n2,2,q,4\n")
    log, items = simfair.read_log(path, columns={"shown": "shown", "value": "paid"}, ties="file_order")
    assert (log["click"].tolist(), log["value"].tolist()) == ([1, 0, 1, 1], [2, 0, 5, 4])
    assert items["group"].tolist() == [*"pqq"]


def test_a_line_of_spaces_far_down_a_file_of_slates(tmp_path):
    path = write(tmp_path / "log.csv", "shown,clicked\n" + "1|2,2\n" * 30_000 + " \n3,3\n")
    assert rows(path, columns={"shown": "shown"}) == [("1", 0), ("2", 1)] * 30_000 + [("3", 1)]


def test_a_fault_in_a_slate_is_named(tmp_path):
    path = write(tmp_path / "log.csv", "shown,clicked\n1|2,0|1\n1|2|3,0|0\n")
    assert "row 3: a list" in refusal(rows, path, columns={"shown": "shown", "click": "clicked"})
    assert "is not among the items shown" in refusal(rows, path, columns={"shown": "shown"})
    assert "is a list, not an id" in refusal(rows, pd.DataFrame({"item": [[1, 2]], "click": 1}))


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_clicks_in_a_second_file(tmp_path, suffix):
    log = pd.DataFrame({"request": [7, 7, 8, 8], "item": [1, 2, 1, 2]})
    clicks = pd.DataFrame({"request": [7, 8, 8, None, 9], "item": [2, 1, 1, 1, 1], "paid": [3, 1, 4, 9, 9]})
    path = saved(clicks, tmp_path / f"clicks{suffix}")
    expected = [("1", 0, 0), ("2", 1, 3), ("1", 1, 5), ("2", 0, 0)]
    assert rows(log, "value", clicks=path, columns={"value": "paid"}) == expected
    assert read_dataset(log, ITEMS, clicks=path).counts["clicks_without_exposure"] == 2
    assert [click for _, click in rows(log, clicks=clicks.assign(click=[0, 1, 0, 1, 1]))] == [0, 0, 1, 0]
    assert "No click in" in refusal(rows, log, clicks=clicks.assign(request="x"))


def test_clicks_that_name_only_their_impression():
    log, clicks = pd.DataFrame({"request": [7, 8, 9], "item": [1, 2, 1]}), pd.DataFrame({"request": [9]})
    assert rows(log, clicks=clicks) == [("1", 0), ("2", 0), ("1", 1)]
    assert "clicks has no column 'item'" in refusal(rows, log.assign(request=9), clicks=clicks)


def test_clicks_without_a_request_or_a_time_are_noted():
    log = pd.DataFrame({"user": "u", "item": 1, "time": [START, START + 9]})
    found = simfair.read_log(log, ITEMS, clicks=pd.DataFrame({"user": ["u"], "item": 1, "at": START + 10}))
    assert found.log["click"].tolist() == [1, 0]
    assert any("Without a time in both tables" in note for note in found.notes)


@pytest.mark.parametrize("timed", [True, False])
def test_a_click_goes_to_its_users_latest_earlier_exposure(timed):
    rng = np.random.default_rng(0)
    events = pd.DataFrame(
        {"user": rng.integers(9, size=400), "item": rng.integers(1, 4, 400), "time": START + np.arange(400)}
    ).assign(event=rng.choice(["view", "tap", "buy", "scroll"], 400))
    expected, latest, strays = [], {}, 0
    for user, item, _, event in events.itertuples(index=False):
        if event == "view":
            latest[user, item] = [str(item), 0]
            expected.append(latest[user, item])
        elif event != "scroll":
            strays += (user, item) not in latest
            latest.get((user, item), [0, 0])[1] = 1
    events = events.sample(frac=1, random_state=0) if timed else events.drop(columns="time")
    kinds = {"shown": "view", "click": ["tap", "buy"]}
    assert rows(events, events=kinds) == list(map(tuple, expected))
    assert read_dataset(events, ITEMS, events=kinds).counts["clicks_without_exposure"] == strays > 0
    assert "its commonest values are" in refusal(rows, events, events=kinds | {"shown": "View"})


def test_events_of_slates_and_of_logged_out_users(tmp_path):
    path = write(
        tmp_path / "log.csv",
        "time,user,session,event,item,shown\n1,,a,page,,1|2\n2,NA,b,page,,1|2\n3,,a,click,2,\n4,u,c,login,,\n",
    )
    found = rows(path, columns={"shown": "shown"}, events={"shown": "page", "click": "click"})
    assert found == [("1", 0), ("2", 1), ("1", 0), ("2", 0)]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
def test_partitions_of_any_format_need_no_ending(tmp_path, suffix):
    for day in 1, 2, 3:
        part = saved(pd.DataFrame({"item": [day], "click": day % 2}), tmp_path / f"part{suffix}")
        write(tmp_path / "log" / f"day={day}" / "000000_0", part.read_bytes())
    write(tmp_path / "log" / "day=1" / "_SUCCESS", "")
    assert rows(tmp_path / "log", where={"day": [2, 3]}) == [("2", 0), ("3", 1)]


def test_a_folder_of_partitions(tmp_path):
    log = pd.DataFrame({"item": [1, 2, 3, 1], "click": [1, 0, 0, 1], "arm": ["a b", "a b", "c", None]})
    log.assign(time=pd.to_datetime("2024-03-01"), day=[1, 2, 2, 2]).to_parquet(
        tmp_path / "log", partition_cols=["day", "arm"]
    )
    write(tmp_path / "log" / "_SUCCESS", "")
    write(tmp_path / "log" / "_temporary" / "part.parquet", "half written")
    dataset = read_dataset(tmp_path / "log", ITEMS, by="arm", where={"day": 2})
    assert sorted(zip(dataset.log.item, dataset.segments[dataset.log.segment], strict=True)) == [
        (0, ""),
        (1, "a b"),
        (2, "c"),
    ]


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".parquet"])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"tab": 1}, "13"),
        ({"tab": None}, "2"),
        ({"code": "007"}, "1"),
        ({"code": ["7", "x' OR true --"]}, "23"),
        ({"new": False, "Tab": [0, 1]}, "3"),
        ({"tab": {"least": 1}, "day": {"below": "2024-03-02"}}, "1"),
        ({"time": {"least": "2024-03-01T00:00:02"}}, "3"),
        ({"ymd": {"least": "2024-03-02"}}, "23"),
        ({"ymd": {"below": "2024-03-02"}}, "1"),
        ({"stamp": {"least": "2024-03-02"}}, "23"),
        ({'a"); DROP VIEW cells; --': "$1"}, "2"),
    ],
)
def test_where(tmp_path, where, kept, suffix):
    log = pd.DataFrame({"item": [1, 2, 3], "click": 1, "tab": [1, None, 1], "new": [True, True, False]})
    log["code"], log["day"] = ["007", "7", "x' OR true --"], ["2024-03-01", "2024-03-02", "2024-03-03"]
    log["ymd"], log["stamp"] = 20240301 + np.arange(3), pd.to_datetime(log["day"])
    log["time"] = (START + np.arange(3)) * 1000
    log['a"); DROP VIEW cells; --'] = ["", "$1", "?"]
    assert "".join(item for item, _ in rows(saved(log, tmp_path / f"log{suffix}"), where=where)) == kept


def test_a_filter_that_keeps_nothing_shows_what_there_is():
    log = pd.DataFrame({"item": [1, 2], "click": 1, "tab": "home"})
    assert "tab 'Home' (its commonest values are 'home')" in refusal(rows, log, where={"tab": "Home"})
    assert "or see events or clicks" in refusal(rows, log.drop(columns="click"))
    assert "has no column 'tabs'" in refusal(rows, log, where={"tabs": 1})


def test_quoted_names_that_open_a_cell(tmp_path):
    write(tmp_path / "a.inter", "user_id:token\titem_id:token\nu\t1\n")
    cells = ["\"Kids' Toys\", 'All Toys'", "'Tea, Hot', 'All Toys'", '"Men\'s Hats"', "'All Toys'"]
    write(
        tmp_path / "a.item",
        "item_id:token\tcategories:token_seq\n" + "".join(f"{i + 1}\t{c}\n" for i, c in enumerate(cells)),
    )
    catalogue = load(
        settings_for("+experiment=audit", "data=recbole", f"data.path={tmp_path}").data, 0
    ).catalogue
    assert list(catalogue.group_names[catalogue.group]) == [
        "Kids' Toys",
        "Tea, Hot",
        "Men's Hats",
        "All Toys",
    ]


@pytest.mark.parametrize(
    ("by", "dropped", "suffix", "spelled"),
    [
        ("day", [], ".parquet", lambda time: time),
        ("day", [], ".parquet", lambda time: time.astype("datetime64[s]").astype(int) * 1000),
        ("day", [], ".csv", lambda time: time.dt.strftime("%Y%m%d%H%M%S")),
        ("week", [], ".csv", lambda time: time.dt.strftime("%d %b %Y %H:%M:%S")),
        ("arm", ["user"], ".csv", lambda time: time),
        (None, ["user", "request"], ".parquet", lambda time: time),
    ],
)
def test_a_long_log_gives_exact_sums_and_a_sample(tmp_path, monkeypatch, dropped, by, suffix, spelled):
    rng, n = np.random.default_rng(0), 6_000
    log = pd.DataFrame({"request": np.arange(n) // 3, "position": np.arange(n) % 3 + 1})
    log = log.assign(
        user=log.request % 500,
        time=spelled(pd.to_datetime(START + 200 * log.request, unit="s")),
        arm=log.request % 2,
    )
    log = log.assign(item=rng.integers(1, 4, n), rating=rng.integers(1, 6, n), paid=rng.integers(9, size=n))
    path = saved(log.drop(columns=dropped), tmp_path / f"log{suffix}")
    settings = {"by": by, "sample": True, "threshold": 4, "columns": {"value": "paid"}}
    whole = read_dataset(path, ITEMS, **settings)
    monkeypatch.setattr(large, "LONG", 2_000)
    monkeypatch.setattr(large, "SAMPLE", 1_200)
    cut = read_dataset(path, ITEMS, **settings)

    def sums(part, rows, clicks):
        keys = [key for key in (part.item, part.position, part.segment) if key is not None]
        return (
            pd.DataFrame({"rows": rows, "clicks": clicks, "value": part.value}).groupby(keys).sum().to_numpy()
        )

    assert whole.totals is None
    np.testing.assert_allclose(
        sums(cut.totals, cut.totals.rows, cut.totals.clicks), sums(whole.log, 1, whole.log.click), 1e-5
    )
    assert 900 < len(cut.log) < 1_500
    assert dropped or set(np.bincount(cut.log.user)) == {12}  # whole users


def test_a_long_log_drops_its_bot_and_names_a_bad_cell(tmp_path, monkeypatch):
    monkeypatch.setattr(large, "LONG", 2_000)
    monkeypatch.setattr(large, "SAMPLE", 100)
    log = pd.DataFrame({"user": np.arange(6_000).clip(0, 4_000), "item": 1, "click": 0})
    dataset = read_dataset(log, ITEMS, sample=True)
    assert dataset.totals.rows.sum() == 4_000
    assert any("than others: 4000" in note for note in dataset.notes)
    log.loc[77, "click"] = 5
    message = refusal(read_dataset, saved(log, tmp_path / "log.csv"), ITEMS, sample=True)
    assert "log.csv, column 'click': '5' is not 1/0" in message
