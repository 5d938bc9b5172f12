"""KuaiRand (Gao et al., 2022): Pure, 1K and 27K."""

from pathlib import Path

from simfair.data.log import Dataset
from simfair.data.public.download import Archive, folder_of
from simfair.data.reading.files import below, needed, short
from simfair.data.reading.logs import Files
from simfair.data.reading.sheet import too_large
from simfair.errors import SimfairError
from simfair.settings.data import KuaiRandSettings, Layout
from simfair.settings.source import MAX_ROWS

SITE = "https://zenodo.org/records/10439422/files"
EDITIONS = {  # title, checksum and rows of the system's log
    "pure": ("KuaiRand-Pure", "md5:0820331067a3784d9691136f772b35a7", 1_436_609),
    "1k": ("KuaiRand-1K", "md5:6b0b9c8222d67fcd4c676218edca3f1f", 11_700_000),
    "27k": ("KuaiRand-27K", "md5:3e3c799a24e2d23a4d2c757fbf9adf59", 322_000_000),
}
# The columns `date` and `hourmin` disagree with time_ms.
COLUMNS = {"item": "video_id", "time": "time_ms", "upload": "upload_dt"}


def read(settings: KuaiRandSettings, by: str | None = None, sample: bool = False) -> Dataset:
    title, checksum, rows = EDITIONS[settings.edition or "pure"]
    limit = settings.max_rows or (rows if sample else MAX_ROWS)
    if settings.path is None and rows > limit:
        raise too_large(f"{title} has about {rows:,} rows", limit, "data.")
    folder = folder_of(Archive(title, f"{SITE}/{title}.tar.gz", checksum), settings.path)
    edition = settings.edition or _edition_in(folder)
    title = EDITIONS[edition][0]
    columns = COLUMNS | {"group": settings.group_by}
    where = None if settings.tab is None or by == "tab" else {"tab": settings.tab}
    layout = Layout.of(settings, columns=columns, where=where, time_unit="ms", group_separator=",")
    files = Files(layout, by=by, sample=sample, group_key="group_by")
    if layout.where:
        files.notes.say("The app's tabs differ much in CTR, so one is kept, in both logs (see data.tab).")
    if not (random := below(folder, f"log_random_*_{edition}*.csv*")):
        files.notes.say(f"This copy of {title} has no random exposures.")
    log = needed(folder, f"log_standard_*_{edition}*.csv*", title)
    videos = needed(folder, f"video_features_basic_{edition}.csv*", title)
    return files.dataset(title, log, videos, random or None)


def _edition_in(folder: Path) -> str:
    needed(folder, "log_standard_*.csv*", "KuaiRand")
    found = [edition for edition in EDITIONS if below(folder, f"log_standard_*_{edition}*.csv*")]
    if len(found) > 1:
        raise SimfairError(
            f"{short(folder)} holds several editions. Set data.edition to {' or '.join(found)}."
        )
    return found[0] if found else "pure"
