"""Typed columns from any table."""

import bz2
import gzip
import lzma
import re
import zipfile
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simfair.data.reading import coder, columns, engine
from simfair.data.reading.columns import Column, read_columns
from simfair.settings.source import FileFormat
from tests.data.samples import START, refusal, text, write

SCORES = {"item": Column("item", "id"), "score": Column("score", "number")}
CLEAN = b"item,score\n007,1.5\n7,2\n"


def scores(source, **form):
    return read_columns(source, SCORES, FileFormat(**form), section="data").frame.to_numpy().tolist()


@pytest.fixture
def values(tmp_path):
    """Read one column of text cells, or of an Arrow array in Parquet."""

    def values(kind, cells, delimiter="\t", blanks=False, **form):
        path = tmp_path / "cells"
        if isinstance(cells, list):
            write(path, text([("n", "x"), *enumerate(cells)], delimiter))
        else:
            pq.write_table(pa.table({"n": range(len(cells)), "x": cells}), path)
        wanted = {"n": Column("n", "id"), "x": Column("x", kind, blanks=blanks)}
        return read_columns(path, wanted, FileFormat(**form), section="data").frame["x"].tolist()

    return values


@pytest.mark.parametrize(
    ("cells", "form", "expected"),
    [
        (["1.234", "2"], {}, [1.234, 2]),
        (["1,5", "1,234", "-2e1"], {}, [1.5, 1.234, -20]),
        (["1,234.5", "1,234"], {}, [1234.5, 1234]),
        (["1.234,5", "1.234"], {}, [1234.5, 1234]),
        (["1\u00a0234,5", "−1", "50%"], {}, [1234.5, -1, 0.5]),
        (["0.125", "1.234"], {"delimiter": ";"}, [0.125, 1.234]),
        (["1,234"], {"decimal": "comma"}, [1.234]),
        (["1,234"], {"decimal": "point"}, [1234]),
        (["1.234"], {"decimal": ","}, [1234]),
    ],
)
def test_numbers(values, cells, form, expected):
    assert values("number", cells, **form) == expected


@pytest.mark.parametrize(
    ("cells", "form", "expected"),
    [
        (["01/03/2024"], {"time_format": "day_first"}, [START]),
        (["03/01/24 00:01"], {"time_format": "month_first"}, [START + 60]),
        (["01032024"], {"time_format": "%d%m%Y"}, [START]),
        (["01/01/2024"], {}, [START - 60 * 86_400]),
        (["45352.5"], {"time_unit": "days"}, [START + 43_200]),
        (["0", "1500"], {"time_unit": "ms"}, [0, 1.5]),
        (["20240301"], {}, [START]),
        (["2000000000", "2000000099"], {}, [2e9, 2e9 + 99]),
        (["2024-03-01", "2024-03-01T01:00:00.5+01:00"], {}, [START, START + 0.5]),
    ],
)
def test_times(values, cells, form, expected):
    assert values("time", cells, **form) == expected


@pytest.mark.parametrize("kind", ["number", "time"])
def test_blanks_where_allowed(values, kind):
    for cells in [""] * 600 + [str(START)], pa.array([None] * 600 + [START]):
        np.testing.assert_array_equal(values(kind, cells, blanks=True), [np.nan] * 600 + [START])
        assert "the cell is empty" in refusal(values, kind, cells)


