"""The bidirectional layer against torch's."""

import pytest
import torch
from torch import nn

from nslab import models


@pytest.mark.parametrize("cell", [nn.LSTM, nn.GRU])
def test_bidirectional_agrees_with_torch_on_each_row_alone(cell):
    torch.manual_seed(0)
    layer = models.Bidirectional(cell, 3, 8)
    twin = cell(3, 4, bidirectional=True)
    leftward = {f"{name}_reverse": weight for name, weight in layer.leftward.state_dict().items()}
    twin.load_state_dict(layer.rightward.state_dict() | leftward)
    inputs = torch.randn(3, 5, 3)
    lengths = torch.tensor([5, 1, 3])
    states, summary = layer(inputs, torch.arange(5) < lengths[:, None])
    for row, length in enumerate(lengths):
        expected, _ = twin(inputs[row, :length])
        torch.testing.assert_close(states[row, :length], expected)
        torch.testing.assert_close(summary[row], torch.cat([expected[-1, :4], expected[0, 4:]]))
