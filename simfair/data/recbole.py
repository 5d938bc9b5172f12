"""RecBole's atomic files: NAME.inter and NAME.item, whose headers are written field:type."""

from pathlib import Path

from simfair.data.download import local_copy
from simfair.data.files import needed, short
from simfair.data.layout import Files
from simfair.data.log import Dataset
from simfair.data.sheet import folded
from simfair.data.streams import BLOCK, opened
from simfair.errors import SimfairError
from simfair.settings.data import ABSENT, RecBoleDataSettings

GROUPS = ("group", "class", "genre", "genres", "category", "categories", "tags")


def read(settings: RecBoleDataSettings, by: str | None = None) -> Dataset:
    """What the settings leave open follows RecBole's conventions for field names and types."""
    inter = _interactions(settings.path)
    item = inter.with_suffix(".item")
    items = item if item.is_file() else None
    delimiter = settings.delimiter or "\t"
    logged = _fields(inter, delimiter)
    fields = logged | (_fields(items, delimiter) if items else {})
    click = settings.columns.click or next((name for name in ("rating", "label") if name in logged), ABSENT)
    group = settings.columns.group or next((name for name in GROUPS if name in fields), None)
    listed = settings.group_separator == "auto" and fields.get(folded(group or "")) == "token_seq"
    resolved = {
        "columns": settings.columns.model_copy(update={"click": click, "group": group}),
        "delimiter": delimiter,
        "threshold": None if click == "label" else settings.threshold,
        "group_separator": " " if listed else settings.group_separator,
    }
    return Files(settings.model_copy(update=resolved), by=by).dataset(inter.stem, inter, items, None)


def _interactions(path: str) -> Path:
    folder = local_copy(path, "the atomic files")
    found = (
        [folder / Path(path).name]
        if path.endswith(".inter")
        else needed(folder, "*.inter", "the atomic files")
    )
    if len(found) > 1:
        names = ", ".join(file.name for file in found)
        raise SimfairError(f"{short(folder)} holds {names}. Set data.path to one of them.")
    return found[0]


def _fields(path: Path, delimiter: str) -> dict[str, str]:
    """The type of each field."""
    with opened(path) as (stream, _):
        header = stream.read(BLOCK).partition(b"\n")[0].decode(errors="replace")
    return {folded(field): field.rpartition(":")[2] for field in header.strip().split(delimiter)}
