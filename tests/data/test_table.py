"""`data=table` and `read_log`."""

import logging
import random
from datetime import timedelta, timezone

import numpy as np
import pandas as pd
import pytest
import yaml

import simfair
from simfair.cli.compose import CONF
from simfair.data.table import read_dataset
from simfair.settings.data import Layout
from tests.data.samples import ITEMS, LOG, LONG_ID, START, changed, loaded, refusal, stamp, text, write


@pytest.fixture
def read(tmp_path):
    def read(log=LOG, items=ITEMS, chance=None, **settings):
        contents = {"log.csv": log, "items.csv": items, "random.csv": chance}
        paths = [None if c is None else write(tmp_path / name, c) for name, c in contents.items()]
        return simfair.read_log(*paths, **settings)

    return read


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.log[list(expected.log)], expected.log, check_exact=True)
    pd.testing.assert_frame_equal(found.items, expected.items)


def test_ids_stay_as_written(read):
    log, items = read()
    assert sorted(log.itertuples(index=False, name=None)) == sorted(map(tuple, LOG[1:]))
    assert log["time"].is_monotonic_increasing
    groups = dict(ITEMS[1:]) | {LONG_ID: "Café"}  # of two equally rare labels
    assert dict(zip(items["item"], items["group"], strict=True)) == groups


def test_frames_go_into_redistribute_as_they_are(read):
    log, items = read()
    replayed = simfair.redistribute(log, items, "fairness_only", warmup_count=1, until=1)
    assert sorted(replayed["item"]) == sorted(row[1] for row in LOG[1:])
    utility = pd.Series(0.5, items["item"])
    assert simfair.evaluate(replayed, items, utility)["ctr"] == 0.5


