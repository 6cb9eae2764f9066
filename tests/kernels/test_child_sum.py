"""The child-sum Tree-LSTM against its equations, one node at a time."""

import pytest
import torch
from hypothesis import given
from torch import nn
from torch.testing import assert_close

from nslab.errors import InputError
from nslab.kernels import Forest, child_sum_lstm
from tests.support.folds import assert_same_with_gradients, forests


def random_layers(d=2, hidden=3):
    torch.manual_seed(0)
    W_iou = nn.Linear(d, 3 * hidden)
    U_iou = nn.Linear(hidden, 3 * hidden, bias=False)
    W_f = nn.Linear(d, hidden)
    U_f = nn.Linear(hidden, hidden, bias=False)
    return nn.ModuleList([W_iou, U_iou, W_f, U_f]).double()


def by_recursion(node, parents, x, W_iou, U_iou, W_f, U_f):
    below = [child for child, parent in enumerate(parents) if parent == node]
    children = [by_recursion(child, parents, x, W_iou, U_iou, W_f, U_f) for child in below]
    i, o, u = (W_iou(x[node]) + sum(U_iou(h) for h, _ in children)).chunk(3)
    c = i.sigmoid() * u.tanh() + sum((W_f(x[node]) + U_f(h)).sigmoid() * c for h, c in children)
    return torch.stack([o.sigmoid() * c.tanh(), c])


@given(forests())
def test_states_and_gradients_equal_recursion(parents):
    layers = random_layers()
    x = torch.randn(len(parents), 2, dtype=torch.float64, requires_grad=True)
    expected = torch.stack([by_recursion(node, parents, x, *layers) for node in range(len(parents))])
    with torch.device("meta"):
        obtained = torch.stack(child_sum_lstm(Forest(parents), x, *layers), 1)
    assert_same_with_gradients(obtained, expected, [x, *layers.parameters()])


@pytest.mark.parametrize("output", [0, 1])
def test_gradcheck_of_either_output_alone(output):
    layers = random_layers()
    forest = Forest([-1, 0, 0, 2, 2, 2, -1])
    x = torch.randn(7, 2, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: child_sum_lstm(forest, x, *layers)[output], [x])


def test_it_reads_no_value_on_the_host():
    layers = random_layers().float().to("meta")  # which has no values to read
    x = torch.empty(3, 2, device="meta", requires_grad=True)
    h, _ = child_sum_lstm(Forest([-1, 0, 0]), x, *layers)
    h.sum().backward()
    assert x.grad.shape == x.shape


def test_it_keeps_to_its_weights_type_under_autocast():
    layers = random_layers().float()
    x = torch.randn(3, 2)
    forest = Forest([-1, 0, 0])
    with torch.autocast("cpu"):
        obtained = child_sum_lstm(forest, x.bfloat16(), *layers)
    assert_close(obtained, child_sum_lstm(forest, x.bfloat16().float(), *layers))


def test_an_empty_forest_has_no_states():
    h, c = child_sum_lstm(Forest([]), torch.zeros(0, 2).double(), *random_layers())
    assert h.shape == c.shape == (0, 3)


@pytest.mark.parametrize(
    "place, wrong, cause",
    [
        (0, torch.zeros(3, 2), r"\[2, d\]; got \[3, 2\]"),
        (0, torch.zeros(2, 2).long(), "floats"),
        (1, torch.zeros(9, 2), "nn.Linear"),
        (2, nn.Linear(3, 6, bias=False), r"\(3, 9\).*got.*\(3, 6\)"),
        (4, nn.Linear(3, 3), "bias=False"),
    ],
)
def test_bad_arguments_state_what_is_expected(place, wrong, cause):
    arguments = [torch.zeros(2, 2), *random_layers()]
    arguments[place] = wrong
    with pytest.raises(InputError, match=cause):
        child_sum_lstm(Forest([-1, 0]), *arguments)
