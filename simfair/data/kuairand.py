"""KuaiRand (Gao et al., 2022): Pure, 1K and 27K."""

from pathlib import Path

import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.columns import Column, read_columns, too_large
from simfair.data.download import Archive, folder_of
from simfair.data.files import below, needed, short
from simfair.data.layout import by_item
from simfair.data.log import Dataset
from simfair.data.notes import Notes, counted
from simfair.errors import SimfairError
from simfair.settings.data import KuaiRandSettings
from simfair.settings.source import FileFormat

SITE = "https://zenodo.org/records/10439422/files"
EDITIONS = {  # title, checksum and rows of the system's log
    "pure": ("KuaiRand-Pure", "md5:0820331067a3784d9691136f772b35a7", 1_436_609),
    "1k": ("KuaiRand-1K", "md5:6b0b9c8222d67fcd4c676218edca3f1f", 11_700_000),
    "27k": ("KuaiRand-27K", "md5:3e3c799a24e2d23a4d2c757fbf9adf59", 322_000_000),
}
LOG = {
    "user": Column("user_id", "id"),
    "item": Column("video_id", "id"),
    "time": Column("time_ms", "time"),  # `date` and `hourmin` disagree with it
    "click": Column("is_click", "flag"),
}


def read(settings: KuaiRandSettings, by: str | None = None) -> Dataset:
    title, checksum, rows = EDITIONS[settings.edition or "pure"]
    if settings.path is None and rows > settings.max_rows:
        raise too_large(title, rows, settings.max_rows, "data.max_rows")
    folder = folder_of(Archive(title, f"{SITE}/{title}.tar.gz", checksum), settings.path)
    edition = settings.edition or _edition_in(folder)
    title, notes = EDITIONS[edition][0], Notes()
    form = FileFormat(delimiter=",", time_unit="ms", max_rows=settings.max_rows)
    features = needed(folder, f"video_features_basic_{edition}.csv*", title)
    log = _log(needed(folder, f"log_standard_*_{edition}*.csv*", title), form, settings.tab, "log", notes, by)
    if log.empty:
        raise SimfairError(
            f"No row of {title} has tab {settings.tab}. Set data.tab to 1, or to null for all."
        )
    random = None
    if paths := below(folder, f"log_random_*_{edition}*.csv*"):
        random = _log(paths, form, settings.tab, "random log", notes)
    if random is None or random.empty:
        random = None
        notes.say(f"This copy of {title} has no random exposures" + (" on that tab." if paths else "."))
    columns = {
        "item": LOG["item"],
        "group": Column(settings.group_by, "text", setting="data.group_by"),
        "upload": Column("upload_dt", "time", blanks=True),
    }
    videos = read_columns(features, columns, form, section="data", notes=notes)
    items = pd.DataFrame({role: by_item([videos], role) for role in ("group", "upload")})
    return assemble(
        title, log, items.reset_index(names="item"), settings, random=random, separator=",", notes=notes
    )


def _edition_in(folder: Path) -> str:
    found = [edition for edition in EDITIONS if below(folder, f"log_standard_*_{edition}*.csv*")]
    if len(found) > 1:
        raise SimfairError(
            f"{short(folder)} holds several editions. Set data.edition to {' or '.join(found)}."
        )
    if not found:
        raise SimfairError(
            f"{short(folder)} holds no log_standard_*.csv. Set data.path to KuaiRand's folder."
        )
    return found[0]


def _log(
    paths: list[Path], form: FileFormat, tab: int | None, what: str, notes: Notes, by: str | None = None
) -> pd.DataFrame:
    columns = LOG if tab is None else LOG | {"tab": Column("tab", "number")}
    if by:
        columns = columns | {"segment": Column(by, "text", setting="by")}
    frame = read_columns(paths, columns, form, section="data", notes=notes).frame
    if tab is None:
        return frame
    kept = frame[frame.pop("tab") == tab]
    others = len(frame) - len(kept)
    notes.count(
        f"{what.replace(' ', '_')}_rows_of_other_tabs",
        others,
        f"Left out {counted(others, 'row')} of the {what} from tabs other than {tab} (see data.tab).",
    )
    return kept
