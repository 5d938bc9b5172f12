"""The settings of each data source, told apart by `name`."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator

from simfair.settings.base import Settings
from simfair.settings.source import FileFormat, GroupedSettings, Grouping, Mark, SourceSettings
from simfair.settings.synthetic import SyntheticSettings

ABSENT = "none"  # as a column's name: read no such column
Paths = str | Annotated[tuple[str, ...], Field(min_length=1)]  # files or globs


class RatedSettings(GroupedSettings):
    threshold: float  # a rating of at least this is a click


class Ml100kSettings(RatedSettings):
    name: Literal["ml100k"]


class MovieLensSettings(RatedSettings):
    name: Literal["movielens"]
    edition: Literal["100k", "1m", "10m", "20m", "25m", "32m", "latest-small", "latest"] | None
    path: str | None
    max_rows: PositiveInt


class CoatSettings(RatedSettings):
    name: Literal["coat"]
    path: str | None
    group_by: Literal["jackettype", "color", "gender", "onfrontpage"]


class YowSettings(RatedSettings):
    name: Literal["yow"]
    path: str | None


class KuaiRandSettings(GroupedSettings):
    name: Literal["kuairand"]
    edition: Literal["pure", "1k", "27k"] | None
    path: str | None
    tab: NonNegativeInt | None
    group_by: str
    max_rows: PositiveInt


class ColumnNames(Settings):
    """The header of the column in each role. None: the role's own name, if a column has it."""

    user: str | None = None
    item: str | None = None
    time: str | None = None
    click: str | None = None
    group: str | None = None
    upload: str | None = None
    expires: str | None = None
    request: str | None = None
    position: str | None = None
    value: str | None = None  # read only when named
    catalogue_item: str | None = None  # the item table's id column, where it differs from the log's

    @field_validator("item", "catalogue_item", "group")
    @classmethod
    def _needed(cls, header: str | None) -> str | None:
        if header == ABSENT:
            raise ValueError("no log can be used without this column")
        return header


class Layout(FileFormat, Grouping):
    """How to understand a user's files."""

    columns: ColumnNames = ColumnNames()
    threshold: float | None = None
    group_separator: Mark = "auto"
    ties: Literal["shuffled", "file_order"] = "shuffled"


class TableSettings(Layout, SourceSettings):
    name: Literal["table"]
    log: Paths
    items: Paths | None
    random: Paths | None


class KwaiFairSettings(Layout, SourceSettings):
    name: Literal["kwai_fair"]
    path: str
    items: Paths


class RecBoleDataSettings(Layout, SourceSettings):
    name: Literal["recbole"]
    path: str


DataSettings = Annotated[
    Ml100kSettings
    | MovieLensSettings
    | CoatSettings
    | YowSettings
    | KuaiRandSettings
    | TableSettings
    | KwaiFairSettings
    | RecBoleDataSettings
    | SyntheticSettings,
    Field(discriminator="name"),
]
