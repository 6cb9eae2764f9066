"""What enters the cache, from where, and when a stand-in takes the place of real data."""

import logging
import subprocess
import sys
from contextlib import ExitStack

import pytest
from filelock import FileLock

from nslab import data
from nslab.data import cache
from nslab.data.downloads import transfer
from nslab.data.downloads.failures import DataFault
from tests.support.toy_downloads import CONTENT, TOY, TOY_FILES
from tests.support.web import HANG_UP, SILENCE, Reply, closed_port, serving

PATHS = ["/o/r/c0/a%20b/f.txt", "/o/r/c0/g.txt"]
MISBEHAVIOURS = {
    "cut": Reply(body=CONTENT, cut_after=999),
    "corrupt": Reply(body=CONTENT[::-1]),
    "missing": Reply(404),
    "forbidden": Reply(403),
    "busy": Reply(429),
    "broken": Reply(500),
    "silent": SILENCE,
    "hanging up": HANG_UP,
    "sign-in page": Reply(511),
    "looping": Reply(302, {"Location": "/again"}),
}


def fetched():
    return data.fetch("toy")["a b/f.txt"]


def outcome():
    """What comes of loading the data set under DATA="auto"."""
    try:
        files = cache.real_files("toy", "auto", "a stand-in")
    except DataFault as error:
        assert str(error).endswith('To go on without it, set DATA="builtin"')
        return "error"
    if files is None:
        return "stand-in"
    assert {path: file.read_bytes() for path, file in files.items()} == TOY_FILES
    return "real"


def misbehave(server, behaviour, monkeypatch):
    server.usual = MISBEHAVIOURS[behaviour]
    monkeypatch.setattr(transfer, "CONNECT_TIMEOUT", 0.3 if behaviour == "silent" else 20)


def test_downloads_the_pinned_commit_once(github):
    assert not data.is_cached("toy")
    assert fetched().read_bytes() == fetched().read_bytes() == CONTENT
    assert data.is_cached("toy")
    assert github.paths == PATHS


@pytest.mark.parametrize(
    ("behaviour", "cause", "under_auto"),
    [
        ("cut", "connection to GitHub broke off", "error"),
        ("corrupt", "checksum", "error"),
        ("missing", "status 404", "error"),
        ("forbidden", "status 403", "error"),
        ("busy", "status 429", "error"),
        ("broken", "status 500", "error"),
        ("looping", "redirects", "error"),
        ("silent", "connection to GitHub failed", "stand-in"),
        ("hanging up", "connection to GitHub failed", "stand-in"),
        ("sign-in page", "sign in", "stand-in"),
    ],
)
def test_a_bad_download_never_enters_the_cache(
    github, private_cache, monkeypatch, behaviour, cause, under_auto
):
    misbehave(github, behaviour, monkeypatch)
    with pytest.raises(data.DataUnavailable, match=f"f.txt.*{cause}.*NSLAB_DATA_MIRROR"):
        fetched()
    assert [path for path in private_cache.rglob("*") if path.is_file() and path.suffix != ".lock"] == []
    assert outcome() == under_auto


@pytest.mark.parametrize("behaviour", ["silent", "hanging up", "sign-in page"])
def test_a_host_that_is_out_of_reach_is_not_waited_for(github, monkeypatch, waits, behaviour):
    misbehave(github, behaviour, monkeypatch)
    assert outcome() == "stand-in"
    assert waits == []


def test_a_proxy_that_blocks_the_host_puts_it_out_of_reach(github, monkeypatch, caplog):
    with serving() as proxy:
        proxy.usual = Reply(403)
        monkeypatch.setattr(cache, "UPSTREAM", github.address.replace("http:", "https:"))
        monkeypatch.setenv("https_proxy", proxy.address)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        assert outcome() == "stand-in"
    assert proxy.paths == [f"127.0.0.1:{github.server_port}"]
    assert "the proxy did not let it through" in caplog.text


def test_a_connection_that_cannot_be_made_secure_is_named(github, monkeypatch, caplog):
    monkeypatch.setattr(cache, "UPSTREAM", github.address.replace("http:", "https:"))
    monkeypatch.setattr(github, "finish_request", lambda client, _: client.sendall(client.recv(9999).upper()))
    assert outcome() == "stand-in"
    assert "REQUESTS_CA_BUNDLE" in caplog.text


def test_a_damaged_cache_is_mended(github):
    fetched().write_text("oops")
    assert not data.is_cached("toy")
    assert fetched().read_bytes() == CONTENT


def fill_mirror(folder, files):
    for path, content in files.items():
        copy = folder / "o/r" / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)


@pytest.mark.parametrize("form", [str, lambda folder: folder.as_uri()])
@pytest.mark.parametrize(("content", "downloads"), [(CONTENT, 0), (b"stale", 1)], ids=["good", "stale"])
def test_a_mirror_folder_comes_first(github, tmp_path, monkeypatch, form, content, downloads):
    fill_mirror(tmp_path / "my mirror", TOY_FILES | {"a b/f.txt": content})
    monkeypatch.setenv("NSLAB_DATA_MIRROR", form(tmp_path / "my mirror"))
    assert fetched().read_bytes() == CONTENT
    assert len(github.paths) == downloads


