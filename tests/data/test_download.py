"""Downloads, from a server on loopback."""

import hashlib
import io
import shutil
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

from simfair.data.public import coat, kuairand, movielens
from simfair.data.public.download import Archive, folder_of, local_copy
from tests.data.samples import loaded, refusal, write
from tests.data.test_public import DAT, folder


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serves `server.files` in place of every publisher, but not to a generic client. It hangs up on other paths."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if self.headers["User-Agent"].startswith("python-requests"):
                self.send_error(403)
            elif content := server.files.get(self.path):
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("SIMFAIR_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(movielens, "SITE", server.url)
        monkeypatch.setattr(kuairand, "SITE", server.url)
        monkeypatch.setattr(coat, "ARCHIVE", Archive("Coat", f"{server.url}/coat.zip", coat.ARCHIVE.checksum))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def packed(tmp_path, form):
    folder(tmp_path / "source" / "ml-1m", DAT)
    return Path(shutil.make_archive(tmp_path / "ml-1m", form, tmp_path / "source"))


def md5(content):
    return f"md5:{hashlib.md5(content).hexdigest()}"


def test_a_download_happens_once(server, tmp_path, monkeypatch):
    server.files["/ml-1m.zip"] = packed(tmp_path, "zip").read_bytes()
    monkeypatch.setitem(movielens.CHECKSUMS, "1m", md5(server.files["/ml-1m.zip"]))
    assert loaded("movielens").fingerprint == loaded("movielens").fingerprint
    assert server.asked == ["/ml-1m.zip"]


def test_a_wrong_checksum_leaves_nothing(server, tmp_path):
    server.files["/ml-1m.zip"] = packed(tmp_path, "zip").read_bytes()
    assert "fails its checksum" in refusal(loaded, "movielens")
    assert {path.suffix for path in (tmp_path / "cache" / "downloads").iterdir()} <= {".lock"}


@pytest.mark.parametrize(
    ("name", "file"), [("movielens", "ml-1m.zip"), ("kuairand", "KuaiRand-Pure.tar.gz"), ("coat", "coat.zip")]
)
def test_without_a_network_the_message_says_what_to_put_where(server, tmp_path, name, file):
    place = tmp_path / "cache" / "downloads" / file
    assert f"Fetch {server.url}/{file} by other means and put it at {place}" in refusal(loaded, name)


def test_an_archive_put_there_is_used(server, tmp_path):
    content = packed(tmp_path, "gztar").read_bytes()
    write(tmp_path / "cache" / "downloads" / "a.tar.gz", content)
    unpacked = folder_of(Archive("A", f"{server.url}/a.tar.gz", md5(content)), None)
    assert (unpacked / "ml-1m" / "movies.dat").read_bytes() == DAT["movies.dat"]
    assert server.asked == []


def test_an_edition_past_the_limit_is_not_downloaded(server):
    assert "KuaiRand-27K has about 322,000,000 rows" in refusal(loaded, "kuairand", edition="27k")
    assert server.asked == []


@pytest.mark.parametrize("form", ["zip", "gztar"])
def test_the_path_may_be_an_archive(tmp_path, form):
    archive = packed(tmp_path, form)
    assert loaded("movielens", path=archive).name == "MovieLens-1M"
    write(archive, archive.read_bytes()[:60])
    assert "cannot be unpacked" in refusal(loaded, "movielens", path=archive)


def test_no_member_lands_outside_its_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SIMFAIR_CACHE", str(tmp_path / "cache"))
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.addfile(tarfile.TarInfo("../outside"), io.BytesIO())
    assert "cannot be unpacked" in refusal(local_copy, str(tmp_path / "a.tar"), "A")
    assert not list(tmp_path.rglob("outside"))


def test_a_failed_tls_handshake_is_explained(server):
    archive = Archive("A", server.url.replace("http:", "https:") + "/a.zip", None)
    server.RequestHandlerClass.handle = lambda self: self.wfile.write(self.request.recv(9999) and b"not TLS")
    assert "set REQUESTS_CA_BUNDLE" in refusal(folder_of, archive, None)
