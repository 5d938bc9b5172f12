"""Public data sets: a local copy, or a checked download kept in the cache."""

import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from simfair.data.reading.files import BLOCK, short
from simfair.errors import SimfairError
from simfair.progress import progress
from simfair.storage import cache_folder, fingerprint

# Zenodo is reported to refuse the generic agent.
AGENT = "simfair (a research tool, fetching a public data set)"
PACKED = (".zip", ".tar.gz", ".tgz", ".tar")


@dataclass(frozen=True)
class Archive:
    title: str
    url: str
    checksum: str | None  # "md5:..." or "sha256:..."; None if the publisher keeps changing the archive

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def folder_of(archive: Archive, path: str | None) -> Path:
    """The folder that holds a data set's files: `path`, the archive at `path` unpacked, or a download."""
    if path is not None:
        return local_copy(path, archive.title)
    home = cache_folder() / "downloads"
    return _unpacked(home / f"{archive.name}.files", lambda: _fetch(archive, home))


def local_copy(path: str, title: str) -> Path:
    """The folder at `path`, the folder of the file there, or the archive there unpacked in the cache."""
    given = Path(path).expanduser()
    if not given.exists():
        raise SimfairError(f"data.path={path} does not exist. Set it to the folder or archive of {title}.")
    if given.is_dir() or not given.name.lower().endswith(PACKED):
        return given if given.is_dir() else given.parent
    state = given.stat()
    home = cache_folder() / "unpacked" / fingerprint(str(given.resolve()), state.st_size, state.st_mtime_ns)
    return _unpacked(home / given.stem, lambda: given)


def _unpacked(folder: Path, archive: Callable[[], Path]) -> Path:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            _unpack(archive(), folder)
    return folder


def _fetch(archive: Archive, home: Path) -> Path:
    """The archive in `home`, downloaded unless it is there already."""
    import pooch
    import requests

    def download(url: str, path: str, _: object) -> None:
        with requests.get(url, headers={"User-Agent": AGENT}, stream=True, timeout=30) as response:
            response.raise_for_status()
            size = int(response.headers.get("Content-Length", 0)) or None
            with Path(path).open("wb") as file, progress(f"Downloading {archive.title}", size) as advance:
                for block in response.iter_content(BLOCK):
                    advance(file.write(block))

    target = home / archive.name
    try:
        return Path(pooch.retrieve(archive.url, archive.checksum, archive.name, home, downloader=download))
    except requests.exceptions.SSLError:
        cause = (
            "could not be downloaded, as no trusted TLS connection could be made. Behind a proxy that inspects "
            "traffic, set REQUESTS_CA_BUNDLE to its certificate"
        )
    except requests.HTTPError as error:
        cause = f"could not be downloaded ({error})"
    except OSError as error:  # as are all of requests' errors
        cause = f"could not be downloaded ({type(error).__name__})"
    except ValueError:
        cause = "was downloaded, but fails its checksum: it is damaged, or the publisher has changed it"
    raise SimfairError(
        f"{archive.title} {cause}. Fetch {archive.url} by other means and put it at {target}, "
        "or set data.path to the archive or to its unpacked folder."
    )


def _unpack(archive: Path, folder: Path) -> None:
    """`folder` appears only when it is whole. No member can land outside it."""
    scratch = folder.with_name(f"{folder.name}.part")
    try:
        if archive.suffix.lower() == ".zip":
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(scratch)
        else:
            with tarfile.open(archive) as tarred:
                for member in filter(tarfile.TarInfo.isfile, tarred):  # no links, devices or permissions
                    path = (scratch / member.name).resolve()
                    if not path.is_relative_to(scratch.resolve()):
                        raise tarfile.TarError(f"{member.name!r} points outside it")
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as file:
                        shutil.copyfileobj(tarred.extractfile(member), file)  # type: ignore[arg-type]
        scratch.rename(folder)
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
        raise SimfairError(f"{short(archive)} cannot be unpacked: {error}. Download it again.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
