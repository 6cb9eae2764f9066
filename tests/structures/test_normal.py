"""Normalizing treebank trees, and the way back."""

import pytest
from hypothesis import given

from nslab.errors import InputError
from nslab.structures import (
    Tree,
    normalization,
    normalize,
    restore_tags,
    split_tags,
)
from tests.support.random_trees import treebank_trees

read = Tree.from_string


@given(treebank_trees)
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
    assert normalize(tree, unwrap=["TITLE"]) == plain
    assert normalize(tree) == Tree("TITLE", [plain])
    assert normalize(read("( (S (X a)) (. .))")) == read("(TOP (S (X a)) (. .))")
    assert split_tags(plain) == (read("(S (NP -LRB- x) (VP is))"), ["-LRB-", "A-B", "V"])
    with pytest.raises(InputError, match="no words"):
        normalize(read("(S (-NONE- *))"))
    with pytest.raises(InputError, match="3 words, but there are 1 tags"):
        restore_tags(plain, ["X"])
