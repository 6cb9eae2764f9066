"""Reading each parent's children with two LSTMs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from nslab.errors import InputError
from nslab.kernels import Children
from tests.support.folds import assert_same_with_gradients


@pytest.mark.slow
@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.integers(0, 2))
def test_reading_both_ways_equals_torch_s_lstm_on_one_parent_at_a_time(counts, keep):
    torch.manual_seed(0)
    x = torch.randn(sum(counts), 3, requires_grad=True)
    children = Children(x, np.array(counts))
    rightward = nn.LSTM(3, 2)
    leftward = nn.LSTM(3, 2)
    expected = []
    for siblings in x.split(counts):
        mirrored = torch.cat([siblings[:keep], siblings[keep:].flip(0)])
        rightward_outputs, _ = rightward(siblings)
        leftward_outputs, _ = leftward(mirrored)
        expected.append(torch.cat([rightward_outputs[-1], leftward_outputs[-1]]))
    with torch.device("meta"):
        obtained = children.read_both_ways(x, rightward, leftward, keep=keep)
    inputs = [x, *rightward.parameters(), *leftward.parameters()]
    assert_same_with_gradients(obtained, torch.stack(expected), inputs)
    with pytest.raises(InputError, match=r"nn.LSTM\(3, 2\), of one layer"):
        children.read_both_ways(x, rightward, nn.LSTM(3, 2, num_layers=2))
