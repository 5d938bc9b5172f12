"""Every edition of MovieLens (Harper and Konstan, 2015), in the three layouts that GroupLens has used."""

import re
from itertools import compress
from pathlib import Path

import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.log import Dataset
from simfair.data.notes import Notes
from simfair.data.public.download import Archive, folder_of
from simfair.data.reading.columns import Column, read_columns
from simfair.data.reading.files import below, needed, short
from simfair.errors import SimfairError
from simfair.settings.data import Layout, MovieLensSettings

SITE = "https://files.grouplens.org/datasets/movielens"
CHECKSUMS = {  # the two "latest" editions change, and have none
    "100k": "md5:0e33842e24a9c977be4e0107933c0723",
    "1m": "md5:c4d9eecfca2ab87c1945afe126590906",
    "10m": "md5:ce571fd55effeba0271552578f2648bd",
    "20m": "md5:cd245b17a1ae2cc31bb14903e1204af3",
    "25m": "md5:6b51fb2759a8657d3bfcbfc42b592ada",
    "32m": "md5:d472be332d4daa821edc399621853b57",
}
RATINGS = {
    "user": Column("userId", "id"),
    "item": Column("movieId", "id"),
    "rating": Column("rating", "number"),
    "time": Column("timestamp", "time"),
}
NAMES = tuple(column.name for column in RATINGS.values())
LAYOUTS: dict[str, dict] = {  # by the file of ratings
    "u.data": {"delimiter": "\t", "header": NAMES},
    "ratings.dat": {"delimiter": ":", "header": "::".join(NAMES).split(":")},
    "ratings.csv": {"delimiter": ","},
}


def read(settings: MovieLensSettings) -> Dataset:
    wanted = settings.edition or "1m"
    title = _title(settings.edition if settings.path else wanted)
    folder = folder_of(Archive(title, f"{SITE}/ml-{wanted}.zip", CHECKSUMS.get(wanted)), settings.path)
    ratings, notes = _ratings_file(folder, settings.edition), Notes()
    layout = Layout.of(
        settings, **LAYOUTS[ratings.name], time_unit="s", group_separator="|", ties="file_order"
    )
    log = read_columns(ratings, RATINGS, layout, section="data", notes=notes).frame
    return assemble(_title(_edition(ratings) or settings.edition), log, _films(ratings), layout, notes)


def _title(edition: str | None) -> str:
    return "MovieLens-" + re.sub(r"(?<=\d)m$", "M", edition) if edition else "MovieLens"


def _edition(ratings: Path) -> str | None:
    """As the folder is named. The archive of 10M unpacks to ml-10M100K."""
    named = re.match(r"ml-(100k|\d+m|latest-small|latest)", ratings.resolve().parent.name.lower())
    return "100k" if ratings.name == "u.data" else named and named[1]


def _ratings_file(folder: Path, edition: str | None) -> Path:
    found = [path for name in LAYOUTS for path in below(folder, name)]
    found = [path for path in found if edition is None or _edition(path) in (edition, None)]
    if len(found) != 1:
        raise SimfairError(
            f"{short(folder)} holds {'several editions' if found else 'no ratings'} of "
            f"{_title(edition)}. Set data.path to the one folder that "
            "holds u.data, ratings.dat or ratings.csv, or change data.edition."
        )
    return found[0]


def _films(ratings: Path) -> pd.DataFrame:
    """Each film's genres, joined by bars."""
    folder = ratings.parent
    if ratings.name == "ratings.csv":
        columns = {"item": RATINGS["item"], "group": Column("genres", "text")}
        rows = read_columns(needed(folder, "movies.csv", "MovieLens"), columns).frame.to_numpy()
    elif ratings.name == "ratings.dat":
        rows = [(fields[0], fields[-1]) for fields in _fields(folder, "movies.dat", "::")]
    else:
        genres = [fields[0] for fields in _fields(folder, "u.genre", "|")]
        flagged = {f[0]: map("1".__eq__, f[-len(genres) :]) for f in _fields(folder, "u.item", "|")}
        rows = [(film, "|".join(compress(genres, flags))) for film, flags in flagged.items()]
    return pd.DataFrame(rows, columns=["item", "group"]).replace("(no genres listed)", "")


def _fields(folder: Path, name: str, delimiter: str) -> list[list[str]]:
    """These files have no quoting. Only ids and genres are used, which Latin-1 reads in every edition."""
    path = needed(folder, name, "MovieLens")[0]
    if not (lines := [line.decode("latin-1") for line in path.read_bytes().splitlines() if line.strip()]):
        raise SimfairError(f"{short(path)} is empty. Download MovieLens again.")
    return [line.split(delimiter) for line in lines]