@pytest.mark.parametrize(
    ("kind", "cells", "form", "message"),
    [
        ("number", ["1", "NaN"], {}, "column 'x', row 3: 'NaN' is not a finite number"),
        ("number", ["1,5", "2,5", "1.5"], {}, "row 4: '1.5' is not a finite number"),
        ("number", ["7", "1,234"], {}, "row 3: '1,234' depends on the decimal mark"),
        ("number", ["1.234"], {"delimiter": ";"}, "Set data.decimal=point or data.decimal=comma"),
        ("flag", ["1", "4.5"], {}, "set data.threshold"),
        (
            "id",
            ["1", "9.22337E+18"],
            {},
            "row 3: '9.22337E+18' is a long number that a spreadsheet has rounded",
        ),
        ("time", ["1.70925E+12"], {}, "a spreadsheet has rounded"),
        ("time", ["01/02/2024"], {}, "Set data.time_format=day_first or data.time_format=month_first"),
        ("time", ["13/02/24"], {}, "Set data.time_format=day_first or data.time_format=year_first"),
        ("time", ["13/02/2024", "14/02/2024", "02/15/2024"], {}, "row 4: '02/15/2024' is not a time"),
        ("time", ["2024-03-01", "infinity"], {}, "row 3: 'infinity' is not a time"),
        ("time", ["45352"], {}, "Set data.time_unit=days or data.time_unit=s"),
        ("time", [START, START * 1000, START], {}, f"row 3: '{START}000' seems to be in another unit"),
        ("time", ["1"], {"time_format": "%Q"}, "is no strptime format"),
        ("id", pa.array([1.0, 2.0**60]), {}, "row 2: '1.152921504606847e+18' is a float, which has lost"),
        ("flag", pa.array([True, None]), {}, "row 2: the cell is empty"),
        ("number", pa.array([[1], [2]]), {}, "'[1]' is not a finite number"),
    ],
)
def test_a_bad_or_doubtful_cell_is_named(values, kind, cells, form, message):
    assert message in refusal(values, kind, cells, **form)


@pytest.mark.parametrize(
    ("kind", "cells", "expected"),
    [
        ("id", pa.array([2**63 - 1, 2**63 - 2]), [str(2**63 - 1), str(2**63 - 2)]),
        ("id", pa.array([7.0, 1e15]), ["7", "1000000000000000"]),
        ("id", pa.array(["007", "NA"]).dictionary_encode(), ["007", "NA"]),
        ("text", pa.array([[1, 2], [], None]), ["1|2", "", ""]),
        ("flag", pa.array([1.0, 0.0]), [1, 0]),
        ("number", pa.array([Decimal("1.25")]), [1.25]),
        ("id", pa.array(["007"], pa.string_view()), ["007"]),
        ("time", pa.array([date(2024, 3, 1)]), [START]),
        ("time", pa.array([START * 10**9], pa.timestamp("ns", "Asia/Tokyo")), [START]),
        ("time", pa.array([datetime(2024, 3, 1).isoformat()]), [START]),
    ],
)
def test_parquet_types(values, kind, cells, expected):
    assert values(kind, cells) == expected


def test_compressed_files(tmp_path):
    packers = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}
    packers["zst"] = lambda content: pa.compress(content, "zstd", asbytes=True)
    for suffix, pack in packers.items():
        assert scores(write(tmp_path / f"s.csv.{suffix}", pack(CLEAN))) == [["007", 1.5], ["7", 2]]
        assert "cannot be read" in refusal(scores, write(tmp_path / f"cut.{suffix}", pack(CLEAN)[:-9]))
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr("s.csv", CLEAN)
    assert scores(tmp_path / "s.zip") == [["007", 1.5], ["7", 2]]


def test_names_and_headers_stay_text(tmp_path):
    header = "x'); DROP TABLE cells; --"
    path = write(tmp_path / "it's [a] $sample*.csv", f"item\t{header}\n#1\t2\n'a\t3\n")
    frame = read_columns(path, SCORES | {"score": Column(header, "number")}).frame
    assert frame.to_numpy().tolist() == [["#1", 2], ["'a", 3]]


def test_duckdb_never_fetches_an_extension():
    flags = (
        "SELECT current_setting('autoinstall_known_extensions'), current_setting('autoload_known_extensions')"
    )
    assert [column[0].as_py() for column in engine.Engine().run(flags).columns] == [False, False]


