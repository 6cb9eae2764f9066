"""What RNN grammars and their decoders make of bad or empty input."""

import pytest

from nslab import models
from nslab.errors import InputError
from nslab.structures import Tree
from nslab.transitions import Action
from tests.support.rnng import TREES, VOCABULARY, Mean, both_models

BAD = {
    "unknown-label": (lambda p, q: p.log_prob([Tree.from_string("(X (NN a))")]), "label 'NN'.*split_tags"),
    "too-deep": (lambda p, q: q.log_prob([Tree.from_string("(X (X (X (X a))))")]), "max_open is 3"),
    "no-trees": (lambda p, q: p.log_prob([]), "no trees"),
    "one-tree": (lambda p, q: p.log_prob(TREES[0]), "in a list"),
    "one-sentence": (lambda p, q: models.word_beam_search(p, ["a", "b"]), "in a list"),
    "no-words": (lambda p, q: models.word_beam_search(p, [[]]), "at least one word"),
    "no-words-for-q": (lambda p, q: models.greedy_parse(q, [[]]), "at least one word"),
    "no-beam": (lambda p, q: models.word_beam_search(p, [["a"]], beam=0), "beam must be"),
    "frozen": (lambda p, q: models.sample_parses(q, [["a"]], 1, temperature=0), "temperature"),
    "q-for-p": (lambda p, q: models.sample_sentences(q, 1), "needs a GenerativeRNNG"),
    "p-for-q": (lambda p, q: models.greedy_parse(p, [["a"]]), "needs a DiscriminativeRNNG"),
    "a-class": (lambda p, q: models.GenerativeRNNG(VOCABULARY, ["X"], Mean), "not its class"),
    "no-labels": (lambda p, q: models.GenerativeRNNG(VOCABULARY, [], None), "phrase label"),
    "other-size": (
        lambda p, q: models.GenerativeRNNG(VOCABULARY, ["Y"], p.composition).log_prob(TREES[1:2]),
        "128",
    ),
    "illegal": (lambda p, q: models.Hypotheses.start(p, [[]]).step([Action("REDUCE")]), "not legal"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_refused_with_its_cause(case):
    call, cause = BAD[case]
    with pytest.raises((InputError, TypeError), match=cause):
        call(*both_models())


def test_no_sentences_have_no_parses():
    p, q = both_models()
    assert models.word_beam_search(p, []) == []
    assert models.greedy_parse(q, []) == []
    assert models.sample_parses(q, [], 3) == []
