"""The loader against a hub of our own, in a fresh process, since the hub's client reads its settings on import."""

import hashlib
import json
import os
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from safetensors.numpy import save

from nslab.data.cache import DataUnavailable
from nslab.data.word_vectors import MODEL, SIZE, load_word_vectors
from nslab.errors import InputError

PIECES = ["[UNK]", "[PAD]", "treat", "##s", "film"]
READER = """
import json, logging, sys
from nslab.data import cache, word_vectors
cache.PATIENCE = float(sys.argv[1])
logging.getLogger("nslab").addHandler(logging.StreamHandler(sys.stdout))
logging.getLogger("nslab").setLevel(logging.INFO)
vectors = word_vectors.load_word_vectors()
heavy = sorted({"torch", "transformers"} & set(sys.modules))
print(json.dumps([vectors.origin, vectors(["Film", "treats", "zzz", ""])[:, 0].tolist(), heavy]))
"""


@pytest.fixture
def hub():
    """Serves a model of five word pieces, whose row i is all i."""
    pytest.importorskip("huggingface_hub")
    tokenizers = pytest.importorskip("tokenizers")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece({p: i for i, p in enumerate(PIECES)}))
    tokenizer.enable_padding(length=8, pad_id=1)
    table = np.arange(len(PIECES), dtype=np.float32).repeat(SIZE).reshape(-1, SIZE)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.asked.append(self.path)
            body = server.files.get(self.path.rpartition("/")[2], b"")
            self.send_response(200 if body else 403)
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("X-HF-Warning", "Please set a token.")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        server.files = {
            "tokenizer.json": tokenizer.to_str().encode(),
            "model.safetensors": save({"embeddings.word_embeddings.weight": table}),
        }
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def python(port, home, *arguments, **settings):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGG"))}
    environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home), "no_proxy": "127.0.0.1"}
    return subprocess.run(
        [sys.executable, *arguments], env=environment | settings, capture_output=True, text=True
    )


def read(port, home, patience=30, **settings):
    """The notices, and then the origin, the vectors' first entries and the heavy modules that were loaded."""
    done = python(port, home, "-c", READER, str(patience), **settings)
    assert (done.returncode, done.stderr) == (0, "")
    *notices, result = done.stdout.splitlines()
    return notices, *json.loads(result)


def test_it_announces_one_download_and_averages_word_pieces(hub, tmp_path):
    notices, *result = read(hub.server_port, tmp_path)
    assert result == ["real", [4, 2.5, 0, 0], []]
    assert "91 MB" in notices[0] and "real data" in notices[1]
    hub.asked.clear()
    assert read(hub.server_port, tmp_path) == (notices[1:], *result)
    assert not hub.asked


@pytest.mark.parametrize(
    ("files", "settings", "cause"),
    [
        pytest.param({"model.safetensors": b""}, {}, "status 403", id="refused"),
        pytest.param({"model.safetensors": b"<html>"}, {}, "damaged", id="damaged"),
        pytest.param({}, {"HF_HUB_OFFLINE": "1"}, "HF_HUB_OFFLINE", id="offline mode"),
    ],
)
def test_it_falls_back_and_names_the_cause(hub, tmp_path, files, settings, cause):
    hub.files |= files
    notices, origin, *_ = read(hub.server_port, tmp_path, **settings)
    assert origin == "builtin" and "random vectors" in notices[-1] and cause in notices[-1]


def test_the_fetch_command_gets_a_model_ahead_of_class(hub, tmp_path):
    def data(*arguments):
        return python(hub.server_port, tmp_path, "-m", "nslab", "data", *arguments)

    refused = data("fetch", MODEL)  # the hub has no config.json yet
    assert refused.returncode == 2 and "status 403" in refused.stderr
    hub.files |= {"config.json": b"{}", "tokenizer_config.json": b"{ }"}
    assert "downloading 91 MB" in data("fetch", MODEL).stdout
    listed = data("list").stdout
    assert "91 MB  cached" in listed and "549 MB  not cached" in listed
    hub.asked.clear()
    assert read(hub.server_port, tmp_path)[1] == "real" and not hub.asked


def test_it_names_a_cache_that_cannot_be_written(hub, tmp_path):
    (tmp_path / "file").touch()
    notices, origin, *_ = read(hub.server_port, tmp_path / "file")
    assert origin == "builtin" and "HF_HOME" in notices[-1]


@pytest.mark.parametrize("listens", [False, True], ids=["closed", "silent"])
def test_it_gives_up_on_a_hub_that_does_not_answer(tmp_path, listens):
    pytest.importorskip("huggingface_hub")
    pytest.importorskip("tokenizers")
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listens:
            ours.listen()
        (notice,), origin, *_ = read(ours.getsockname()[1], tmp_path, patience=0.5)
    assert origin == "builtin" and "check the network" in notice


@pytest.mark.parametrize("package", ["huggingface_hub", "tokenizers"])
def test_without_a_package_auto_falls_back_and_real_fails(monkeypatch, caplog, package):
    monkeypatch.setitem(sys.modules, package, None)
    assert load_word_vectors("auto").origin == "builtin"
    assert (caplog.records[-1].dataset, caplog.records[-1].origin) == ("minilm", "builtin")
    with pytest.raises(DataUnavailable, match="pip install"):
        load_word_vectors("real")


def test_a_builtin_vector_depends_on_its_word_alone(monkeypatch):
    monkeypatch.setattr("nslab.data.word_vectors._pretrained", lambda: pytest.fail("it went to the hub"))
    vectors = load_word_vectors("builtin")
    rows = vectors(["film", "treat", "\ud800"])
    assert (rows.shape, rows.dtype, vectors([]).shape) == ((3, SIZE), np.float32, (0, SIZE))
    assert (rows[1] == load_word_vectors("builtin")(["Treat"])).all() and (rows[0] != rows[1]).all()


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="DATA must be one of"):
        load_word_vectors("online")
    with pytest.raises(TypeError, match="split"):
        load_word_vectors("builtin")("a film")
    with pytest.raises(InputError, match="must be a string"):
        load_word_vectors("builtin")([3])


def test_the_real_model_puts_similar_words_together():
    try:
        vectors = load_word_vectors("real")
    except DataUnavailable as error:
        pytest.skip(str(error))
    rows = vectors(["film", "terrible", "cat", "movie", "awful", "cats"])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert (rows[:3] @ rows[3:].T).argmax(1).tolist() == [0, 1, 2]
