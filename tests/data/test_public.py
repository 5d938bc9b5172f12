"""The readers of public data sets, on files laid out as their publishers' are and on real ones."""

import shutil

import numpy as np
import pandas as pd
import pytest

import simfair
from simfair.data.public.ml100k import shipped_folder
from tests.data.samples import START, loaded, overrides, refusal, text, write

RATINGS = [[1, 10, 5, START + 9], [2, 20, 3, START], [2, 10, 4, START + 1]]
CSV = {
    "ratings.csv": [["userId", "movieId", "rating", "timestamp"], *RATINGS],
    "movies.csv": 'movieId,title,genres\n10,"A, ""b""",Action|Drama\n20,Amélie,Drama\n30,c,(no genres listed)\n',
}
DAT = {
    "ratings.dat": text(RATINGS, "::"),
    "movies.dat": '10::"A: b::Action|Drama\n20::Amélie\x85::Drama\n30::c::(no genres listed)\n'.encode(
        "latin-1"
    ),
}
U = {
    "u.data": text(RATINGS, "\t"),
    "u.genre": "Action|0\nDrama|1\n\n",
    "u.item": "10|A|01-Jan-1995||url|1|1\n20|Amélie|||url|0|1\n30|c||||0|0\n".encode("latin-1"),
}
VIDEOS = 'video_id,author_id,upload_dt,tag\n0,5,2024-03-01,"1,2"\n1,5,,1\n2,6,2024-03-02,\n'
KUAI_LOG = ["user_id", "video_id", "date", "time_ms", "is_click", "tab"]


def folder(path, files):
    for name, content in files.items():
        write(path / name, content)
    return path


@pytest.mark.parametrize(
    ("name", "files", "title"),
    [
        ("ml-100k", U, "MovieLens-100k"),
        ("ml-1m", DAT, "MovieLens-1M"),
        ("ml-10M100K", DAT, "MovieLens-10M"),
        ("ml-25m", CSV, "MovieLens-25M"),
        ("ml-latest-small", CSV, "MovieLens-latest-small"),
        ("renamed", CSV, "MovieLens"),
    ],
)
def test_movielens(tmp_path, name, files, title):
    folder(tmp_path / name, files)
    dataset = loaded("movielens", path=tmp_path)
    assert dataset.name == title
    assert dataset.catalogue.labels == [("Action", "Drama"), ("Drama",), ()]
    assert dataset.log.rating.tolist() == [3, 4, 5]
    assert dataset.log.click.tolist() == [0, 1, 1]
    assert list(dataset.catalogue.item_ids[dataset.log.item]) == ["20", "10", "10"]
    assert dataset.log.time.tolist() == [START, START + 1, START + 9]


def test_movielens_editions_side_by_side(tmp_path):
    folder(tmp_path / "ml-1m", DAT)
    folder(tmp_path / "ml-100k", U)
    assert "several editions" in refusal(loaded, "movielens", path=tmp_path)
    assert loaded("movielens", path=tmp_path, edition="1m").name == "MovieLens-1M"
    assert "no ratings of MovieLens-20M" in refusal(loaded, "movielens", path=tmp_path, edition="20m")
    assert "does not exist" in refusal(loaded, "movielens", path=tmp_path / "nowhere")


def test_ml100k_and_its_atomic_files():
    dataset = loaded("ml100k")
    assert (len(dataset.log), dataset.n_users, dataset.catalogue.n_items) == (100_000, 943, 1_682)
    assert dataset.log.click.sum() == 55_375
    assert np.bincount(dataset.catalogue.group).max() == 376
    assert loaded("recbole", path=shipped_folder(), ties="file_order").fingerprint == dataset.fingerprint


@pytest.mark.parametrize(
    ("field", "cells", "clicks"), [("label:float", [1, 0], [1, 0]), ("x:float", [1, 0], [1, 1])]
)
def test_atomic_files_without_ratings(tmp_path, field, cells, clicks):
    rows = [["user_id:token", "item_id:token", field], ["u", "007", cells[0]], ["u", "7", cells[1]]]
    items = "item_id:token\tbrand:token\n007\tAcme Ltd\n7\tOther\n"
    folder(tmp_path, {"shop.inter": text(rows, "\t"), "shop.item": items})
    assert "shop.item has no column 'group'" in refusal(loaded, "recbole", path=tmp_path)
    write(tmp_path / "other.inter", "")
    assert "other.inter, shop.inter" in refusal(loaded, "recbole", path=tmp_path)
    dataset = loaded("recbole", path=tmp_path / "shop.inter", columns__group="brand", ties="file_order")
    assert dataset.log.click.tolist() == clicks
    assert list(dataset.catalogue.group_names) == ["Acme Ltd", "Other"]


