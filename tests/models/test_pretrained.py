"""The loader of pretrained Transformers. tests/test_word_vectors.py tests the fetching, against a hub of our own."""

import logging
import sys

import pytest
import torch

from nslab.data import hub
from nslab.data.cache import DataUnavailable
from nslab.errors import InputError
from nslab.models import load_pretrained


@pytest.fixture
def folder(tmp_path):
    """A saved causal model with three tokens, in half precision."""
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    pieces = tokenizers.Tokenizer(tokenizers.models.WordLevel({"a": 0, "b": 1, "?": 2}, unk_token="?"))
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces).save_pretrained(tmp_path / "mine")
    config = transformers.GPT2Config(
        vocab_size=3, n_embd=4, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0
    )
    transformers.GPT2LMHeadModel(config).half().save_pretrained(tmp_path / "mine")
    return tmp_path / "mine"


def test_a_folder_loads_frozen_in_float32_and_leaves_no_trace(folder, capfd, caplog):
    caplog.set_level(logging.INFO, "nslab")
    capfd.readouterr()
    before = torch.get_rng_state()
    loaded = load_pretrained(folder, "causal", "real")
    assert {(p.dtype, p.requires_grad) for p in loaded.model.parameters()} == {(torch.float32, False)}
    assert not loaded.model.training and loaded.tokenizer("b").input_ids == [1]
    assert torch.equal(before, torch.get_rng_state()) and capfd.readouterr().err == ""
    assert caplog.messages[-1] == "mine: a real model (from a folder)."


def test_a_head_that_was_never_trained_is_refused(folder):
    with pytest.raises(DataUnavailable, match="not a reader model"):
        load_pretrained(folder, "reader", "real")


def test_damaged_weights_are_named(folder, caplog):
    (folder / "model.safetensors").write_text("<html>")
    assert load_pretrained(folder, "causal", otherwise="we do without") is None
    assert "we do without (cannot load" in caplog.messages[-1] and caplog.records[-1].origin == "builtin"


def test_builtin_never_asks_the_hub(monkeypatch):
    monkeypatch.setattr(hub, "fetch_model", lambda *_: pytest.fail("it went to the hub"))
    assert load_pretrained("openai-community/gpt2", "causal", "builtin") is None


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(DataUnavailable, match="pip install transformers"):
        load_pretrained("openai-community/gpt2", "causal", "real")


def test_bad_arguments_are_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(InputError, match="the head must be one of"):
        load_pretrained("openai-community/gpt2", "chat")
    with pytest.raises(DataUnavailable, match="neither a folder nor a name"):
        load_pretrained(tmp_path / "no such model", "causal", "real")
