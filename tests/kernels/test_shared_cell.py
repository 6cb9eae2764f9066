"""A step that shares its products, against the cell itself."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.testing import assert_close

from nslab.kernels.stack.shared_cell import step_shared


class Halved(nn.LSTMCell):
    def forward(self, item, state):
        return super().forward(item / 2, state)


@pytest.mark.parametrize("make", [nn.LSTMCell, Halved, lambda *sizes: nn.LSTMCell(*sizes, bias=False)])
@torch.no_grad()
def test_it_equals_the_cell_on_each_pair(make):
    torch.manual_seed(0)
    cell = make(3, 2)
    items = torch.randn(3, 3) * torch.tensor([[1e-3], [1], [1e3]])
    h, c = torch.randn(2, 5, 2)
    item_rows = np.array([2, 0, 0, 1, 2])
    state_rows = np.array([4, 4, 1, 1, 3])
    obtained = step_shared(cell, items, item_rows, (h, c), state_rows)
    assert_close(obtained, cell(items[item_rows], (h[state_rows], c[state_rows])))
