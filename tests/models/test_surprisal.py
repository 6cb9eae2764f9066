"""Surprisals with shared prefixes, against one plain call of the model for each text."""

import math
import random

import pytest
import torch

from nslab.errors import InputError
from nslab.models import Pretrained, load_pretrained, token_surprisals
from nslab.models.pretrained import prefix_tree
from tests.support.real_data import require_model

pytestmark = pytest.mark.slow  # importing transformers takes seconds


def tiny(kind):
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({"a": 0, "b": 1, "c": 2, "<s>": 3}, unk_token="c")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, bos_token="<s>")
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.AutoConfig.for_model(
        kind,
        vocab_size=4,
        max_position_embeddings=32,
        initializer_range=0.5,
        bos_token_id=3,
        eos_token_id=3,
        **sizes,
    )
    torch.manual_seed(0)
    return Pretrained(kind, transformers.AutoModelForCausalLM.from_config(config).eval(), tokenizer)


def assert_as_one_by_one(pretrained, texts):
    for text, reading in zip(texts, token_surprisals(pretrained, texts), strict=True):
        ids = [
            pretrained.tokenizer.bos_token_id,
            *pretrained.tokenizer.encode(text, add_special_tokens=False),
        ]
        log_p = pretrained.model(torch.tensor([ids])).logits[0].log_softmax(-1)
        expected = [-log_p[place, token].item() / math.log(2) for place, token in enumerate(ids[1:])]
        assert [bits for _, bits in reading] == pytest.approx(expected, abs=0.01)
        assert "".join(piece for piece, _ in reading) == text


@pytest.mark.parametrize("kind", [*prefix_tree.SHARING_ARCHITECTURES, "llama"])
def test_sharing_changes_nothing(kind, monkeypatch):
    monkeypatch.setattr(prefix_tree, "PACK_TOKENS", 12)
    rng = random.Random(0)
    texts = [" ".join(rng.choices("abc", k=rng.randrange(6))) for _ in range(30)]
    assert_as_one_by_one(tiny(kind), [*texts, "", "a b " * 8])


def test_a_shared_prefix_is_read_once():
    pretrained = tiny("gpt2")
    widths = []
    pretrained.model.get_input_embeddings().register_forward_hook(
        lambda model, inputs, output: widths.append(output.shape[1])
    )
    token_surprisals(pretrained, ["a b c a", "a b a a", "a b c b"])
    assert widths == [5]  # the start, a, b, and the two third words


def test_bad_input_is_refused():
    pretrained = tiny("gpt2")
    assert token_surprisals(pretrained, []) == []
    with pytest.raises(InputError, match="not one string"):
        token_surprisals(pretrained, "a b")
    with pytest.raises(InputError, match="at most 32 tokens; one text has 33"):
        token_surprisals(pretrained, ["a " * 33])
    with pytest.raises(InputError, match="must be a causal model"):
        token_surprisals(Pretrained("headless", pretrained.model.transformer, pretrained.tokenizer), ["a"])


def test_the_smallest_real_model():
    pytest.importorskip("transformers")
    require_model("EleutherAI/pythia-14m")
    pythia = load_pretrained("EleutherAI/pythia-14m", "causal", "real")
    assert_as_one_by_one(pythia, ["The cats are here.", "The cats is here.", "The  café 🦞 ", "No."])
