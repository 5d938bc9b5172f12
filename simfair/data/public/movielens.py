"""Every edition of MovieLens (Harper and Konstan, 2015), in the three layouts that GroupLens has used."""

import re
from pathlib import Path

import pandas as pd

from simfair.data.assemble import assemble
from simfair.data.log import Dataset
from simfair.data.notes import Notes
from simfair.data.public.download import Archive, folder_of
from simfair.data.reading.columns import Column, read_columns
from simfair.data.reading.files import below, needed, short
from simfair.errors import SimfairError
from simfair.settings.data import MovieLensSettings
from simfair.settings.source import FileFormat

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
LAYOUTS = {  # the file of ratings, its delimiter and the header that it lacks
    "u.data": ("\t", NAMES),
    "ratings.dat": (":", tuple("::".join(NAMES).split(":"))),
    "ratings.csv": (",", None),
}


def read(settings: MovieLensSettings) -> Dataset:
    wanted = settings.edition or "1m"
    title = _title(wanted) if settings.edition or not settings.path else "MovieLens"
    folder = folder_of(Archive(title, f"{SITE}/ml-{wanted}.zip", CHECKSUMS.get(wanted)), settings.path)
    ratings, notes = _ratings_file(folder, settings.edition), Notes()
    delimiter, header = LAYOUTS[ratings.name]
    form = FileFormat(delimiter=delimiter, header=header, time_unit="s", max_rows=settings.max_rows)
    log = read_columns(ratings, RATINGS, form, section="data", notes=notes).frame
    edition = _edition(ratings) or settings.edition
    return assemble(
        _title(edition) if edition else "MovieLens",
        log,
        _films(ratings),
        settings,
        threshold=settings.threshold,
        ties="file_order",
        notes=notes,
    )


def _title(edition: str) -> str:
    return "MovieLens-" + re.sub(r"(?<=\d)m$", "M", edition)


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
            f"{_title(edition) if edition else 'MovieLens'}. Set data.path to the one folder that "
            "holds u.data, ratings.dat or ratings.csv, or change data.edition."
        )
    return found[0]


def _films(ratings: Path) -> pd.DataFrame:
    """Each film's genres, joined by bars."""
    folder = ratings.parent
    if ratings.name == "ratings.csv":
        columns = {"item": RATINGS["item"], "group": Column("genres", "text")}
        films = read_columns(
            needed(folder, "movies.csv", "MovieLens"), columns, FileFormat(delimiter=",")
        ).frame
    elif ratings.name == "ratings.dat":
        films = pd.DataFrame(
            [(f[0], f[-1]) for f in _fields(folder, "movies.dat", "::")], columns=["item", "group"]
        )
    else:
        genres = [fields[0] for fields in _fields(folder, "u.genre", "|")]
        rows = [
            (
                fields[0],
                "|".join(g for g, flag in zip(genres, fields[-len(genres) :], strict=False) if flag == "1"),
            )
            for fields in _fields(folder, "u.item", "|")
        ]
        films = pd.DataFrame(rows, columns=["item", "group"])
    return films.assign(group=films["group"].astype(str).replace("(no genres listed)", ""))


def _fields(folder: Path, name: str, delimiter: str) -> list[list[str]]:
    """These files have no quoting. Only ids and genres are used, which Latin-1 reads in every edition."""
    path = needed(folder, name, "MovieLens")[0]
    lines = [
        line.decode("latin-1").split(delimiter) for line in path.read_bytes().splitlines() if line.strip()
    ]
    if not lines:
        raise SimfairError(f"{short(path)} is empty. Download MovieLens again.")
    return lines