def test_settings_for_what_a_file_cannot_show(tmp_path):
    path = write(tmp_path / "s.txt", "Новости 1\n", "cp1251")
    assert "Set data.encoding" in refusal(scores, path)
    assert scores(path, encoding="cp1251", delimiter="space", header=["item", "score"]) == [["Новости", 1]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("item,score\na,1\nb\n", "s.csv, row 3: 1 field where the header has 2"),
        ("item,score\na,1,5\n", "s.csv, row 2: 3 fields where the header has 2"),
        ('item,score,title\na,1,"x\nb,2,y\nc,3,"z\n', "s.csv, row 2: a quote opens"),
        ('item,score,title\na,1,x\nb,2,"y\nc,3,z\n', "s.csv, row 3: a quote opens"),
        ('item,score\n"a,1\nb,2\n', "s.csv, row 2: a quote opens"),
        ("Title\nitem,score\n\n \na,1\n,\n \nb,x\n\n", "s.csv, column 'score', row 8: 'x'"),
        ("Item,score,ITEM\na,1,b\n", "'Item' (column 1) and 'ITEM' (column 3)"),
        ("Title\n\nvideo;rank\na;1\nb;2\n", "Its columns are 'video', 'rank'"),
        ("item,score", "the file is empty below its header"),
        (b"PK\x03\x04rest", "is a workbook or an archive"),
        (b"PAR1 and no more", "cannot be read as Parquet"),
        (bytes(range(256)), "is neither Parquet nor text"),
    ],
)
def test_a_broken_file_is_named(tmp_path, content, message):
    assert message in refusal(scores, write(tmp_path / "s.csv", content))


def test_a_glob_names_the_file_at_fault(tmp_path):
    write(tmp_path / "1.csv", CLEAN)
    write(tmp_path / "2.csv", "score,item,note\n1,a,\nnone,b,\n")
    assert "2.csv, column 'score', row 3" in refusal(scores, tmp_path / "*.csv")
    wanted = SCORES | {"note": Column("note", "text", required=False)}
    assert "only one has the column 'note'" in refusal(read_columns, tmp_path / "*.csv", wanted)
    assert "No file matches" in refusal(scores, tmp_path / "*.tsv")
    assert "is a folder" in refusal(scores, tmp_path)


def test_past_the_limit_nothing_is_parsed(tmp_path, monkeypatch):
    assert len(scores(write(tmp_path / "s.csv", CLEAN), max_rows=2)) == 2
    monkeypatch.setattr(columns, "typed", None)
    many = CLEAN + b"a,1\n" * 1_000_000
    pq.write_table(pa.table({"item": range(9)}), tmp_path / "s.parquet")
    for path in (
        write(tmp_path / "s.csv", many),
        write(tmp_path / "s.gz", gzip.compress(many)),
        tmp_path / "s.parquet",
    ):
        assert "past the limit of 5. Use fewer users or days, or raise data.max_rows" in refusal(
            scores, path, max_rows=5
        )
    estimate = re.search(r"about ([\d,]+) rows", refusal(scores, tmp_path / "s.csv", max_rows=5))[1]
    assert int(estimate.replace(",", "")) == pytest.approx(1_000_000, rel=0.01)


@pytest.mark.parametrize("head", [10, 10**9])
def test_many_batches_whose_spellings_change(tmp_path, monkeypatch, head):
    monkeypatch.setattr(columns, "HEAD", head)
    ids = [f"{n:0{n % 4}}" for n in np.random.default_rng(0).integers(0, 300, 900)]
    rows = [
        [name, i if i < 300 else i + 0.5, ["0", "1", "no", "yes"][i % 2 + 2 * (i > 600)], START + i]
        for i, name in enumerate(ids)
    ]
    write(tmp_path / "1.csv", [["item", "score", "click", "time"], *rows[:400], [], *rows[400:500]])
    write(tmp_path / "2.csv", [["item", "score", "click", "time"], *rows[500:]])
    wanted = SCORES | {"click": Column("click", "flag"), "time": Column("time", "time")}
    table = read_columns(tmp_path / "*.csv", wanted)
    assert table.frame.to_numpy().tolist() == [[r[0], r[1], i % 2, r[3]] for i, r in enumerate(rows)]
    assert "1.csv, column 'item', row 403" in str(table.error("item", 400, ""))


def test_bad_text_far_down_a_file(tmp_path):
    path = write(tmp_path / "s.csv", CLEAN + (b"a" * 997 + b",1\n") * 5_000 + b"caf\xe9,1\n")
    assert "nor text in UTF-8 throughout. Set data.encoding" in refusal(scores, path)


