"""Activations for the kernels that autograd does not follow."""

import torch
from torch import Tensor


def tanh(x: Tensor, *, out: Tensor | None = None) -> Tensor:
    """As 2 sigmoid(2x) - 1, which takes half the time of torch's own on a CPU. `out` may be `x`."""
    sigmoid = torch.add(x, x, out=out).sigmoid_()
    return torch.add(x.new_full((), -1), sigmoid, alpha=2, out=sigmoid)
