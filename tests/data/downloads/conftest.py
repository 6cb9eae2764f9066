"""A GitHub and a Hugging Face hub of our own, and a clock that records each wait without waiting."""

import hashlib
from dataclasses import replace

import pytest

from nslab import data
from nslab.data import cache, hub
from nslab.data.downloads import retries
from tests.support.toy_downloads import TOY, TOY_FILES, Hub
from tests.support.web import serving


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    """The whole seconds of each wait."""
    seconds = []
    monkeypatch.setattr(retries, "sleep", lambda wait: seconds.append(int(wait)))
    return seconds


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def github(monkeypatch, offline):
    """Serves the data set "toy"."""
    with serving() as server:
        server.files = {f"/o/r/c0/{path}": content for path, content in TOY_FILES.items()}
        monkeypatch.setattr(cache, "UPSTREAM", server.address)
        monkeypatch.setitem(data.DATASETS, "toy", TOY)
        yield server


@pytest.fixture
def hugging_face(monkeypatch, tmp_path):
    """An empty hub, an empty cache for it, and no token."""
    constants = pytest.importorskip("huggingface_hub.constants")
    with serving(Hub) as server:
        settings = {
            "HUGGINGFACE_CO_URL_TEMPLATE": server.address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_TOKEN_PATH": str(tmp_path / "token"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": False,
        }
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        for name in ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_OIDC_RESOURCE"):
            monkeypatch.delenv(name, raising=False)
        # Some versions of the client copy the template on import. With one of those, stop here.
        address = pytest.importorskip("huggingface_hub").hf_hub_url("owner/model", "config.json")
        assert address.startswith(server.address), "the client would ask the real hub"
        yield server


@pytest.fixture
def pin(monkeypatch):
    """Pin one of the course's models to a commit that has these files."""

    def pin(name, commit, files):
        model = hub.MODELS[name]
        pins = []
        for file in model.files:
            sha256 = hashlib.sha256(files[file.path]).hexdigest()
            pins.append(replace(file, commit=commit, sha256=sha256))
        monkeypatch.setitem(hub.MODELS, name, replace(model, files=tuple(pins)))

    return pin