@given(st.lists(st.lists(st.none() | st.text("a\0é", max_size=20)), min_size=1).filter(any))
def test_the_coder_agrees_with_a_dictionary(chunks):
    cells, codes = [cell or "" for chunk in chunks for cell in chunk], {}
    column = pa.chunked_array([pa.array(["cut", *chunk], pa.string())[1:] for chunk in chunks])
    found, names = coder.code(column, max(len(cell.encode()) for cell in cells))
    assert found.tolist() == [codes.setdefault(cell, len(codes)) for cell in cells]
    assert names.to_pylist() == list(codes)


@pytest.mark.parametrize("stem", ["", "u", "0" * 68, "0" * 69])
def test_a_long_column_of_ids(monkeypatch, stem):
    monkeypatch.setattr(columns, "LONG", 0)
    monkeypatch.setattr(coder, "BATCH", 50)
    ids = [None if n < 9 else f"{stem}{n}" for n in np.random.default_rng(0).integers(900, size=3_000)]
    found = read_columns(
        pd.DataFrame({"x": pd.Series(ids, dtype=object)}), {"x": Column("x", "id", blanks=True)}
    ).frame["x"]
    assert found.tolist() == [name or "" for name in ids]
    assert len(found.cat.categories) == len(set(ids))


def test_one_id_in_two_spellings(values):
    assert values("id", ["7.0", "7", "", "10.0"], blanks=True) == ["7", "7", "", "10"]
    assert values("id", ["2.0", "2.1"]) == ["2.0", "2.1"]
    assert values("id", ["a b", "a\xa0b"]) == ["a b"] * 2
    assert values("id", ["José", "Jose\u0301"]) == ["José"] * 2
    assert values("id", ["a", "a\0", "é\0b"]) == ["a", "a", "éb"]


def test_windows_1252_is_read_once_it_is_named(tmp_path):
    path = write(tmp_path / "s.csv", "item;score;title\nCafé;1;x\n", "cp1252")
    assert "Set data.encoding" in refusal(scores, path)
    assert scores(path, encoding="cp1252") == [["Café", 1]]
    assert scores(write(path, "item;score;title\na;1;Café\n", "cp1252")) == [["a", 1]]


@pytest.mark.parametrize("titles", [['"a', "b", 'c"'], ['"a" b', 'c"', "d"], ['5" disk', "b", '"']])
def test_stray_quotes_among_tabs_are_text(tmp_path, titles):
    path = write(
        tmp_path / "s.tsv", text([["item", "title", "score"], *zip("xyz", titles, "123", strict=True)], "\t")
    )
    assert scores(path) == [["x", 1], ["y", 2], ["z", 3]]


def test_json_lines_as_they_are_saved(tmp_path):
    content = b'{"item": "007", "score": 1.5}\r\n\r\n{"score": 2, "item": 7}'
    for name, packed in {
        "s.json": content,
        "s.bz2": bz2.compress(content),
        "s.gz": gzip.compress(content),
    }.items():
        assert scores(write(tmp_path / name, packed)) == [["007", 1.5], ["7", 2]]
    assert "cannot be read as JSON" in refusal(scores, write(tmp_path / "s.json", content[:-3]))


@pytest.mark.parametrize("above", ["```json", "# score, by day"])
def test_json_under_other_text_is_named(tmp_path, above):
    path = write(tmp_path / "s.jsonl", above + '\n{"item": "007", "score": 1.5}\n')
    assert f"s.jsonl has {above!r} above its JSON" in refusal(scores, path)


def test_json_in_another_encoding_and_parquet_in_a_zip(tmp_path):
    assert scores(write(tmp_path / "s.jsonl", '{"item": "é", "score": 1}\n', "utf-16")) == [["é", 1]]
    with zipfile.ZipFile(tmp_path / "s.zip", "w") as archive:
        archive.writestr("s.parquet", pd.DataFrame({"item": ["é"], "score": 1}).to_parquet())
    assert scores(tmp_path / "s.zip") == [["é", 1]]
