"""Batched questioning of a model, against one text at a time; the tiny stand-ins; and the drawing of a passage."""

from xml.etree import ElementTree

import pytest
import torch

from nslab import data, models, training, viz
from nslab.errors import InputError
from nslab.models.pretrained import prefix_tree

WORDS = "[PAD] [UNK] [CLS] [SEP] [MASK] a b c d".split()
LONG = "a b c d " * 5


def pretrained(kind):
    """A random model of one of the library's classes, whose tokens are the `WORDS`."""
    transformers, tokenizers = pytest.importorskip("transformers"), pytest.importorskip("tokenizers")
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
    filler, texts = models.MaskFiller(bert), [LONG + "[MASK]", "a [MASK]", f"[MASK] {LONG} b"]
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
def test_sharing_beginnings_changes_no_score(kind, limit, monkeypatch):
    monkeypatch.setattr(prefix_tree, "PACK", limit)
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


def trained(build, source, steps):
    batches = training.Batches(build().examples(source), 16)
    return training.fit(build, batches, type(build()).loss, training.Settings(steps=steps, lr=3e-2)).model


def test_the_tiny_reader_learns_the_spans_that_it_is_given():
    questions = [pair.original for pair in data.sample_town_history(6)]
    reader = trained(lambda: models.TinyReader(questions), questions, 25)
    read = reader.read([(q.text, q.passage) for q in questions])
    assert [(s.text(s.start.argmax(), s.end.argmax()),) for s in read] == [q.answers for q in questions]


def test_the_tiny_filler_reads_both_sides_of_the_gap():
    items = [
        data.Cloze(*item)
        for item in [("a [MASK] b", (), "x"), ("a [MASK] c d", (), "y"), ("[MASK] b", (), "z")]
    ]
    filler = trained(lambda: models.TinyFiller(items), items, 25)
    assert [filler.word(row.argmax()) for row in filler.fill([item.text for item in items])] == [
        "x",
        "y",
        "z",
    ]


def test_the_tiny_scorer_learns_each_piece_s_probability():
    texts = ["a b c", "a b c", "a b c", "a d e f"]
    scorer = trained(lambda: models.TinyScorer(texts), texts, 50)
    p = scorer.score([("a", " b", " c"), ("a", " d e", " f")]).exp()
    torch.testing.assert_close(p, torch.tensor([[0.75, 1], [0.25, 1]]), atol=0.08, rtol=0)


def test_badly_shaped_questions_are_refused():
    reader, filler = models.TinyReader([]), models.TinyFiller([data.Cloze("[MASK]", (), "a")])
    for call, argument, cause in [
        (reader.read, ("Who?", "Ada."), "pairs"),
        (reader.read, [("Who?", " ")], "no empty text"),
        (filler.fill, "a [MASK]", "a list of texts"),
        (filler.fill, ["[MASK] [MASK]"], "exactly once"),
        (filler.word_id, "zebra", "never seen"),
        (models.TinyScorer(["a"]).score, [("a", "b"), ("a", "b", "c")], "the same 2 or more pieces"),
        (models.TinyScorer(["a"]).score, [("", "b")], "the first not empty"),
    ]:
        with pytest.raises(InputError, match=cause):
            call(argument)


def test_a_passage_wraps_shades_its_words_and_keeps_them_text():
    drawing = viz.draw_passage("one <b>&two three", [((5, 6), 1.0)], added=(12, 17), width=90)
    root = ElementTree.fromstring(drawing.svg)
    one, two, three = root.findall(".//{*}text")
    assert [one.text, two.text, three.text] == ["one", "<b>&two", "three"]
    assert float(three.get("y")) > float(one.get("y")) and two.get("fill") != one.get("fill")
    assert [box.get("fill") for box in root.findall(".//{*}rect")[1:]] == [viz.BLUE, viz.ORANGE]