def test_a_mirror_can_be_a_url(github, monkeypatch):
    github.files = {f"/mirror/o/r/{path}": content for path, content in TOY_FILES.items()}
    monkeypatch.setenv("NSLAB_DATA_MIRROR", f"{github.address}/mirror/")
    fetched()
    assert github.paths == ["/mirror/o/r/a%20b/f.txt", "/mirror/o/r/g.txt"]


@pytest.mark.parametrize("upstream", ["good", "closed", "forbidden"])
@pytest.mark.parametrize(
    ("mirror_state", "is_fault"),
    [
        ("closed", False),
        ("missing", False),
        ("no folder", False),
        ("empty folder", False),
        ("stale folder", True),
        ("not a web address", True),
        ("corrupt", True),
        ("forbidden", True),
        ("busy", True),
    ],
)
def test_each_state_of_the_mirror_with_each_of_github(
    github, tmp_path, monkeypatch, mirror_state, is_fault, upstream
):
    fill_mirror(tmp_path / "stale", {"a b/f.txt": b"stale"})
    with serving() as mirror, closed_port() as nowhere:
        mirror.usual = MISBEHAVIOURS.get(mirror_state)
        addresses = {
            "closed": nowhere,
            "no folder": tmp_path / "unmounted",
            "empty folder": tmp_path,
            "stale folder": tmp_path / "stale",
            "not a web address": "ftp://127.0.0.1",
        }
        monkeypatch.setenv("NSLAB_DATA_MIRROR", str(addresses.get(mirror_state, mirror.address)))
        github.usual = MISBEHAVIOURS.get(upstream)
        if upstream == "closed":
            monkeypatch.setattr(cache, "UPSTREAM", nowhere)
        expected = {"good": "real", "forbidden": "error", "closed": "error" if is_fault else "stand-in"}
        assert outcome() == expected[upstream]


@pytest.mark.parametrize(
    ("behaviour", "asked_again"), [("busy", False), ("hanging up", False), ("missing", True)]
)
def test_a_mirror_that_is_down_delays_only_the_first_file(github, monkeypatch, behaviour, asked_again):
    with serving() as mirror:
        misbehave(mirror, behaviour, monkeypatch)
        monkeypatch.setenv("NSLAB_DATA_MIRROR", mirror.address)
        assert outcome() == "real"
    assert ("/o/r/g.txt" in mirror.paths) == asked_again


@pytest.mark.slow
def test_two_processes_fetch_at_once(github, private_cache):
    script = f"""
from nslab.data import cache, DATASETS
from nslab.data.registry import Dataset, RemoteFile
cache.UPSTREAM = {github.address!r}
DATASETS["toy"] = {TOY!r}
download = cache._download
cache._download = lambda *arguments: print("found it missing", flush=True) or download(*arguments)
print(len(cache.fetch("toy")["a b/f.txt"].read_bytes()))
"""
    lock = FileLock(private_cache / "data/o/r/a b/.f.txt.lock")
    with ExitStack() as stack:
        with lock:
            command = [sys.executable, "-c", script]
            both = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(2)]
            assert [process.stdout.readline().strip() for process in both] == [b"found it missing"] * 2
        assert [int(process.stdout.read()) for process in both] == [len(CONTENT)] * 2
    assert github.paths == PATHS


@pytest.mark.slow
def test_auto_falls_back_with_a_notice_and_real_fails(caplog):
    assert data.load_multi30k("auto").origin == "builtin"
    assert data.load_miniscan_answers("auto") == []
    assert "stands in" in caplog.text and "skipped" in caplog.text
    with pytest.raises(data.DataUnavailable):
        data.load_multi30k("real")
    with pytest.raises(ValueError, match="auto, real, builtin"):
        data.load_multi30k("rael")


def test_each_load_logs_its_origin_and_a_fault_logs_none(github, caplog):
    caplog.set_level(logging.INFO, "nslab")
    github.script = [Reply(403)]
    assert [outcome(), outcome()] == ["error", "real"]
    cache.real_files("toy", "builtin", "a stand-in")
    assert [(record.dataset, record.origin) for record in caplog.records] == [
        ("toy", "real"),
        ("toy", "builtin"),
    ]


def test_a_loader_of_ones_own_falls_back_by_raising_data_unavailable():
    def load():
        raise data.DataUnavailable("the share is not mounted")

    assert cache.real_or_none(load, "auto", "mine", "Mine", "real data", "a stand-in") is None


def test_builtin_never_touches_the_network(github):
    assert cache.real_files("toy", "builtin", "skipped") is None
    assert github.paths == []


def test_a_cache_that_cannot_be_written(github, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NSLAB_CACHE", str(tmp_path / "file"))
    with pytest.raises(data.DataUnavailable, match="set NSLAB_CACHE"):
        fetched()
    assert outcome() == "error"


def test_the_data_commands(github, nslab):
    assert "not cached  Toy (us); licence: MIT" in nslab("data", "list")[1]
    assert nslab("data", "fetch", "toy")[0] == 0
    assert "kB  cached      Toy" in nslab("data", "list")[1]
    status, printed = nslab("data", "fetch", "tyo")
    assert status == 2 and "miniscan, multi30k" in printed
