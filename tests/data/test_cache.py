import hashlib
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from nslab import data
from nslab.data import cache
from nslab.data.registry import Dataset, RemoteFile

CONTENT = b"some data\n" * 20_000
TOY = Dataset(
    "toy",
    "Toy",
    "us",
    "MIT",
    (RemoteFile("o/r", "c0", "a b/f.txt", len(CONTENT), hashlib.sha256(CONTENT).hexdigest()),),
)


class Upstream(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        behaviour = self.server.behaviour
        if behaviour == "silent":
            self.server.finished.wait(30)
            return
        time.sleep(1 if behaviour == "slow" else 0)
        self.send_response(404 if behaviour == "missing" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({"cut": CONTENT[:999], "corrupt": CONTENT[::-1]}.get(behaviour, CONTENT))

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, offline):
    with ThreadingHTTPServer(("127.0.0.1", 0), Upstream) as server:
        server.behaviour, server.requests, server.finished = "good", [], threading.Event()
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(cache, "UPSTREAM", server.address)
        monkeypatch.setitem(data.DATASETS, "toy", TOY)
        yield server
        server.finished.set()
        server.shutdown()


def fetched():
    return data.fetch("toy")["a b/f.txt"]


def test_downloads_the_pinned_commit_once(server):
    assert not data.is_cached("toy")
    assert fetched().read_bytes() == fetched().read_bytes() == CONTENT
    assert data.is_cached("toy") and server.requests == ["/o/r/c0/a%20b/f.txt"]


@pytest.mark.parametrize(
    "behaviour, cause",
    [("cut", "connection"), ("corrupt", "checksum"), ("missing", "status 404"), ("silent", "connection")],
)
def test_a_bad_download_never_enters_the_cache(server, private_cache, monkeypatch, behaviour, cause):
    monkeypatch.setattr(cache, "PATIENCE", 0.3 if behaviour == "silent" else 20)
    server.behaviour = behaviour
    with pytest.raises(data.DataUnavailable, match=f"f.txt.*{cause}.*NSLAB_DATA_MIRROR"):
        fetched()
    assert [path for path in private_cache.rglob("*") if path.is_file() and path.suffix != ".lock"] == []


def test_a_damaged_cache_is_mended(server):
    fetched().write_text("oops")
    assert not data.is_cached("toy")
    assert fetched().read_bytes() == CONTENT


@pytest.mark.parametrize("form", [str, lambda folder: folder.as_uri()])
@pytest.mark.parametrize("content, downloads", [(CONTENT, 0), (b"stale", 1)], ids=["good", "stale"])
def test_a_mirror_folder_comes_first(server, tmp_path, monkeypatch, form, content, downloads):
    copy = tmp_path / "my mirror" / "o/r/a b/f.txt"
    copy.parent.mkdir(parents=True)
    copy.write_bytes(content)
    monkeypatch.setenv("NSLAB_DATA_MIRROR", form(tmp_path / "my mirror"))
    assert fetched().read_bytes() == CONTENT
    assert len(server.requests) == downloads


def test_a_mirror_can_be_a_url(server, monkeypatch):
    monkeypatch.setenv("NSLAB_DATA_MIRROR", f"{server.address}/mirror/")
    fetched()
    assert server.requests == ["/mirror/o/r/a%20b/f.txt"]


def test_two_processes_fetch_at_once(server):
    server.behaviour = "slow"
    script = (
        "from nslab.data import cache, DATASETS\nfrom nslab.data.registry import *\n"
        f"cache.UPSTREAM, DATASETS['toy'] = {server.address!r}, {TOY!r}\n"
        "print(len(cache.fetch('toy')['a b/f.txt'].read_bytes()))"
    )
    both = [
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, env=os.environ) for _ in "12"
    ]
    assert [int(process.communicate()[0]) for process in both] == [len(CONTENT)] * 2
    assert len(server.requests) == 1


def test_auto_falls_back_with_a_notice_and_real_fails(caplog):
    assert data.load_multi30k("auto").origin == "builtin"
    assert data.load_miniscan_answers("auto") == []
    assert "stands in" in caplog.text and "skipped" in caplog.text
    with pytest.raises(data.DataUnavailable):
        data.load_multi30k("real")
    with pytest.raises(ValueError, match="auto, real, builtin"):
        data.load_multi30k("rael")


def test_builtin_never_touches_the_network(server):
    assert cache.real_files("toy", "builtin", "skipped") is None
    assert server.requests == []


def test_a_cache_that_cannot_be_written(server, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NSLAB_CACHE", str(tmp_path / "file"))
    with pytest.raises(data.DataUnavailable, match="set NSLAB_CACHE"):
        fetched()


def test_the_data_commands(server, nslab):
    assert "not cached  Toy (us); licence: MIT" in nslab("data", "list")[1]
    assert nslab("data", "fetch", "toy")[0] == 0
    assert "kB  cached      Toy" in nslab("data", "list")[1]
    status, printed = nslab("data", "fetch", "tyo")
    assert status == 2 and "miniscan, multi30k" in printed
