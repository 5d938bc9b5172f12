import pytest

from simfair.data.notes import Notes
from simfair.data.public import yow
from simfair.errors import SimfairError
from simfair.settings.data import YowSettings

EXPORT = """\ufeffrelevant,serverTimeVisit,classes,RSS_ID,DOC_ID,user_id
4,2004-04-23 15:25,|world|people,9,100,51
2,2004-04-23 15:23,|People,8,101,51
-1,2004-04-23 15:34,|people,8,102,52
,2004-04-23 15:35,,8,103,52
5,2004-04-23 15:36,|peoples,8,100,52
"""


def settings(path):
    return YowSettings(
        name="yow",
        path=path,
        threshold=4,
        multi_group="rarest",
        min_group_items=0,
        split="last_share",
        test_share=0.2,
    )


def test_an_export_becomes_a_log_of_the_rated_rows(tmp_path):
    (tmp_path / "yow.csv").write_text(EXPORT, "utf-8", newline="\r\n")
    dataset = yow.read(settings(str(tmp_path)))
    items = dataset.catalogue
    assert (dataset.log.rating.tolist(), dataset.log.click.tolist()) == ([2, 4, 5], [0, 1, 1])
    assert dict(zip(items.item_ids, items.group_names[items.group], strict=True)) == {"100": "9", "101": "8"}
    assert dataset.counts["unrated_rows"] == 2
    assert yow.on_topic(yow.rated(str(tmp_path / "yow.csv"), Notes()), "people")["rating"].tolist() == [4]


def test_without_a_path_the_error_says_where_to_get_it():
    with pytest.raises(SimfairError, match=r"YOWStudy.*data\.path"):
        yow.read(settings(None))


def test_the_whole_study(public_data):
    dataset = yow.read(settings(str(public_data / "yow")))
    assert (len(dataset.log), dataset.counts["unrated_rows"]) == (9830, 180)
