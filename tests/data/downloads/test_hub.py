"""Fetching a model at its pinned revision, against a hub of our own."""

import logging
import re

import pytest

from nslab.data import cache, hub
from nslab.data.downloads import transfer
from nslab.data.downloads.failures import DataFault
from tests.support.toy_downloads import CONTENT
from tests.support.web import HANG_UP, SILENCE, Reply, closed_port, serving

client = pytest.importorskip("huggingface_hub")

GPT2 = "openai-community/gpt2"
MINE = "someone/model"
PINNED = "a" * 40
LATER = "b" * 40
FILES = {file: file.encode() for file in hub.FILES} | {"model.safetensors": CONTENT}
LATER_FILES = FILES | {"config.json": b"changed"}


@pytest.fixture(autouse=True)
def published(hugging_face, pin, caplog):
    caplog.set_level(logging.INFO, "nslab")
    hugging_face.publish(PINNED, FILES)
    pin(GPT2, PINNED, FILES)


def load(name=GPT2):
    """The model's folder under DATA="auto", or None for a stand-in."""
    return cache.real_or_none(lambda: hub.fetch_model(name), "auto", name, "It", "real", "a stand-in")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.levelno == logging.WARNING]


def cache_as_the_release_did():
    for file in hub.FILES:
        client.hf_hub_download(GPT2, file)


@pytest.mark.parametrize("name", hub.MODELS)
def test_each_model_has_one_commit_and_a_checksum_for_each_file(name):
    model = hub.MODELS[name]
    assert re.fullmatch("[0-9a-f]{40}", model.revision)
    assert [(file.path, file.commit) for file in model.files] == [
        (file, model.revision) for file in hub.FILES
    ]
    assert all(re.fullmatch("[0-9a-f]{64}", file.sha256) for file in model.files)


def test_it_takes_the_pinned_revision_once_though_main_has_moved(hugging_face, caplog):
    hugging_face.publish(LATER, LATER_FILES)
    assert not hub.is_cached(GPT2)
    folder = hub.fetch_model(GPT2)
    assert (folder.name, contents(folder)) == (PINNED, FILES)
    hugging_face.paths.clear()
    assert hub.fetch_model(GPT2) == folder and hub.is_cached(GPT2)
    assert hugging_face.paths == []
    assert caplog.messages == ["GPT-2: downloading 549 MB from Hugging Face, once only."]


def test_the_hubs_own_client_reads_what_we_cached():
    hub.fetch_model(GPT2)
    mine = hub.fetch_model(MINE)
    assert client.hf_hub_download(MINE, "config.json", local_files_only=True) == str(mine / "config.json")
    scan = client.scan_cache_dir(client.constants.HF_HUB_CACHE)
    assert scan.warnings == []
    assert {repository.repo_id: repository.nb_files for repository in scan.repos} == {GPT2: 4, MINE: 4}


def test_a_hub_with_only_main_serves_if_that_is_the_pinned_commit(hugging_face, caplog):
    hugging_face.serves_only_main = True
    assert load().name == PINNED
    assert warnings(caplog) == []


def test_a_hub_with_only_another_commit_is_named_at_every_load(hugging_face, caplog):
    hugging_face.serves_only_main = True
    hugging_face.publish(LATER, LATER_FILES)
    assert contents(load()) == contents(load()) == LATER_FILES
    notice = f"GPT-2: this is revision {LATER}. The course was tested with revision {PINNED}"
    assert [message[: len(notice)] for message in warnings(caplog)] == [notice] * 2
    assert caplog.text.count("downloading") == 1


def test_the_pinned_commit_as_the_release_cached_it_needs_no_network(hugging_face, caplog):
    cache_as_the_release_did()
    hugging_face.paths.clear()
    caplog.clear()
    assert contents(load()) == FILES
    assert hugging_face.paths == [] and warnings(caplog) == []


def test_another_commit_that_the_release_cached_serves_until_the_hub_is_back(hugging_face, caplog):
    hugging_face.publish(LATER, LATER_FILES)
    cache_as_the_release_did()
    hugging_face.usual = HANG_UP
    assert hub.is_cached(GPT2) and contents(load()) == LATER_FILES
    assert f"this is revision {LATER}" in warnings(caplog)[-1]
    hugging_face.usual = None
    assert contents(load()) == FILES


def test_it_waits_for_a_busy_hub_and_goes_on_after_a_drop(hugging_face, waits):
    described = Reply(200, {"X-Repo-Commit": PINNED}, CONTENT)
    cut = Reply(body=CONTENT, cut_after=2**16)
    hugging_face.script = [Reply(429, {"Retry-After": "9"}), described, Reply(503), cut]
    assert contents(load()) == FILES
    assert waits == [9, 1, 2]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(403), "status 403; check the name"),
        (Reply(404), "status 404; check the name"),
        (Reply(429), "status 429.*try again later"),
        (Reply(body=b"<html>"), "names no commit"),
        (Reply(200, {"X-Repo-Commit": "../up"}, b"?"), "names no commit"),
        (Reply(200, {"X-Repo-Commit": PINNED}, b"other weights"), "wrong checksum"),
    ],
)
def test_a_hub_that_answers_wrongly_is_an_error(hugging_face, reply, cause):
    hugging_face.usual = reply
    with pytest.raises(DataFault, match=f'could not fetch {GPT2}: .*{cause}.*DATA="builtin"'):
        load()
    assert not hub.is_cached(GPT2)