FORMS = {
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "spaces after commas": lambda rows: text(rows, ", "),
    "a BOM": lambda rows: text(rows).encode("utf-8-sig"),
    "CRLF": lambda rows: text(rows, end="\r\n"),
    "CR": lambda rows: text(rows, end="\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "quotes": lambda rows: text([[f'"{cell}"' for cell in row] for row in rows]),
    "a title": lambda rows: "Export of user, item and click data\n\n" + text(rows, ";"),
    "a padded title": lambda rows: text([["Report"] + [""] * (len(rows[0]) - 1), *rows]),
    "a sep line": lambda rows: "sep=;\n" + text(rows, ";"),
    "empty rows": lambda rows: text(
        [*rows[:2], [], ["  "], [""] * len(rows[0]), *rows[2:], [], ["", ""] * 4]
    ),
    "an index column": lambda rows: text([[i - 1 if i else "", *row] for i, row in enumerate(rows)]),
    "other headers": lambda rows: text([[f" {name.title()} " for name in rows[0]], *rows[1:]]),
    "the header twice": lambda rows: text([*rows[:3], rows[0], *rows[3:]]),
    "columns reversed": lambda rows: text([row[::-1] for row in rows]),
    "rows reversed": lambda rows: text([rows[0], *rows[:0:-1]]),
    "a note of two lines": lambda rows: text([[*rows[0], "note"], *([*r, '"a,\n""b"""'] for r in rows[1:])]),
}


@pytest.mark.parametrize("form", FORMS)
def test_another_form_gives_the_clean_result(read, form):
    clean = read()
    assert_same(read(log=FORMS[form](LOG)), clean)
    assert_same(read(items=FORMS[form](ITEMS)), clean)


SPELLINGS = {
    "true": ("click", lambda click: bool(click)),
    "yes": ("click", lambda click: ["no", "YES"][click]),
    "1.0": ("click", float),
    "milliseconds": ("time", lambda time: time * 10**3),
    "microseconds": ("time", lambda time: time * 10**6),
    "nanoseconds": ("time", lambda time: time * 10**9),
    "seconds with a point": ("time", float),
    "ISO": ("time", stamp("%Y-%m-%d %H:%M:%S")),
    "ISO in UTC": ("time", stamp("%Y-%m-%dT%H:%M:%S.%fZ")),
    "ISO with a zone": ("time", stamp("%Y-%m-%dT%H:%M:%S%z", timezone(timedelta(hours=5.5)))),
    "a zone apart": ("time", stamp("%Y-%m-%d %H:%M:%S %z", timezone(timedelta(hours=-8)))),
    "the zone's name": ("time", stamp("%Y-%m-%d %H:%M:%S UTC")),
    "day first": ("time", stamp("%d/%m/%Y %H:%M:%S")),
    "month first": ("time", stamp("%m/%d/%Y %I:%M:%S %p")),
    "points": ("time", stamp("%d.%m.%y %H:%M:%S")),
    "the month's name": ("time", stamp("%d %b %Y %H:%M:%S")),
    "digits only": ("time", stamp("%Y%m%d%H%M%S")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_another_spelling_gives_the_clean_result(read, spelling):
    assert_same(read(changed(LOG, *SPELLINGS[spelling])), read())


def test_a_watch_ratio_with_decimal_commas_is_cut_at_the_threshold(read):
    rows = changed(LOG, "click", lambda click: ["0,49", "0,5"][click])
    found = read(
        text([["user", "item", "time", "Watch ratio"], *rows[1:]], ";"),
        columns={"click": "watch_ratio"},
        threshold=0.5,
    )
    assert_same(found, read())
    assert set(found.log["rating"]) == {0.49, 0.5}
    assert "threshold is 2, and the feedback runs from 0 to 1" in refusal(read, threshold=2)


@pytest.mark.parametrize("columns", [4, 3, 2])
def test_rows_in_any_order_give_one_result(read, columns):
    rng = random.Random(0)
    header = ["item", "click", "user", "time"][:columns]
    rows = [
        [rng.choice(ITEMS[1:])[0], rng.randrange(2), rng.randrange(9), START + rng.randrange(99) ** 2 // 900][
            :columns
        ]
        for _ in range(600)
    ]
    assert_same(read([header, *rng.sample(rows, len(rows))]), read([header, *rows]))


def test_a_log_without_users_or_times(read):
    rows = [[row[1], row[3]] for row in LOG]
    found = read(rows, ties="file_order")
    assert found.log.to_numpy().tolist() == rows[1:]
    assert any("no user column" in note for note in found.notes)
    assert any("no time column" in note for note in found.notes)
    assert list(read(columns={"user": "none", "time": "none"}).log) == ["item", "click"]


def test_a_log_of_clicks_only(read):
    assert read([row[:3] for row in LOG], columns={"click": "none"}).log["click"].tolist() == [1] * 6


def test_the_group_may_stand_in_the_log(read):
    groups = dict(ITEMS)
    rows = [[*row, groups[row[1]]] for row in LOG]
    rows[2][-1] = ""  # another row has this item's group
    assert_same(read(rows, None), read(items=ITEMS[:-1]))
    assert read(rows, [row[:1] for row in ITEMS]).items["group"].iloc[-1] == "(no group)"


def test_the_random_log_shares_the_codes(read):
    found = read(chance=[["user", "item", "click"], ["new", "unseen", 1]])
    assert found.random[["user", "item", "click"]].to_numpy().tolist() == [["new", "unseen", 1]]
    assert found.random["user"].dtype == found.log["user"].dtype
    assert "random.csv has no column 'user'" in refusal(read, chance=[["item", "click"], ["7", 1]])


def test_no_file_counts_as_both_logs(tmp_path):
    paths = write(tmp_path / "log_system.csv", LOG), write(tmp_path / "log_random.csv", LOG)
    message = refusal(simfair.read_log, tmp_path / "log_*", write(tmp_path / "items.csv", ITEMS), paths[1])
    assert "log_random.csv is part of both log and random" in message


def test_upload_times_have_their_own_form(read):
    items = [
        ["id", "group", "upload"],
        *([*row, f"2024-02-0{i}" if i else ""] for i, row in enumerate(ITEMS[1:])),
    ]
    log = changed(LOG, "time", stamp("%d|%m|%Y %H:%M:%S"))
    found = read(log, items, time_format="%d|%m|%Y %H:%M:%S")
    upload = found.items.set_index("item")["upload"]
    assert upload["007"] == upload["7"] == START - 29 * 86_400  # the blank counts as the oldest
    assert found.log["time"].min() == START + 10


def test_everything_skipped_kept_or_merged_is_counted(tmp_path):
    log = "A title\n" + text([*LOG, [], LOG[1], ["ann", "stranger", START, 1], ["bob", "7 ", START, 1]])
    dataset = loaded(
        "table", log=write(tmp_path / "log.csv", log), items=write(tmp_path / "items.csv", [*ITEMS, ITEMS[1]])
    )
    assert len(dataset.log) == 9
    assert dataset.counts == {
        "lines_above_header": 1,
        "empty_rows": 1,
        "repeated_log_rows": 1,
        "repeated_item_rows": 1,
        "values_trimmed": 1,
        "items_not_listed": 1,
        "items_without_group": 1,
        "items_with_several_labels": 1,
    }
    assert len(dataset.notes) == len(dataset.counts)


def test_read_log_logs_its_notes(read, caplog):
    with caplog.at_level(logging.WARNING, "simfair"):
        assert list(read([*LOG, []]).notes) == caplog.messages != []


def test_a_glob_or_a_list_joins_files_of_any_format(tmp_path):
    items = write(tmp_path / "items.csv", ITEMS)
    first = write(tmp_path / "days" / "1.csv", text(LOG[:3], ";"))
    pd.DataFrame(LOG[3:], columns=LOG[0]).to_parquet(tmp_path / "days" / "2.parquet")
    write(tmp_path / "days" / "3.csv", LOG[:1])
    whole = loaded("table", log=write(tmp_path / "log.csv", LOG), items=items).fingerprint
    assert loaded("table", log=tmp_path / "days" / "*", items=items).fingerprint == whole
    assert (
        loaded("table", log=[str(tmp_path / "days" / "2.parquet"), str(first)], items=items).fingerprint
        == whole
    )


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"log": ""}, "log.csv is empty. Row 1 should name its columns, among them 'item', 'click'"),
        ({"log": LOG[:1]}, "log.csv, column 'item', row 2: the file is empty below its header"),
        ({"log": [*LOG, ["a", "7", START, 7]]}, "log.csv, column 'click', row 8: '7' is not 1/0"),
        ({"log": [*LOG, ["a", "", START, 1]]}, "log.csv, column 'item', row 8: the cell is empty"),
        (
            {"items": [*ITEMS, ["7", "Café"]]},
            "items.csv, column 'group', row 8: the item '7' is in two groups, 'News' and 'Café'",
        ),
        ({"items": changed(ITEMS, "group", lambda _: "")}, "column 'group', row 2: the column is empty"),
        ({"items": changed(ITEMS, "item", "{}.0".format)}, "the log has ids like '007', the table like"),
        ({"items": None}, "log.csv has no column 'group'"),
        (
            {"columns": {"time": "Time (ms)"}},
            "The closest is 'time'. Its columns are 'user', 'item', 'time', 'click'",
        ),
        ({"columns": {"upload": "born"}}, "items.csv has no column 'born'"),
        ({"columns": {"items": "x"}}, "no column 'items'. Did you mean 'item'?"),
        ({"columns": {"item": "none"}}, "no log can be used without"),
        ({"treshold": 3}, "no setting 'treshold'. Did you mean 'threshold'?"),
        ({"encoding": "klingon"}, "no such encoding"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"time_format": "dd/mm"}, "day_first"),
    ],
)
def test_a_fault_is_named(read, files, message):
    assert message in refusal(read, **files)


