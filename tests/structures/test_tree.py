import copy
import pickle

import nltk
import pytest
from hypothesis import given

from nslab.structures import MAX_DEPTH, Tree
from tests.support.random_trees import trees


@given(trees)
def test_agrees_with_nltk(tree):
    twin = nltk.Tree.fromstring(str(tree))
    assert Tree.from_string(twin.pformat(margin=20)) == tree
    assert tree.leaves() == twin.leaves()
    assert tree.height == twin.height() - 1
    assert [node.label for node in tree.subtrees()] == [node.label() for node in twin.subtrees()]
    for bottom_up, order in [(False, "preorder"), (True, "postorder")]:
        expected = [(p, twin[p].label()) for p in twin.treepositions(order) if not isinstance(twin[p], str)]
        assert [(address, node.label) for address, node in tree.walk(bottom_up=bottom_up)] == expected


@given(trees, trees)
def test_equality_is_by_content(one, other):
    assert (one == other) == (str(one) == str(other))
    assert len({one, pickle.loads(pickle.dumps(one)), eval(repr(one))}) == 1


def test_reads_what_treebanks_write():
    tree = Tree.from_string("\ufeff( (S\r\n\t(CD 8\u00a01\\/2) (-NONE- *T*-1) (X)) )  \n")
    assert tree.label == ""
    assert tree.leaves() == ["8\u00a01\\/2", "*T*-1"]
    assert Tree.from_string(str(tree)) == tree


@pytest.mark.parametrize("text", ["()", "(())", "( ( ) )"])
def test_a_parsers_mark_of_failure_is_a_tree_with_no_words(text):
    tree = Tree.from_string(text)
    assert tree.leaves() == []
    assert Tree.from_string(str(tree)) == tree


def test_brackets_and_spaces_in_words_do_not_change_the_shape():
    assert Tree.from_string(str(Tree("X", [":)", "New York"]))).leaves() == [":-RRB-", "New\u00a0York"]


@pytest.mark.parametrize(
    "text, cause",
    [
        (" ", "empty"),
        ("(S\n (NP a)\n (VP b", r"line 3, column 2: this '\(' is never closed"),
        ("(S a))", "column 6: .* after the end"),
        ("(S a) (S b)", "after the end"),
        ("cat", "begins with"),
        ("(() (N a))", r"column 2: '\(\)' is empty"),
    ],
)
def test_broken_text_names_the_place_and_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        Tree.from_string(text)


@pytest.mark.parametrize("label, children", [("N", "cat"), ("N", [3]), (None, []), ("N", Tree("X"))])
def test_wrong_types_are_refused(label, children):
    with pytest.raises(TypeError):
        Tree(label, children)


@pytest.mark.slow
def test_the_deepest_tree_works_and_one_more_level_is_refused():
    text = "(X " * MAX_DEPTH + "w" + ")" * MAX_DEPTH
    tree = Tree.from_string(text)
    assert (str(tree), tree.leaves(), tree.height) == (text, ["w"], MAX_DEPTH)
    assert copy.deepcopy(tree) == tree
    assert tree._repr_svg_() is None
    with pytest.raises(ValueError, match="limit"):
        Tree("X", [tree])
    with pytest.raises(ValueError, match="limit"):
        Tree.from_string("(" * (MAX_DEPTH + 1))
