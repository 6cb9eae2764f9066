"""Binarizing, and taking tags off and putting them back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.structures import (
    MAX_DEPTH,
    Tree,
    binarize,
    bracket_score,
    normalization,
    normalize,
    restore_tags,
    split_tags,
    unbinarize,
)
from tests.support.random_trees import treebank_trees
from tests.support.transition_examples import TAGGED_CAT

read = Tree.from_string


@given(treebank_trees, st.sampled_from(["left", "right"]), st.integers(0, 2), st.booleans(), st.booleans())
def test_binarizing_is_undone_whatever_the_labels(tree, direction, siblings, parent, collapse):
    binary = binarize(tree, direction=direction, siblings=siblings, parent=parent, collapse=collapse)
    assert binary.leaves() == tree.leaves()
    assert all(len(node.children) <= 2 for node in binary.subtrees())
    assert unbinarize(binary) == tree


def test_binarized_labels():
    def phrases(**options):
        return " ".join(
            node.label for node in binarize(TAGGED_CAT, **options).subtrees() if not node.is_tag()
        )

    assert phrases() == "S NP @NP @NP VP S+VP"
    assert phrases(siblings=1, parent=True) == "S NP^S @NP^S|DT @NP^S|JJ VP^S S+VP^VP"
    assert phrases(siblings=2, direction="left", collapse=False) == "S NP @NP|NN @NP|NN|JJ VP S VP"
    assert binarize(TAGGED_CAT, direction="left").children[0].children[1] == read("(NN cat)")
    assert unbinarize(read("(@S|X (A a) (@NP (B b) (C c)))")) == read("(S (A a) (B b) (C c))")
    with pytest.raises(InputError, match="direction"):
        binarize(TAGGED_CAT, direction="up")


@pytest.mark.slow
def test_the_deepest_tree_needs_no_recursion():
    tree = read("(X-1 (T a) " * (MAX_DEPTH - 1) + ")" * (MAX_DEPTH - 1))
    assert unbinarize(binarize(tree)) == normalization(tree).undo() == restore_tags(*split_tags(tree)) == tree
    assert bracket_score(tree, normalize(tree)).matched == MAX_DEPTH - 1
