"""MIND, the Microsoft News Dataset (Wu et al., 2020): a row for each slate, whose order is shuffled."""

from typing import Any

from simfair.data.log import Dataset
from simfair.data.public.download import local_copy
from simfair.data.reading.files import needed
from simfair.data.reading.logs import Files
from simfair.settings.data import Layout, MindSettings

LOG = ("impression", "user", "time", "history", "impressions")
NEWS = ("item", "category", "subcategory", "title", "abstract", "url", "entities", "abstract_entities")
FORM = {"delimiter": "\t", "quote": "none", "time_format": "month_first", "group_separator": "none"}


def read(settings: MindSettings, **options: Any) -> Dataset:
    """The folders of the training and validation sets may be read together; the test set has no clicks."""
    folder = local_copy(settings.path, "MIND")
    log, news = (needed(folder, name, "MIND") for name in ("behaviors.tsv", "news.tsv"))
    columns = {"shown": "impressions", "clicked": "suffix", "position": "none", "group": settings.group_by}
    layout = Layout.of(settings, columns=columns, header=LOG, items_header=NEWS, **FORM)
    return Files(layout, **options).dataset("MIND", log, news, None)
