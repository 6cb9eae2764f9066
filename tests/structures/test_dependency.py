"""Dependency trees, against a list of every tree."""

import pickle
from itertools import combinations, product

import pytest

from nslab.errors import InputError
from nslab.structures import Arc, DependencyTree
from tests.support.transition_examples import CONTROL


def from_heads(heads):
    return DependencyTree(["w"] * len(heads), heads, ["dep"] * len(heads))


def every_tree(length):
    for heads in product(range(length + 1), repeat=length):
        try:
            yield from_heads(heads)
        except InputError:
            continue


def test_exactly_the_trees_are_accepted():
    assert [len(list(every_tree(n))) for n in range(1, 6)] == [n ** (n - 1) for n in range(1, 6)]


def test_crossing_arcs_match_a_test_of_every_pair():
    projective = 0
    for tree in every_tree(5):
        spans = sorted((*sorted(arc[:2]), arc) for arc in tree.arcs())
        expected = {(x, y) for (a, b, x), (c, d, y) in combinations(spans, 2) if a < c < b < d}
        assert sorted(tree.crossing_arcs()) == sorted(expected)
        assert tree.is_projective() == (not expected)
        projective += not expected
    assert projective == 143  # C(3n - 2, n - 1) / n


@pytest.mark.parametrize(
    ("heads", "message"),
    [
        ([], "at least one word"),
        ([0, 3], "word 2 .* has the head 3"),
        ([-1, 0], "has the head -1"),
        ([0, 2], "its own head"),
        ([0, 0], "both have the head 0"),
        ([2, 1], "no word has the head 0"),
        ([0, 3, 2], "cycle.*word 2"),
    ],
)
def test_heads_that_are_no_tree_are_refused(heads, message):
    with pytest.raises(InputError, match=message):
        from_heads(heads)


def test_bad_columns_are_refused():
    with pytest.raises(InputError, match="1 words but 2 tags"):
        DependencyTree(["a"], [0], ["root"], tags=["X", "X"])
    with pytest.raises(TypeError, match="in a list"):
        DependencyTree("a", [0], ["root"])
    with pytest.raises(TypeError, match="whole numbers"):
        DependencyTree(["a"], ["0"], ["root"])
    with pytest.raises(TypeError, match="mapping"):
        DependencyTree(["a"], [0], ["root"], features=["Number=Sing"])


def test_a_tree_is_a_value():
    tagged = DependencyTree(
        CONTROL.words, CONTROL.heads, CONTROL.labels, tags=["X"] * 5, features=[{"A": "b"}] * 5
    )
    assert tagged == CONTROL == eval(repr(CONTROL))
    assert hash(tagged) == hash(CONTROL)
    assert pickle.loads(pickle.dumps(tagged)).features[0] == {"A": "b"}
    assert (CONTROL.root, CONTROL.dependents(2), CONTROL.arcs()[0]) == (2, [1, 4, 5], Arc(2, 1, "nsubj"))
    with pytest.raises(AttributeError):
        tagged.heads = ()
    with pytest.raises(TypeError):
        tagged.features[0]["A"] = "c"


def test_a_long_chain_needs_no_recursion():
    chain = from_heads([*range(2, 20_001), 0])
    assert chain.is_projective()
    assert chain._repr_svg_() is None