def test_a_cache_that_cannot_be_written_is_an_error(tmp_path):
    (tmp_path / "hub").touch()
    with pytest.raises(DataFault, match="set HF_HOME"):
        load()


def test_a_silent_hub_brings_a_stand_in(hugging_face, monkeypatch, caplog, waits):
    monkeypatch.setattr(transfer, "CONNECT_TIMEOUT", 0.3)
    hugging_face.usual = SILENCE
    assert load() is None
    assert "check the network" in caplog.messages[-1] and waits == []


def test_a_closed_hub_brings_a_stand_in(monkeypatch, caplog):
    with closed_port() as nowhere:
        monkeypatch.setattr(client.constants, "HUGGINGFACE_CO_URL_TEMPLATE", nowhere + "/{filename}")
        assert load() is None
    (notice,) = caplog.messages
    assert "check the network" in notice


def test_offline_mode_brings_a_stand_in_and_asks_nothing(hugging_face, monkeypatch, caplog):
    monkeypatch.setattr(client.constants, "HF_HUB_OFFLINE", True)
    assert load() is None
    assert "HF_HUB_OFFLINE" in caplog.messages[-1] and hugging_face.paths == []


@pytest.fixture
def colab_secret(monkeypatch):
    """Stands in for the client's question to Colab, and records each time that it is asked."""
    asked = []
    monkeypatch.setattr(client.utils._auth, "_get_token_from_google_colab", lambda: asked.append(1) or "open")
    return asked


@pytest.mark.parametrize("name", [GPT2, MINE])
@pytest.mark.parametrize("only_main", [False, True])
def test_a_public_model_never_waits_for_colabs_secret(hugging_face, colab_secret, name, only_main):
    hugging_face.serves_only_main = only_main
    hugging_face.script = [Reply(429)]
    assert contents(load(name)) == FILES
    assert colab_secret == []


def test_colabs_secret_opens_a_private_model(hugging_face, colab_secret):
    hugging_face.token = "open"
    assert contents(load(MINE)) == FILES
    assert colab_secret == [1]


def test_a_private_model_needs_the_right_token(hugging_face, monkeypatch):
    hugging_face.token = "open"
    with pytest.raises(DataFault, match="status 401.*HF_TOKEN"):
        load(MINE)
    monkeypatch.setenv("HF_TOKEN", "expired")
    with pytest.raises(DataFault, match="status 401.*HF_TOKEN"):
        load(MINE)
    monkeypatch.setenv("HF_TOKEN", "open")
    assert contents(load(MINE)) == FILES


def test_no_token_is_sent_where_the_user_has_forbidden_it(hugging_face, monkeypatch):
    hugging_face.token = "open"
    monkeypatch.setenv("HF_TOKEN", "open")
    monkeypatch.setattr(client.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    with pytest.raises(DataFault, match="status 401"):
        load(MINE)


def test_it_follows_a_renamed_model_to_its_storage_and_keeps_the_token_from_that(
    hugging_face, monkeypatch, caplog
):
    monkeypatch.setenv("HF_TOKEN", "open")
    with serving() as storage:
        storage.files = {"/blob": CONTENT}
        renamed = Reply(307, {"Location": "/new/name/resolve/main/model.safetensors"})
        about = {"X-Repo-Commit": PINNED, "X-Linked-Size": "7000000", "Location": f"{storage.address}/blob"}
        hugging_face.script = [Reply(401), renamed, Reply(302, about), renamed, Reply(302, about)]
        assert contents(load(MINE)) == FILES
    assert "downloading 7 MB" in caplog.messages[0]
    assert {headers["Authorization"] for headers in hugging_face.request_headers[1:]} == {"Bearer open"}
    assert [headers["Authorization"] for headers in storage.request_headers] == [None]


def test_the_fetch_command_gets_a_model_ahead_of_class(hugging_face, nslab):
    del hugging_face.commits[PINNED]["config.json"]
    status, printed = nslab("data", "fetch", GPT2)
    assert status == 2 and "status 404" in printed
    hugging_face.publish(PINNED, FILES)
    assert "downloading 549 MB" in nslab("data", "fetch", GPT2)[1]
    _, listed = nslab("data", "list")
    assert "549 MB  cached" in listed and "91 MB  not cached" in listed
    hugging_face.paths.clear()
    assert load().name == PINNED and hugging_face.paths == []