def test_the_command_line_names_its_own_keys(tmp_path):
    log = write(tmp_path / "log.csv", [["video_id", "click", "group"], [1, 1, "a"]])
    assert "Name the right one with data.columns.item=NAME" in refusal(loaded, "table", log=log)
    assert np.array_equal(loaded("table", log=log, columns__item="Video ID").log.click, [1])


def test_python_and_the_command_line_share_their_defaults():
    config = yaml.safe_load((CONF / "data" / "table.yaml").read_text())
    assert Layout().model_dump() == {key: config[key] for key in Layout.model_fields}


def test_slates_keep_their_rows_together_and_in_order():
    log = pd.DataFrame(
        {"request": [*"abab"], "item": [1, 2, 3, 1], "position": [2, 1, 1, 2], "click": [1, 0, 0, 1]}
    ).assign(time=START, watched=[5, 6, 7, 8], arm=[*"xyxy"])
    items = pd.DataFrame({"item": [1, 2, 3], "group": [*"ppq"], "expires": [START + 9, None, None]})
    dataset = read_dataset(log, items, by="arm", columns={"value": "watched"})
    found = dataset.log
    assert found.position.tolist() == [0, 1, 0, 1]
    rows = zip(found.request, dataset.segments[found.segment], found.value, strict=True)
    assert sorted(rows) == [(0, "x", 0), (0, "x", 5), (1, "y", 0), (1, "y", 8)]
    assert dataset.catalogue.expires.tolist() == [START + 9, np.inf, np.inf]
    assert dataset.listed
    assert not read_dataset(log.merge(items)).listed
