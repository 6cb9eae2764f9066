"""MiniLM's word vectors, from a hub of our own and from the real model."""

import logging
import os
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save

from nslab.data.cache import DataUnavailable
from nslab.data.downloads.failures import DataFault
from nslab.data.word_vectors import MODEL, SIZE, load_word_vectors
from nslab.errors import InputError
from tests.support.real_data import require_model
from tests.support.web import HANG_UP

PIECES = ["[UNK]", "[PAD]", "treat", "##s", "film"]
COMMIT = "a" * 40


@pytest.fixture
def tiny_minilm(hugging_face, pin):
    """The hub, with a model of five word pieces whose row i is all i."""
    tokenizers = pytest.importorskip("tokenizers")
    ids = {piece: number for number, piece in enumerate(PIECES)}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordPiece(ids))
    tokenizer.enable_padding(length=8, pad_id=1)
    table = np.arange(len(PIECES), dtype=np.float32).repeat(SIZE).reshape(-1, SIZE)
    files = {
        "model.safetensors": save({"embeddings.word_embeddings.weight": table}),
        "tokenizer.json": tokenizer.to_str().encode(),
    }
    hugging_face.publish(COMMIT, files)
    pin(MODEL, COMMIT, files | {"config.json": b"", "tokenizer_config.json": b""})
    return hugging_face


def test_it_announces_one_download_and_averages_word_pieces(tiny_minilm, caplog, capfd):
    caplog.set_level(logging.INFO, "nslab")
    words = ["Film", "treats", "zzz", ""]
    vectors = load_word_vectors()
    assert (vectors.origin, vectors(words)[:, 0].tolist()) == ("real", [4, 2.5, 0, 0])
    announcement, credit = caplog.messages
    assert "91 MB" in announcement and "real data" in credit
    tiny_minilm.paths.clear()
    caplog.clear()
    assert (load_word_vectors()(words) == vectors(words)).all()
    assert caplog.messages == [credit] and tiny_minilm.paths == []
    assert capfd.readouterr().err == ""


@pytest.mark.slow
def test_a_new_process_follows_the_hubs_settings_and_loads_nothing_heavy(tiny_minilm, tmp_path):
    script = """
import logging, sys
from nslab.data.word_vectors import load_word_vectors
logging.getLogger("nslab").addHandler(logging.StreamHandler(sys.stdout))
print(load_word_vectors().origin, {"torch", "transformers"} & set(sys.modules))
"""
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGG"))}
    environment |= {"HF_ENDPOINT": tiny_minilm.address, "HF_HOME": str(tmp_path / "home")}

    def printed(**settings):
        command = [sys.executable, "-c", script]
        done = subprocess.run(command, env=environment | settings, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.splitlines()

    notice, result = printed(HF_HUB_OFFLINE="1")
    assert "random vectors" in notice and "HF_HUB_OFFLINE" in notice and result == "builtin set()"
    notice, result = printed()  # there the model has its true pin, which our hub does not serve
    assert f"this is revision {COMMIT}" in notice and result == "real set()"
    assert list((tmp_path / "home" / "hub").glob("*MiniLM*"))


def test_it_falls_back_when_the_hub_is_out_of_reach(tiny_minilm, caplog):
    tiny_minilm.usual = HANG_UP
    assert load_word_vectors().origin == "builtin"
    assert "random vectors" in caplog.messages[-1] and "check the network" in caplog.messages[-1]


def test_a_damaged_copy_is_an_error(tiny_minilm, tmp_path):
    load_word_vectors()
    (weights,) = tmp_path.rglob("model.safetensors")
    weights.write_text("<html>")
    with pytest.raises(DataFault, match=f'damaged; delete .*{COMMIT}.*DATA="builtin"'):
        load_word_vectors()


@pytest.mark.parametrize("package", ["huggingface_hub", "tokenizers"])
def test_without_a_package_auto_falls_back_and_real_fails(monkeypatch, caplog, package):
    monkeypatch.setitem(sys.modules, package, None)
    assert load_word_vectors("auto").origin == "builtin"
    assert (caplog.records[-1].dataset, caplog.records[-1].origin) == ("minilm", "builtin")
    with pytest.raises(DataUnavailable, match="pip install"):
        load_word_vectors("real")


def test_a_builtin_vector_depends_on_its_word_alone(monkeypatch):
    monkeypatch.setattr("nslab.data.word_vectors._load_pretrained", lambda: pytest.fail("it went to the hub"))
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


@pytest.mark.slow
def test_the_real_model_puts_similar_words_together():
    pytest.importorskip("tokenizers")
    require_model(MODEL)
    vectors = load_word_vectors("real")
    rows = vectors(["film", "terrible", "cat", "movie", "awful", "cats"])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    assert (rows[:3] @ rows[3:].T).argmax(1).tolist() == [0, 1, 2]
