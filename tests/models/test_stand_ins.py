"""The tiny networks that stand in for pretrained models."""

import pytest
import torch

from nslab import data, models, training
from nslab.errors import InputError


def trained(build, source, steps):
    batches = training.Batches(build().examples(source), 16)
    return training.fit(build, batches, type(build()).loss, training.Settings(steps=steps, lr=3e-2)).model


@pytest.mark.slow
def test_the_tiny_reader_learns_the_spans_that_it_is_given():
    questions = [pair.original for pair in data.sample_town_history(6)]
    reader = trained(lambda: models.TinyReader(questions), questions, 25)
    read = reader.read([(q.text, q.passage) for q in questions])
    assert [(s.text(s.start.argmax(), s.end.argmax()),) for s in read] == [q.answers for q in questions]


@pytest.mark.slow
def test_the_tiny_filler_reads_both_sides_of_the_gap():
    answers = {"a [MASK] b": "x", "a [MASK] c d": "y", "[MASK] b": "z"}
    items = [data.Cloze(text, (), answer) for text, answer in answers.items()]
    filler = trained(lambda: models.TinyFiller(items), items, 25)
    guesses = [filler.word(logits.argmax()) for logits in filler.fill(list(answers))]
    assert guesses == ["x", "y", "z"]


@pytest.mark.slow
def test_the_tiny_scorer_learns_each_piece_s_probability():
    texts = ["a b c", "a b c", "a b c", "a d e f"]
    scorer = trained(lambda: models.TinyScorer(texts), texts, 50)
    p = scorer.score([("a", " b", " c"), ("a", " d e", " f")]).exp()
    torch.testing.assert_close(p, torch.tensor([[0.75, 1], [0.25, 1]]), atol=0.08, rtol=0)


def test_badly_shaped_questions_are_refused():
    reader = models.TinyReader([])
    filler = models.TinyFiller([data.Cloze("[MASK]", (), "a")])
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
