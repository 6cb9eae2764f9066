"""Multi30k, and the language that stands in for its German."""

from collections import Counter

import pytest

from nslab import data


@pytest.mark.slow
def test_multi30k(mirror):
    corpus = data.load_multi30k("real")
    assert (corpus.origin, len(corpus.train), len(corpus.dev), len(corpus.test)) == (
        "real",
        29000,
        1014,
        1000,
    )


@pytest.mark.slow
def test_the_invented_language_translates_word_for_word_in_another_order():
    corpus = data.load_multi30k("builtin")
    assert corpus.origin == "builtin" and not set(corpus.train) & set(corpus.test)
    source, target = (Counter(" ".join(side).split()) for side in zip(*corpus.train))
    assert sorted(source.values()) == sorted(target.values())
    assert len({s.split()[-2] for s, t in corpus.train if t.endswith("today .")}) > 1


def test_tokenize():
    assert data.tokenize("A man's T-shirt, gru\u0308n.") == ("a", "man's", "t-shirt", ",", "grün", ".")
