"""Text as the terminal and the report show it. Users' text is made safe first."""

import json
import math
import re
from collections.abc import Iterable

# Control codes, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_NUMBER = re.compile(r"\s*([-+−<>]?\s?(\.?\d|inf\b|nan\b|∞)|[-–]?\W*$|n/a)")
_WORDS = re.compile(r"[^\W\d_]{4}")


def visible(text: object) -> str:
    r"""`text` with control codes spelled out, as in `\x1b`, so that nothing acts on them."""
    return _UNPRINTABLE.sub(lambda code: code[0].encode("unicode_escape").decode(), str(text))


def shortened(text: str, most: int = 40) -> str:
    """`text` without its middle, if it is long. Paths and settings differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def as_typed(value: object) -> str:
    """A setting's value much as it is written on the command line."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False).replace('"', "")


def is_numeric(cells: Iterable[str]) -> bool:
    """Whether a column holds numbers and intervals, which are aligned right and never broken."""
    return all(_NUMBER.match(cell) and not _WORDS.search(cell) for cell in cells)


def named(name: object) -> str:
    """A group's or a slice's name within a sentence."""
    return f'"{shortened(str(name))}"'


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.1 else f"{share:.1%}"


def figure(value: float, form: str = ",.2f") -> str:
    return "-" if math.isnan(value) else format(value, form)


def between(low: float, high: float, form: str = ",.2f") -> str:
    return "-" if math.isnan(low) else f"{low:{form}} to {high:{form}}"
