"""How a forest numbers its nodes, and what it refuses."""

import pytest

from nslab.errors import InputError
from nslab.kernels import Forest
from nslab.structures import Tree


def test_how_nodes_are_numbered():
    forest = Forest.from_trees(map(Tree.from_string, ["(S (NP the cat) (VP (V purrs)))", "(N x)"]))
    assert [getattr(node, "label", node) for node in forest.nodes] == "S NP the cat VP V N".split()
    assert forest.parents.tolist() == [-1, 0, 1, 1, 0, 4, -1]
    assert forest.leaves.tolist() == [2, 3, 5, 6]
    assert Forest.from_heads([[2, 0, 2], [0, 1]]).parents.tolist() == [1, -1, 1, -1, 3]


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: Forest([1, 2, 1]), "cycle through node [12]"),
        (lambda: Forest([0]), "cycle"),
        (lambda: Forest([-1, 2]), "from -1 to 1"),
        (lambda: Forest.from_heads([[0], [3, 0]]), "sentence 1 must be from 0 to 2"),
        (lambda: Forest.from_trees(["(N x)"]), "list of Tree"),
    ],
)
def test_bad_arguments_state_what_is_expected(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
