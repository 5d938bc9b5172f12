"""What the settings of all data sources share. The defaults here serve callers in Python."""

import codecs
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from simfair.settings.base import Settings

MAX_ROWS = 60_000_000  # an experiment needs up to 200 bytes a row, so this fits in 16 GB
# Names for the characters that a command line makes hard to type.
MARKS = {"comma": ",", "point": ".", "semicolon": ";", "bar": "|", "space": " ", "tab": "\t", r"\t": "\t"}
BY_NAME = BeforeValidator(lambda mark: MARKS.get(mark, mark) if isinstance(mark, str) else mark)
Mark = Annotated[str, Field(min_length=1), BY_NAME]
Weights = Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]


class SourceSettings(Settings):
    """How a recommender's test rows are held out of a source's log."""

    split: Literal["last_share", "leave_one_out"]
    test_share: Annotated[float, Field(gt=0, lt=1)]
    attention: Weights | None = None  # by position, from the top. None: estimated from the log


class Grouping(Settings):
    """How each item gets one group from its labels."""

    multi_group: Literal["rarest", "first"] = "rarest"
    min_group_items: Literal["auto"] | NonNegativeInt = "auto"
    tiers: Literal["size", "popularity", "age"] | None = None  # the labels name providers, parted by this
    n_tiers: Annotated[int, Field(ge=2, le=100)] = 4


class GroupedSettings(Grouping, SourceSettings):
    """A source whose items carry labels."""


class FileFormat(Settings):
    """What a text file cannot always say about itself. None: as the file shows, if it leaves no doubt."""

    encoding: str | None = None
    delimiter: Mark | None = None
    header: tuple[str, ...] | None = None  # the columns' names, for a file that lacks them
    quote: Literal["double", "backslash", "none"] | None = None  # how a quoted value holds a quote
    decimal: Annotated[Literal[".", ","], BY_NAME] | None = None
    time_format: str | None = None
    time_unit: Literal["s", "ms", "us", "ns", "days"] | None = None
    max_rows: PositiveInt | None = None

    @property
    def most_rows(self) -> int:
        """The most rows that may be held in memory."""
        return self.max_rows or MAX_ROWS

    @field_validator("encoding")
    @classmethod
    def _known_codec(cls, name: str | None) -> str | None:
        try:
            "".encode(name or "utf-8")
        except LookupError:
            raise ValueError("Python has no such encoding; try utf-8, cp1252, utf-16 or gbk") from None
        return name and codecs.lookup(name).name

    @field_validator("time_format")
    @classmethod
    def _order_or_pattern(cls, text: str | None) -> str | None:
        if text not in (None, "day_first", "month_first", "year_first") and "%" not in str(text):
            raise ValueError("give day_first, month_first, year_first, or a strptime format such as %d/%m/%Y")
        return text

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, mark: str | None) -> str | None:
        if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n\0'):
            raise ValueError("give one ASCII character other than a quote, or comma, semicolon, tab or space")
        return mark
