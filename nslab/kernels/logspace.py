"""Arithmetic on logarithms in which -inf, meaning "impossible", never turns into NaN."""

from typing import Any

import torch
from torch import Tensor


def finite(peak: Tensor) -> Tensor:
    """A maximum that is safe to subtract: -inf minus -inf would be NaN."""
    return peak.clamp(min=torch.finfo(peak.dtype).min)


def rescaled(logs: Tensor, axis: int = -1) -> tuple[Tensor, Tensor]:
    """exp(logs), divided so that the largest along the axis is 1, and the log of that divisor.

    `logs` is not overwritten.
    """
    log_scale = logs.amax(axis, keepdim=True)
    scaled = (logs - finite(log_scale)).exp_()
    return scaled, log_scale.squeeze(axis)


def log_sum(x: Tensor) -> Tensor:
    """`logsumexp` over the last axis. Where everything is -inf, its gradient is 0, and torch's is NaN."""
    return _LogSum.apply(x)


class _LogSum(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        total = x.logsumexp(-1)
        ctx.save_for_backward(x, total)
        return total

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        x, total = ctx.saved_tensors
        softmax = (x - finite(total)[..., None]).exp_()
        return gradient[..., None] * softmax
