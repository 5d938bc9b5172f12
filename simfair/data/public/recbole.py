"""RecBole's atomic files: NAME.inter and NAME.item, whose headers are written field:type."""

from pathlib import Path
from typing import Any

from simfair.data.headers import folded
from simfair.data.log import Dataset
from simfair.data.public.download import local_copy
from simfair.data.reading.files import BLOCK, needed, opened, short
from simfair.data.reading.logs import Files
from simfair.errors import SimfairError
from simfair.settings.data import ABSENT, RecBoleDataSettings

GROUPS = ("group", "class", "genre", "genres", "category", "categories", "tags")


def read(settings: RecBoleDataSettings, **options: Any) -> Dataset:
    """What the settings leave open follows RecBole's conventions for field names and types."""
    parts = _interactions(settings.path)
    inter, name = parts[0], _name(parts[0])
    item = inter.with_name(f"{name}.item")
    items = item if item.is_file() else None
    delimiter = settings.delimiter or "\t"
    logged = _fields(inter, delimiter)
    fields = logged | (_fields(items, delimiter) if items else {})
    click = settings.columns.click or next((name for name in ("rating", "label") if name in logged), ABSENT)
    group = settings.columns.group or next((name for name in GROUPS if name in fields), None)
    kinds = [fields.get(folded(name)) for name in (group if isinstance(group, tuple) else [group or ""])]
    listed = settings.group_separator == "auto" and "token_seq" in kinds
    resolved = {
        "columns": settings.columns.model_copy(update={"click": click, "group": group}),
        "delimiter": delimiter,
        "threshold": None if click == "label" else settings.threshold,
        "group_separator": " " if listed else settings.group_separator,
    }
    return Files(settings.model_copy(update=resolved), **options).dataset(name, parts, items, None)


def _name(inter: Path) -> str:
    """NAME, of NAME.inter or of a part such as NAME.train.inter."""
    return inter.stem if inter.with_suffix(".item").is_file() else Path(inter.stem).stem


def _interactions(path: str) -> list[Path]:
    """The one file, or else all the parts of a data set that comes split."""
    folder = local_copy(path, "the atomic files")
    one = path.endswith(".inter")
    found = [folder / Path(path).name] if one else needed(folder, "*.inter", "the atomic files")
    if len(set(map(_name, found))) > 1:
        names = ", ".join(file.name for file in found)
        raise SimfairError(f"{short(folder)} holds {names}. Set data.path to one of them.")
    return [file for file in found if file.stem == _name(file)] or found


def _fields(path: Path, delimiter: str) -> dict[str, str]:
    """The type of each field."""
    with opened(path) as (stream, _):
        header = stream.read(BLOCK).partition(b"\n")[0].decode(errors="replace")
    return {folded(field): field.rpartition(":")[2] for field in header.strip().split(delimiter)}
