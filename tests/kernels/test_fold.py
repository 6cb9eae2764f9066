"""The folds against plain recursion."""

import random
from collections import namedtuple

import pytest
import torch
from hypothesis import given

from nslab.errors import InputError
from nslab.kernels import Forest, fold_binary, fold_down, fold_up
from nslab.structures import Tree
from tests.support.folds import assert_same_with_gradients, forests, ordered_sum, slow_ordered_sum

Pair = namedtuple("Pair", "vector matrix")


@given(forests())
def test_fold_up_equals_recursion(parents):
    torch.manual_seed(0)
    forest = Forest(parents)
    x = torch.randn(len(parents), 3, dtype=torch.float64, requires_grad=True)
    before = x.detach().clone()
    calls = []

    def up(node):
        below = [up(child) for child, parent in enumerate(parents) if parent == node]
        return slow_ordered_sum(below, x[node]) if below else x[node]

    def compose(children, own):
        calls.append(len(own))
        return ordered_sum(children, own)

    with torch.device("meta"):
        states = fold_up(forest, x[forest.leaves], compose, x)
    assert_same_with_gradients(states, torch.stack([up(node) for node in range(len(parents))]), x)
    assert len(calls) == forest.heights.max()
    assert torch.equal(x, before)


@given(forests())
def test_fold_down_equals_recursion(parents):
    torch.manual_seed(0)
    forest = Forest(parents)
    x = torch.randn(len(parents), 3, dtype=torch.float64, requires_grad=True)

    def down(node):
        parent = parents[node]
        if parent < 0:
            return x[node]
        rank = parents[:node].count(parent)
        return torch.tanh(down(parent) * x[node] + rank)

    def expand(parent_states, inputs):
        vectors, ranks = inputs
        return torch.tanh(parent_states * vectors + ranks)

    inputs = (x, torch.from_numpy(forest.ranks)[:, None])
    with torch.device("meta"):
        states = fold_down(forest, x[forest.roots], expand, inputs)
    assert_same_with_gradients(states, torch.stack([down(node) for node in range(len(parents))]), x)


def random_binary(size, generator):
    if size == 1:
        return Tree("X", [str(generator.randrange(5))])
    cut = generator.randrange(1, size)
    return Tree("X", [random_binary(cut, generator), random_binary(size - cut, generator)])


def test_a_binary_fold_of_named_tuples_equals_recursion():
    torch.manual_seed(0)
    forest = Forest.from_trees(random_binary(size, random.Random(size)) for size in [9, 1, 2, 14])
    table = Pair(torch.randn(5, 2, 1, requires_grad=True), torch.randn(5, 2, 2, requires_grad=True))

    def compose(left, right):
        vector = torch.tanh(left.matrix @ right.vector - left.vector)
        matrix = torch.tanh(left.matrix @ right.matrix)
        return Pair(vector, matrix)

    def up(node):
        if node.height == 1:
            word = int(node.children[0])
            return Pair(table.vector[word], table.matrix[word])
        return compose(*map(up, node.children))

    words = [int(forest.nodes[leaf].children[0]) for leaf in forest.leaves]
    states = fold_binary(forest, Pair(table.vector[words], table.matrix[words]), compose)
    assert_same_with_gradients(states.vector, torch.stack([up(node).vector for node in forest.nodes]), table)


def test_gradcheck():
    forest = Forest([-1, 0, 0, 2, 2, 2, -1])

    def up_then_down(x):
        inner = fold_up(forest, x[forest.leaves], ordered_sum, x)
        return fold_down(forest, inner[forest.roots], torch.mul, inner)

    torch.manual_seed(0)
    x = torch.randn(7, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(up_then_down, [x])


@pytest.mark.slow
def test_a_tree_5000_deep():
    forest = Forest.from_trees([Tree.from_string("(X w " * 5000 + "w" + ")" * 5000)])
    ones = torch.ones(5001, 1, requires_grad=True)
    sizes = fold_binary(forest, ones, torch.add)
    sums = fold_down(forest, sizes[forest.roots], lambda above: above + 1)
    sums[-1].backward()
    assert sizes[0].item() == 5001
    assert sums[-1].item() == 10_001
    assert torch.equal(ones.grad, ones)


def test_an_empty_forest_has_no_states():
    assert fold_up(Forest([]), torch.zeros(0, 2), ordered_sum).shape == (0, 2)


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: fold_binary(Forest([-1, 0]), torch.zeros(1, 2), torch.add), "node 0 has 1"),
        (
            lambda: fold_binary(Forest([-1, 0, 0]), torch.zeros(3, 4), torch.add),
            r"\[2, 4\].* leaf; got \[3, 4\]",
        ),
        (
            lambda: fold_up(Forest([-1, 0, 0]), torch.zeros(2, 4), lambda c: c.states),
            r"\[1, 4\].*got \[2, 4\]",
        ),
        (lambda: fold_up(Forest([-1, 0]), torch.zeros(1, 4), lambda c: None), "got NoneType"),
        (
            lambda: fold_down(Forest([-1, 0]), torch.zeros(1, 4), torch.add, torch.zeros(1, 4)),
            r"inputs .*\[2, 4\]",
        ),
    ],
)
def test_bad_arguments_state_what_is_expected(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
