"""What the tests of tree folds and of stack RNNs share."""

import torch
from hypothesis import strategies as st
from torch.testing import assert_close


@st.composite
def forests(draw):
    """Any shape, with the nodes in any order."""
    size = draw(st.integers(1, 14))
    names = draw(st.permutations(range(size)))
    parents = [-1] * size
    for made, name in enumerate(names):
        above = draw(st.integers(-1, made - 1))
        parents[name] = names[above] if above >= 0 else -1
    return parents


def assert_same_with_gradients(obtained, expected, inputs):
    assert_close(obtained, expected)
    weights = torch.randn_like(expected)
    obtained_gradients = torch.autograd.grad(obtained, inputs, weights, materialize_grads=True)
    expected_gradients = torch.autograd.grad(expected, inputs, weights, materialize_grads=True)
    assert_close(obtained_gradients, expected_gradients)


def ordered_sum(children, x):
    """A composition that notices the order of the children, and the parent's input."""
    places = []
    for count in children.counts:
        places += range(1, count + 1)
    weights = torch.tensor(places, device=x.device)[:, None] + children.spread(x)
    return torch.tanh(children.sum(children.states * weights))


def slow_ordered_sum(children, x):
    """`ordered_sum` for one parent, from a list of its children's states."""
    return torch.tanh(sum(child * (place + x) for place, child in enumerate(children, 1)))
