"""Attachment scores."""

import pytest

from nslab.errors import InputError
from nslab.structures import DependencyTree, attachment_score
from tests.support.transition_examples import CONTROL


def test_attachment_scores_count_words_over_the_whole_corpus():
    guess = DependencyTree(CONTROL.words, [2, 0, 4, 2, 4], "nsubj:pass root amod iobj punct".split())
    flat = DependencyTree(["w"] * 5, [0, 1, 1, 1, 1], ["dep"] * 5)
    score = attachment_score([CONTROL, flat], [guess, flat])
    assert (score.uas, score.las) == (90, 70)
    score = attachment_score(CONTROL, guess, punctuation=False, subtypes=False)
    assert (score.uas, score.las) == (100, 75)
    with pytest.raises(InputError, match="1 gold trees but 0"):
        attachment_score([CONTROL], [])
    with pytest.raises(InputError, match="sentence 1: word 1 is 'He'"):
        attachment_score([CONTROL], [DependencyTree(["w"], [0], ["dep"])])
