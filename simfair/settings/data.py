"""The settings of each data source, told apart by `name`."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, field_validator, model_validator

from simfair.settings.base import Settings
from simfair.settings.source import FileFormat, GroupedSettings, Grouping, Mark, SourceSettings
from simfair.settings.synthetic import SyntheticSettings

ABSENT = "none"  # as a column's name: read no such column
Paths = str | Annotated[tuple[str, ...], Field(min_length=1)]  # files or globs
Value = bool | int | float | str | None


class Span(Settings):
    """Numbers, or ISO times, from `least` up to but not including `below`."""

    least: float | str | None = None
    below: float | str | None = None

    def __repr__(self) -> str:
        return " and ".join(
            f"{word} {end}"
            for word, end in (("at least", self.least), ("below", self.below))
            if end is not None
        )

    __str__ = __repr__


Condition = Value | Annotated[tuple[Value, ...], Field(min_length=1)] | Span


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
    group_by: str | tuple[str, str]
    max_rows: PositiveInt | None


class MindSettings(GroupedSettings):
    name: Literal["mind"]
    path: str
    group_by: Literal["category", "subcategory"]
    max_rows: PositiveInt | None


class ColumnNames(Settings):
    """The header of the column in each role. None: the role's own name, if a column has it."""

    user: str | None = None
    item: str | None = None
    time: str | None = None
    click: str | None = None
    group: str | tuple[str, str] | None = None  # two are crossed
    upload: str | None = None
    expires: str | None = None
    request: str | None = None
    position: str | None = None  # or "order": that of the list `shown`
    value: str | None = None  # read only when named
    session: str | None = None  # stands in for a logged-out user
    repeats: str | None = None  # how many exposures a row stands for
    shown: str | None = None  # the list of a slate's items; read only when named
    clicked: str | None = None  # the ids clicked in it, or "suffix": -1 or -0 at the end of each id shown
    event: str | None = None
    catalogue_item: str | None = None  # the item table's id column, where it differs from the log's

    @field_validator("item", "catalogue_item", "group", "shown", "event")
    @classmethod
    def _needed(cls, header: object) -> object:
        if header == ABSENT:
            raise ValueError("no log can be used without this column")
        return header


class Events(Settings):
    """The values of the event column that mean an exposure, and those that mean a click."""

    shown: Condition = None
    click: Condition = None

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if (self.shown is None) != (self.click is None):
            raise ValueError("give both events.shown and events.click")
        return self


class Layout(FileFormat, Grouping):
    """How to understand a user's files."""

    columns: ColumnNames = ColumnNames()
    events: Events = Events()
    where: dict[str, Condition] | None = None  # by header
    items_header: tuple[str, ...] | None = None  # as `header`, where the item table needs its own
    threshold: float | None = None
    group_separator: Mark = "auto"
    ties: Literal["shuffled", "file_order"] = "shuffled"

    @classmethod
    def of(cls, settings: Settings, **fixed: object) -> Self:
        """The layout of a public data set: what its publisher `fixed`, and what the user's `settings` add."""
        return cls.model_validate(settings.model_dump(include=set(cls.model_fields)) | fixed)

    @field_validator("columns")
    @classmethod
    def _lists_named(cls, columns: ColumnNames) -> ColumnNames:
        if columns.shown is None and (columns.position == "order" or columns.clicked):
            raise ValueError(
                "clicked and position=order go with shown, the column that lists a slate's items"
            )
        return columns


class TableSettings(Layout, SourceSettings):
    name: Literal["table"]
    log: Paths
    items: Paths | None
    random: Paths | None
    clicks: Paths | None = None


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
    | MindSettings
    | TableSettings
    | KwaiFairSettings
    | RecBoleDataSettings
    | SyntheticSettings,
    Field(discriminator="name"),
]
