"""Normalizing, binarizing and scoring trees."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.structures import (
    MAX_DEPTH,
    BracketRules,
    Tree,
    binarize,
    bracket_score,
    normalization,
    normalize,
    restore_tags,
    split_tags,
    unbinarize,
)

read = Tree.from_string
labels = st.sampled_from(["S", "NP-SBJ", "", "TOP", "-NONE-", "@X", "A|B", "A+B", "A^", "%7C", "%"])
trees = st.recursive(
    st.builds(Tree, labels, st.lists(st.just("w"), max_size=1)),
    lambda inner: st.builds(Tree, labels, st.lists(inner | st.just("v"), min_size=1, max_size=5)),
    max_leaves=14,
)
CAT = read("(S (NP (DT the) (JJ old) (JJ grey) (NN cat)) (VP (VBZ wants) (S (VP (TO to) (VB go)))))")


@given(trees, st.sampled_from(["left", "right"]), st.integers(0, 2), st.booleans(), st.booleans())
def test_binarizing_is_undone_whatever_the_labels(tree, direction, siblings, parent, collapse):
    binary = binarize(tree, direction=direction, siblings=siblings, parent=parent, collapse=collapse)
    assert binary.leaves() == tree.leaves()
    assert all(len(node.children) <= 2 for node in binary.subtrees())
    assert unbinarize(binary) == tree


def test_binarized_labels():
    def phrases(**options):
        return " ".join(node.label for node in binarize(CAT, **options).subtrees() if not node.is_tag())

    assert phrases() == "S NP @NP @NP VP S+VP"
    assert phrases(siblings=1, parent=True) == "S NP^S @NP^S|DT @NP^S|JJ VP^S S+VP^VP"
    assert phrases(siblings=2, direction="left", collapse=False) == "S NP @NP|NN @NP|NN|JJ VP S VP"
    assert binarize(CAT, direction="left").children[0].children[1] == read("(NN cat)")
    assert unbinarize(read("(@S|X (A a) (@NP (B b) (C c)))")) == read("(S (A a) (B b) (C c))")
    with pytest.raises(InputError, match="direction"):
        binarize(CAT, direction="up")


@given(trees)
def test_tags_and_normalizing_are_undone(tree):
    assert restore_tags(*split_tags(tree)) == tree
    tree = Tree("", [tree, Tree("X", ["kept"])])
    record = normalization(tree)
    assert record.undo() == tree
    assert all(node.children and node.label != "-NONE-" for node in record.tree.subtrees())


def test_what_normalizing_removes():
    tree = read(
        "( (TITLE (S (NP-SBJ=2 (-LRB- -LRB-) (A-B x)) (VP (V is) (SBAR (-NONE- 0) (S (-NONE- *T*-1)))))) )"
    )
    plain = read("(S (NP (-LRB- -LRB-) (A-B x)) (VP (V is)))")
    assert normalize(tree, unwrap=["TITLE"]) == plain and normalize(tree) == Tree("TITLE", [plain])
    assert normalize(read("( (S (X a)) (. .))")) == read("(TOP (S (X a)) (. .))")
    assert split_tags(plain) == (read("(S (NP -LRB- x) (VP is))"), ["-LRB-", "A-B", "V"])
    with pytest.raises(InputError, match="no words"):
        normalize(read("(S (-NONE- *))"))
    with pytest.raises(InputError, match="3 words, but there are 1 tags"):
        restore_tags(plain, ["X"])


def test_the_deepest_tree_needs_no_recursion():
    tree = read("(X-1 (T a) " * (MAX_DEPTH - 1) + ")" * (MAX_DEPTH - 1))
    assert unbinarize(binarize(tree)) == normalization(tree).undo() == restore_tags(*split_tags(tree)) == tree
    assert bracket_score(tree, normalize(tree)).matched == MAX_DEPTH - 1


@st.composite
def bracketings(draw, start=0, end=7):
    """A tree over the words from start to end, and its brackets."""
    if end - start == 1 and draw(st.integers(0, 2)):
        return Tree("T", [str(start)]), []
    cuts = sorted(draw(st.sets(st.integers(start + 1, end - 1), min_size=1))) if end - start > 1 else []
    parts = [draw(bracketings(*span)) for span in zip([start, *cuts], [*cuts, end])] if cuts else []
    parts = parts or [(Tree("T", [str(start)]), [])]
    label = draw(st.sampled_from("AB"))
    return Tree(label, [tree for tree, _ in parts]), [
        (start, end, label),
        *(b for _, bs in parts for b in bs),
    ]


@given(bracketings(), bracketings())
def test_counts_agree_with_a_comparison_of_every_pair(gold, guess):
    score = bracket_score(gold[0], guess[0])
    crossing = sum(any(a < i < b < j or i < a < j < b for a, b, _ in gold[1]) for i, j, _ in guess[1])
    assert (score.gold, score.predicted, score.crossing) == (len(gold[1]), len(guess[1]), crossing)
    assert score.matched == (Counter(gold[1]) & Counter(guess[1])).total()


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
    assert bracket_score([CAT] * 4, [CAT, CAT, None, read("(())")]).recall == 50
    other = read("(S (DT a) (NN dog))")
    with pytest.raises(InputError, match="sentence 2: the gold tree has 'the' where"):
        bracket_score([CAT, CAT], [CAT, other])
    assert "2 skipped" in repr(bracket_score([CAT] * 3, [CAT, None, other], skip=True))
    with pytest.raises(InputError, match="1 gold trees but 0"):
        bracket_score([CAT], [])
    bare, _ = split_tags(CAT)
    with pytest.raises(InputError, match="has no tag"):
        bracket_score(bare, bare)
    assert bracket_score(bare, bare, BracketRules(tagged=False)).matched == 5


def test_evalbs_sample_result_is_reproduced_line_by_line(mirror):
    folder = mirror / "nikitakit/self-attentive-parser/EVALB/sample"
    gold, guesses = (  # one line has several trees, and two have none
        [read(f"(TOP {line})") for line in (folder / name).read_text().splitlines()]
        for name in ("sample.gld", "sample.tst")
    )
    rules = BracketRules(
        deleted=["TOP", "-NONE-", ",", ":", "``", "''"], same_labels={"TT": "T"}, same_words={"This": "this"}
    )
    result = (folder / "sample.rsl").read_text()
    for truth, guess, row in zip(gold, guesses, map(str.split, result.splitlines()[3:27]), strict=True):
        score = bracket_score(truth, guess, rules, skip=True)
        assert score.skipped == (row[2] != "0")
        assert [score.matched, score.gold, score.predicted, score.crossing] == list(map(int, row[5:9]))
    score = bracket_score(gold, guesses, rules, skip=True)
    summary = {
        name.strip(): float(value)
        for name, _, value in (line.partition("=") for line in result.split("--")[2].strip().splitlines())
    }
    ours = {
        "Number of Valid sentence": score.sentences,
        "Bracketing Recall": score.recall,
        "Bracketing Precision": score.precision,
        "Complete match": score.exact_match,
        "Average crossing": score.crossing / score.sentences,
        "Tagging accuracy": score.tagging_accuracy,
    }
    assert {name: round(value, 2) for name, value in ours.items()} == {name: summary[name] for name in ours}
