"""Bracket scores, against a slow count and against EVALB's own sample."""

from collections import Counter
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.structures import (
    BracketRules,
    Tree,
    bracket_score,
    split_tags,
)
from tests.support.transition_examples import TAGGED_CAT

read = Tree.from_string


@st.composite
def bracketings(draw, start=0, end=7):
    """A tree over the words from start to end, and its brackets."""
    if end - start == 1 and draw(st.integers(0, 2)):
        return Tree("T", [str(start)]), []
    if end - start == 1:
        children = [Tree("T", [str(start)])]
        inner_brackets = []
    else:
        cuts = sorted(draw(st.sets(st.integers(start + 1, end - 1), min_size=1)))
        children = []
        inner_brackets = []
        for span in pairwise([start, *cuts, end]):
            child, brackets = draw(bracketings(*span))
            children.append(child)
            inner_brackets += brackets
    label = draw(st.sampled_from("AB"))
    return Tree(label, children), [(start, end, label), *inner_brackets]


@pytest.mark.slow
@given(bracketings(), bracketings())
def test_counts_agree_with_a_comparison_of_every_pair(gold, guess):
    gold_tree, gold_brackets = gold
    guessed_tree, guessed_brackets = guess
    crossing = 0
    for i, j, _ in guessed_brackets:
        if any(a < i < b < j or i < a < j < b for a, b, _ in gold_brackets):
            crossing += 1
    score = bracket_score(gold_tree, guessed_tree)
    assert (score.gold, score.predicted, score.crossing) == (
        len(gold_brackets),
        len(guessed_brackets),
        crossing,
    )
    assert score.matched == (Counter(gold_brackets) & Counter(guessed_brackets)).total()


def test_the_collins_rules():
    gold = read("(TOP (S (NP-SBJ (NP (N I))) (VP (V gave) (PRT (R up)) (NP (-NONE- *))) (. .)))")
    guess = read("(S (NP (N I)) (VP (V gave) (ADVP (X up)) (. .)))")
    score = bracket_score([gold], [guess])
    assert (score.precision, score.recall, round(score.f1, 2), score.exact_match) == (100, 80, 88.89, 0)
    assert (score.words, score.right_tags) == (3, 2)
    assert bracket_score(Tree("", [guess]), guess).recall == 80  # only TOP is a free outer bracket
    relabelled = read("(A (B (N I)) (C (V gave) (D (X up))))")
    assert bracket_score(guess, relabelled).f1 == 0
    assert bracket_score(guess, relabelled, BracketRules(labelled=False)).f1 == 100


def test_failed_and_mismatched_parses_do_not_raise_the_score_unnoticed():
    assert bracket_score([TAGGED_CAT] * 4, [TAGGED_CAT, TAGGED_CAT, None, read("(())")]).recall == 50
    other = read("(S (DT a) (NN dog))")
    with pytest.raises(InputError, match="sentence 2: the gold tree has 'the' where"):
        bracket_score([TAGGED_CAT, TAGGED_CAT], [TAGGED_CAT, other])
    assert "2 skipped" in repr(bracket_score([TAGGED_CAT] * 3, [TAGGED_CAT, None, other], skip=True))
    with pytest.raises(InputError, match="1 gold trees but 0"):
        bracket_score([TAGGED_CAT], [])
    bare, _ = split_tags(TAGGED_CAT)
    with pytest.raises(InputError, match="has no tag"):
        bracket_score(bare, bare)
    assert bracket_score(bare, bare, BracketRules(tagged=False)).matched == 5


def read_lines(path):
    """A tree for each line. In EVALB's sample one line has several trees, and two have none."""
    return [read(f"(TOP {line})") for line in path.read_text().splitlines()]


def test_evalbs_sample_result_is_reproduced_line_by_line(mirror):
    folder = mirror / "nikitakit/self-attentive-parser/EVALB/sample"
    gold = read_lines(folder / "sample.gld")
    guesses = read_lines(folder / "sample.tst")
    rules = BracketRules(
        deleted=["TOP", "-NONE-", ",", ":", "``", "''"], same_labels={"TT": "T"}, same_words={"This": "this"}
    )
    result = (folder / "sample.rsl").read_text()
    for truth, guess, row in zip(gold, guesses, map(str.split, result.splitlines()[3:27]), strict=True):
        score = bracket_score(truth, guess, rules, skip=True)
        assert score.skipped == (row[2] != "0")
        assert [score.matched, score.gold, score.predicted, score.crossing] == list(map(int, row[5:9]))
    score = bracket_score(gold, guesses, rules, skip=True)
    summary = {}
    for line in result.split("--")[2].strip().splitlines():
        name, _, value = line.partition("=")
        summary[name.strip()] = float(value)
    ours = {
        "Number of Valid sentence": score.sentences,
        "Bracketing Recall": score.recall,
        "Bracketing Precision": score.precision,
        "Complete match": score.exact_match,
        "Average crossing": score.crossing / score.sentences,
        "Tagging accuracy": score.tagging_accuracy,
    }
    assert {name: round(value, 2) for name, value in ours.items()} == {name: summary[name] for name in ours}
