"""How long we wait for a busy host, and how a download that broke off goes on."""

import gzip
import random
import time
from email.utils import formatdate

import pytest

from nslab import data
from nslab.data import cache
from nslab.data.downloads import transfer
from nslab.data.downloads.failures import DataFault
from tests.support.toy_downloads import CONTENT
from tests.support.web import HANG_UP, SILENCE, Reply

CHUNK = 2**16


def loaded():
    return cache.real_files("toy", "auto", "a stand-in")["a b/f.txt"].read_bytes()


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {"Retry-After": "1"}, 1),
        (429, {"retry-after": "120"}, 120),
        (503, {"Retry-After": formatdate(2_000_000_040, usegmt=True)}, 40),
        (429, {"Retry-After": formatdate(0, usegmt=True)}, 1),
        (429, {"Retry-After": "soon"}, 1),
        (429, {"Retry-After": "-5"}, 1),
        (429, {"RateLimit": '"resolvers";r=0;t=55'}, 55),
        (502, {"RateLimit": '"resolvers";r=2999;t=55'}, 1),
        (408, {}, 1),
    ],
)
def test_it_waits_as_long_as_the_host_asks(github, monkeypatch, waits, capsys, status, headers, seconds):
    monkeypatch.setattr(time, "time", lambda: 2_000_000_000)
    github.script = [Reply(status, headers)]
    assert loaded() == CONTENT
    assert waits == [seconds]
    assert f"Toy: GitHub is busy (status {status}); trying again in" in capsys.readouterr().err


def test_it_backs_off_and_then_gives_an_error(github, waits):
    github.usual = Reply(503)
    with pytest.raises(DataFault, match='status 503.*7 tries; try again later.*DATA="builtin"'):
        loaded()
    assert waits == [1, 2, 4, 8, 16, 32]


def test_each_file_has_its_own_tries(github, waits):
    github.script = [*[Reply(500)] * 6, Reply(), Reply(500)]
    assert loaded() == CONTENT
    assert waits == [1, 2, 4, 8, 16, 32, 1]


@pytest.mark.parametrize(("asked", "waited"), [("3600", []), ("200", [200])])
def test_the_wait_has_a_limit(github, waits, asked, waited):
    github.usual = Reply(429, {"Retry-After": asked})
    with pytest.raises(DataFault, match=f"wait of {int(asked):,} s would pass the limit of 300 s"):
        loaded()
    assert waits == waited


def test_waiting_draws_nothing_from_the_seeded_generator(github):
    github.script = [HANG_UP, Reply(429)]
    before = random.getstate()
    loaded()
    assert random.getstate() == before


def test_a_first_connection_that_drops_is_reopened_at_once(github, waits):
    github.script = [HANG_UP]
    assert loaded() == CONTENT
    assert waits == []


def test_a_host_that_has_answered_is_never_taken_to_be_out_of_reach(github):
    github.script = [Reply(429)]
    github.usual = HANG_UP
    with pytest.raises(DataFault, match="the connection to GitHub failed"):
        loaded()


def test_a_silence_in_the_middle_of_a_data_set_is_outlasted(github, monkeypatch):
    monkeypatch.setattr(transfer, "READ_TIMEOUT", 0.5)
    github.script = [Reply(), SILENCE]
    assert data.fetch("toy")["g.txt"].read_bytes() == b"more data\n"


def test_a_body_that_broke_off_goes_on_from_there_however_often(github, waits):
    github.script = [Reply(cut_after=CHUNK)] * 10
    assert loaded() == CONTENT
    starts = [headers["Range"] for headers in github.request_headers[1:11]]
    assert starts == [f"bytes={count * CHUNK}-" for count in range(1, 11)]
    assert waits == [1] * 10


def test_it_starts_again_where_the_host_serves_no_ranges(github):
    github.serves_ranges = False
    github.script = [Reply(cut_after=CHUNK)] * 2
    assert loaded() == CONTENT


def test_it_starts_again_where_the_host_refuses_the_range(github):
    github.script = [Reply(cut_after=CHUNK), Reply(416)]
    assert loaded() == CONTENT


def test_a_compressed_body_goes_on_uncompressed(github):
    packed = gzip.compress(CONTENT, compresslevel=1)
    github.script = [Reply(200, {"Content-Encoding": "gzip"}, packed, cut_after=len(packed) // 2)]
    assert loaded() == CONTENT
    second = github.request_headers[1]
    assert "Range" in second and second["Accept-Encoding"] == "identity"
