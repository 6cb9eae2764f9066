import random
from collections import namedtuple

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close

from nslab.errors import InputError
from nslab.kernels import Children, Forest, fold_binary, fold_down, fold_up
from nslab.structures import Tree

Pair = namedtuple("Pair", "vector matrix")


@st.composite
def forests(draw):
    """Any shape, with the nodes in any order."""
    size = draw(st.integers(1, 14))
    names, parents = draw(st.permutations(range(size))), [-1] * size
    for made, name in enumerate(names):
        above = draw(st.integers(-1, made - 1))
        parents[name] = names[above] if above >= 0 else -1
    return parents


def assert_same_with_gradients(obtained, expected, inputs):
    assert_close(obtained, expected)
    weights = torch.randn_like(expected)
    assert_close(
        *(torch.autograd.grad(x, inputs, weights, materialize_grads=True) for x in (obtained, expected))
    )


def ordered_sum(children, x):
    """A composition that notices the order of the children, and the parent's input."""
    places = torch.tensor([place + 1 for count in children.counts for place in range(count)], device=x.device)
    return torch.tanh(children.sum(children.states * (places[:, None] + children.spread(x))))


@given(forests())
def test_fold_up_equals_recursion(parents):
    torch.manual_seed(0)
    forest, x = Forest(parents), torch.randn(len(parents), 3, dtype=torch.float64, requires_grad=True)
    before, calls = x.detach().clone(), []

    def up(node):
        below = [up(child) for child, parent in enumerate(parents) if parent == node]
        return torch.tanh(sum(h * (k + 1 + x[node]) for k, h in enumerate(below))) if below else x[node]

    def compose(children, own):
        calls.append(len(own))
        return ordered_sum(children, own)

    with torch.device("meta"):
        states = fold_up(forest, x[forest.leaves], compose, x)
    assert_same_with_gradients(states, torch.stack([up(node) for node in range(len(parents))]), x)
    assert len(calls) == forest.heights.max() and torch.equal(x, before)


@given(forests())
def test_fold_down_equals_recursion(parents):
    torch.manual_seed(0)
    forest, x = Forest(parents), torch.randn(len(parents), 3, dtype=torch.float64, requires_grad=True)

    def down(node):
        rank = parents[:node].count(parents[node])
        return x[node] if parents[node] < 0 else torch.tanh(down(parents[node]) * x[node] + rank)

    inputs = x, torch.from_numpy(forest.ranks)[:, None]
    with torch.device("meta"):
        states = fold_down(forest, x[forest.roots], lambda h, own: torch.tanh(h * own[0] + own[1]), inputs)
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
        return Pair(
            torch.tanh(left.matrix @ right.vector - left.vector), torch.tanh(left.matrix @ right.matrix)
        )

    def up(node):
        if node.height == 1:
            return Pair(*(column[int(node.children[0])] for column in table))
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
    assert torch.autograd.gradcheck(
        up_then_down, [torch.randn(7, 2, dtype=torch.float64, requires_grad=True)]
    )


def test_a_tree_5000_deep():
    forest = Forest.from_trees([Tree.from_string("(X w " * 5000 + "w" + ")" * 5000)])
    ones = torch.ones(5001, 1, requires_grad=True)
    sizes = fold_binary(forest, ones, torch.add)
    sums = fold_down(forest, sizes[forest.roots], lambda above: above + 1)
    sums[-1].backward()
    assert (sizes[0].item(), sums[-1].item()) == (5001, 10_001) and torch.equal(ones.grad, ones)


def test_how_nodes_are_numbered():
    forest = Forest.from_trees(map(Tree.from_string, ["(S (NP the cat) (VP (V purrs)))", "(N x)"]))
    assert [getattr(node, "label", node) for node in forest.nodes] == "S NP the cat VP V N".split()
    assert (forest.parents.tolist(), forest.leaves.tolist()) == ([-1, 0, 1, 1, 0, 4, -1], [2, 3, 5, 6])
    assert Forest.from_heads([[2, 0, 2], [0, 1]]).parents.tolist() == [1, -1, 1, -1, 3]
    assert fold_up(Forest([]), torch.zeros(0, 2), ordered_sum).shape == (0, 2)


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.integers(0, 2))
def test_reading_both_ways_equals_torch_s_lstm_on_one_parent_at_a_time(counts, keep):
    torch.manual_seed(0)
    x = torch.randn(sum(counts), 3, requires_grad=True)
    children, readers = Children(x, np.array(counts)), nn.ModuleList([nn.LSTM(3, 2), nn.LSTM(3, 2)])
    expected = [
        torch.cat([readers[0](own)[0][-1], readers[1](torch.cat([own[:keep], own[keep:].flip(0)]))[0][-1]])
        for own in x.split(counts)
    ]
    with torch.device("meta"):
        obtained = children.read_both_ways(x, *readers, keep=keep)
    assert_same_with_gradients(obtained, torch.stack(expected), [x, *readers.parameters()])
    with pytest.raises(InputError, match=r"nn.LSTM\(3, 2\), of one layer"):
        children.read_both_ways(x, readers[0], nn.LSTM(3, 2, num_layers=2))


@pytest.mark.parametrize(
    "call, cause",
    [
        (lambda: Forest([1, 2, 1]), "cycle through node [12]"),
        (lambda: Forest([0]), "cycle"),
        (lambda: Forest([-1, 2]), "from -1 to 1"),
        (lambda: Forest.from_heads([[0], [3, 0]]), "sentence 1 must be from 0 to 2"),
        (lambda: Forest.from_trees(["(N x)"]), "list of Tree"),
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