@pytest.mark.parametrize(
    ("edition", "parts"), [("pure", ["", ""]), ("1k", ["", ""]), ("27k", ["_part1", "_part2"])]
)
def test_kuairand(tmp_path, edition, parts):
    files = {
        f"log_standard_4_08_to_4_21_{edition}{parts[0]}.csv": [KUAI_LOG, [0, 1, 0, START * 1000 + 500, 1, 1]],
        f"log_standard_4_22_to_5_08_{edition}{parts[1]}.csv": [KUAI_LOG, [1, 0, 9, START * 1000, 0, 0]],
        f"log_random_4_22_to_5_08_{edition}.csv": [KUAI_LOG, [2, 2, 0, START * 1000, 1, 1]],
        f"video_features_basic_{edition}.csv": VIDEOS,
    }
    folder(tmp_path / "KuaiRand" / "data", files)
    assert loaded("kuairand", path=tmp_path).log.time.tolist() == [START + 0.5]  # tab 1 only
    dataset = loaded("kuairand", path=tmp_path, tab=None)
    assert dataset.name.lower() == f"kuairand-{edition}"
    assert dataset.log.time.tolist() == [START, START + 0.5]
    assert dataset.random.user.tolist() == [2]
    assert dataset.catalogue.labels == [("1", "2"), ("1",), ()]
    assert dataset.catalogue.upload.tolist() == [START, START, START + 86_400]
    by_author = loaded("kuairand", path=tmp_path, tab=0, group_by="author_id")
    assert list(by_author.catalogue.group_names) == ["5", "6"]
    assert (len(by_author.log), by_author.random, by_author.counts["log_rows_left_out"]) == (1, None, 1)
    assert "has tab 4" in refusal(loaded, "kuairand", path=tmp_path, tab=4)


def test_kwai_fair(tmp_path):
    header = ["photo_id", "user_id", "expose_time", "play_time", "is_click"]
    files = {
        f"system_impression/day{d}_system.csv": [header, [d, 7, START * 1000 - d, 0, d % 2]] for d in (1, 2)
    }
    files["random_exposure/day1_random.csv"] = [header, [2, 8, START * 1000, 0, 1]]
    folder(tmp_path, files | {"tags.csv": "photo_id,tag\n1,a\n2,b\n"})
    dataset = loaded("kwai_fair", path=tmp_path, items=tmp_path / "tags.csv")
    assert (dataset.log.item.tolist(), dataset.log.click.tolist()) == ([1, 0], [0, 1])
    assert list(dataset.user_ids[dataset.random.user]) == ["8"]
    shutil.rmtree(tmp_path / "system_impression")
    assert "holds no day*_system.csv" in refusal(
        loaded, "kwai_fair", path=tmp_path, items=tmp_path / "tags.csv"
    )


def test_real_coat(public_data):
    dataset = loaded("coat", path=public_data / "coat")
    assert (len(dataset.log), len(dataset.random)) == (6_960, 4_640)
    assert (dataset.log.click.mean(), dataset.random.click.mean()) == pytest.approx((0.274, 0.185), abs=5e-4)
    assert dataset.catalogue.features.shape == (300, 33)
    assert loaded("coat", path=public_data / "coat", group_by="gender").catalogue.n_groups == 2


@pytest.fixture(scope="module")
def kuairand(public_data):
    """The keys that read the same files through each reader."""
    path = public_data / "kuairand-pure-part"
    columns = {
        "item": "video_id",
        "click": "is_click",
        "time": "time_ms",
        "group": "tag",
        "upload": "upload_dt",
    }
    table = {"log": path / "log_standard_*.csv", "items": path / "video_features_basic_pure.csv"}
    table["where"] = {"tab": 1}
    return {
        "kuairand": {"path": path},
        "table": table | {f"columns.{k}": v for k, v in columns.items()},
    }


def test_real_kuairand_is_one_data_set_through_both_readers(kuairand):
    dataset, table = (loaded(name, **keys) for name, keys in kuairand.items())
    assert dataset.fingerprint == table.fingerprint
    raw = pd.read_csv(next(kuairand["kuairand"]["path"].glob("log_*"))).query("tab == 1")
    log, ids = dataset.log, dataset.catalogue.item_ids
    found = [
        dataset.user_ids.astype(int)[log.user],
        ids.astype(int)[log.item],
        np.round(log.time * 1000),
        log.click,
    ]
    expected = raw[["user_id", "video_id", "time_ms", "is_click"]].itertuples(index=False, name=None)
    assert sorted(zip(*(column.tolist() for column in found), strict=True)) == sorted(expected)


def test_real_kuairand_is_audited_alike_through_both_readers(kuairand, tmp_path):
    summaries = [
        simfair.run(
            "+experiment=audit",
            f"data={name}",
            *overrides(keys),
            "report=false",
            f"hydra.run.dir={tmp_path / name}",
        ).tables["summary"]
        for name, keys in kuairand.items()
    ]
    pd.testing.assert_frame_equal(*summaries)
    assert summaries[0]["exposure_share"].sum() == pytest.approx(1)
