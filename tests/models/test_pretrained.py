"""The loader of pretrained Transformers. tests/data/downloads tests the fetching."""

import logging
import sys

import pytest
import torch

from nslab.data import hub
from nslab.data.cache import DataUnavailable
from nslab.data.downloads.failures import DataFault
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


@pytest.mark.slow
def test_a_folder_loads_frozen_in_float32_and_leaves_no_trace(folder, capfd, caplog):
    caplog.set_level(logging.INFO, "nslab")
    capfd.readouterr()
    before = torch.get_rng_state()
    loaded = load_pretrained(folder, "causal", "real")
    assert {(p.dtype, p.requires_grad) for p in loaded.model.parameters()} == {(torch.float32, False)}
    assert not loaded.model.training and loaded.tokenizer("b").input_ids == [1]
    assert torch.equal(before, torch.get_rng_state()) and capfd.readouterr().err == ""
    assert caplog.messages[-1] == "mine: a real model (from a folder)."


@pytest.mark.slow
def test_a_head_that_was_never_trained_is_refused(folder):
    with pytest.raises(DataUnavailable, match="not a reader model"):
        load_pretrained(folder, "reader", "real")


@pytest.mark.slow
def test_damaged_weights_are_an_error_and_bring_no_stand_in(folder):
    (folder / "model.safetensors").write_text("<html>")
    with pytest.raises(DataFault, match='cannot load .*mine as a causal model.*DATA="builtin"'):
        load_pretrained(folder, "causal", "auto")


@pytest.mark.slow
def test_loading_never_looks_for_a_token(folder, monkeypatch):
    """On Colab, that would wait for the browser."""
    searches = []
    monkeypatch.setattr("huggingface_hub.utils._auth._get_token_from_environment", lambda: searches.append(1))
    load_pretrained(folder, "causal", "real")
    assert searches == []


def test_builtin_never_asks_the_hub(monkeypatch):
    monkeypatch.setattr(hub, "fetch_model", lambda *_: pytest.fail("it went to the hub"))
    assert load_pretrained("openai-community/gpt2", "causal", "builtin") is None


def test_without_the_package_auto_falls_back_and_real_fails(monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert load_pretrained("openai-community/gpt2", "causal", otherwise="we do without") is None
    assert "we do without (an optional package" in caplog.messages[-1]
    assert caplog.records[-1].origin == "builtin"
    with pytest.raises(DataUnavailable, match="pip install transformers"):
        load_pretrained("openai-community/gpt2", "causal", "real")


@pytest.mark.slow
def test_bad_arguments_are_named(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(InputError, match="the head must be one of"):
        load_pretrained("openai-community/gpt2", "chat")
    with pytest.raises(DataFault, match="neither a folder nor a name"):
        load_pretrained(tmp_path / "no such model", "causal", "auto")
