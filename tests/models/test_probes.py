"""Batched questioning of a model, against one text at a time."""

import pytest
import torch

from nslab import models
from nslab.errors import InputError
from nslab.models.pretrained import prefix_tree

pytestmark = pytest.mark.slow  # importing transformers takes seconds

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] a b c d".split()
LONG = "a b c d " * 5


def pretrained(kind):
    """A random model of one of the library's classes, whose tokens are the `WORDS`."""
    transformers = pytest.importorskip("transformers")
    tokenizers = pytest.importorskip("tokenizers")
    pieces = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: n for n, w in enumerate(WORDS)}, "[UNK]"))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    pieces.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    special = {"pad_token": "[PAD]", "unk_token": "[UNK]", "mask_token": "[MASK]"}
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=pieces, **special)
    build = getattr(transformers, kind)
    sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 8}
    config = build.config_class(vocab_size=9, max_position_embeddings=40, initializer_range=0.5, **sizes)
    torch.manual_seed(0)
    return models.Pretrained("tiny", build(config).eval().requires_grad_(False), tokenizer)


def test_reading_in_batches_gives_each_passage_its_own_scores():
    bert = pretrained("BertForQuestionAnswering")
    asked = [("a", LONG + "d"), ("b c", "d  a"), ("c", LONG)]
    for (question, passage), scores in zip(asked, models.SpanReader(bert).read(asked), strict=True):
        alone = bert.model(**bert.tokenizer(question, passage, return_tensors="pt"))
        inside = slice(len(question.split()) + 2, -1)
        torch.testing.assert_close(scores.start, alone.start_logits[0, inside], atol=1e-4, rtol=0)
        torch.testing.assert_close(scores.end, alone.end_logits[0, inside], atol=1e-4, rtol=0)
        assert scores.text(0, len(scores.places) - 1) == passage.strip()


def test_filling_in_batches_matches_the_whole_head():
    bert = pretrained("BertForMaskedLM")
    filler = models.MaskFiller(bert)
    texts = [LONG + "[MASK]", "a [MASK]", f"[MASK] {LONG} b"]
    for text, logits in zip(texts, filler.fill(texts), strict=True):
        alone = bert.model(**bert.tokenizer(text, return_tensors="pt")).logits
        torch.testing.assert_close(logits, alone[0, text.split().index("[MASK]") + 1], atol=1e-4, rtol=0)
    assert filler.word(filler.word_id("c")) == "c"
    for word in ["a b", "zebra"]:
        with pytest.raises(InputError, match="not one token"):
            filler.word_id(word)
    with pytest.raises(InputError, match="42 tokens, and tiny takes at most 40"):
        filler.fill(["a " * 39 + "[MASK]"])


@pytest.mark.parametrize("kind", ["GPT2LMHeadModel", "GPTNeoXForCausalLM"])
@pytest.mark.parametrize("limit", [4, 256])
def test_sharing_prefixes_changes_no_score(kind, limit, monkeypatch):
    monkeypatch.setattr(prefix_tree, "PACK_TOKENS", limit)
    gpt = pretrained(kind)
    texts = [
        ("a b", " c", " d a"),
        ("b", " c d", " a"),
        ("a", " b c", " a a"),
        ("a b", "", " c"),
        ("d", "", ""),
    ]
    texts += texts[:1]
    for text, scores in zip(texts, models.PieceScorer(gpt).score(texts), strict=True):
        ids = torch.tensor([WORDS.index(word) for word in "".join(text).split()])
        each = gpt.model(ids[None]).logits[0].log_softmax(-1)[range(len(ids) - 1), ids[1:]]
        first, *later = (len(piece.split()) for piece in text)
        expected = torch.stack([part.sum() for part in each[first - 1 :].split(later)])
        torch.testing.assert_close(scores, expected, atol=1e-4, rtol=0)
