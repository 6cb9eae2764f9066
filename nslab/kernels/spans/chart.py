"""Span charts: the sum, or the best, over all binary trees whose score is the sum of their spans' scores.

Span (i, j) runs from fencepost i to fencepost j, and so covers words i to j - 1. A tree over n words has
2n - 1 spans, the single words and the whole sentence among them. See Eisner (2016), "Inside-outside and
forward-backward algorithms are just backprop".
"""

from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError, require_one_of
from nslab.kernels.arguments import (
    Integers,
    at_least_single,
    checked_lengths,
    real_spans,
    require_floats,
    to_device,
)
from nslab.kernels.logspace import rescaled
from nslab.kernels.spans import torch_backend

BACKENDS = ("auto", "torch", "numba")


def span_log_partition(scores: Tensor, lengths: Integers | None = None, *, backend: str = "auto") -> Tensor:
    """log of the summed exp(score) of all trees, [b]. Its gradient is each span's marginal probability.

    `scores` is [b, n + 1, n + 1], or [b, n + 1, n + 1, labels]. Only entries with i < j <= length are read.
    -inf forbids a span; a sentence left with no tree gets -inf, and a gradient of 0.
    """
    scores, sizes, path = _prepare(scores, lengths, backend)
    return _LogPartition.apply(scores, sizes, path, scores.requires_grad and torch.is_grad_enabled())


@torch.no_grad()
def span_viterbi(
    scores: Tensor, lengths: Integers | None = None, *, backend: str = "auto"
) -> list[list[tuple[int, ...]]]:
    """Each sentence's best tree, as (i, j) or (i, j, label) spans: parents first, and left before right.

    The arguments are those of `span_log_partition`. A sentence with no tree gets an empty list.
    """
    scores, sizes, path = _prepare(scores, lengths, backend)
    best = scores.detach()
    if scores.ndim == 4:
        places, rows = _real_rows(scores, sizes)
        best = _as_chart(rows.amax(1), places, scores.shape[:3])
    if best.sum().isnan() and best.isnan().cpu().numpy()[real_spans(sizes, best.shape[1])].any():
        raise InputError("a span's score is NaN, so no tree is the best")
    sentence, *columns = path.viterbi(best, sizes).T
    if scores.ndim == 4:
        chosen = tuple(to_device(index, scores.device) for index in (sentence, *columns))
        columns.append(scores[chosen].argmax(-1))
    spans = list(zip(*(column.tolist() for column in columns)))
    ends = np.searchsorted(sentence, np.arange(len(sizes) + 1)).tolist()
    return [spans[start:end] for start, end in zip(ends, ends[1:])]


class _LogPartition(torch.autograd.Function):
    """The outside pass runs straight after the inside pass, so only the marginals wait for `backward`."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor, lengths: np.ndarray, path: ModuleType, outside: bool) -> Tensor:
        totals, labels = scores.detach(), []
        if scores.ndim == 4:  # labels do not interact, so each span's can be summed out first
            places, rows = _real_rows(scores, lengths)
            weights, scale = rescaled(rows)
            sums = weights.sum(1)
            totals, labels = _as_chart(sums.log() + scale, places, scores.shape[:3]), [places, weights, sums]
        log_partition, marginals = path.inside_outside(totals, lengths, outside)
        ctx.save_for_backward(scores, marginals, *labels)
        ctx.lengths = lengths
        return log_partition

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        scores, marginals, *labels = ctx.saved_tensors
        if torch.is_grad_enabled():  # create_graph=True: the marginals must have gradients of their own
            value = torch_backend.differentiable_inside(scores, ctx.lengths)
            upstream = upstream * (value != -torch.inf)
            return torch.autograd.grad(value, scores, upstream, create_graph=True)[0], None, None, None
        gradient = upstream[:, None, None] * marginals
        if labels:
            places, weights, sums = labels
            rates = gradient.flatten()[places] / sums.clamp(min=1)  # a sum is at least 1, or else 0
            gradient = _as_chart(weights * rates[:, None], places, scores.shape)
        return gradient, None, None, None


def _prepare(scores: Tensor, lengths: Integers | None, backend: str) -> tuple[Tensor, np.ndarray, ModuleType]:
    require_floats("scores", scores)
    require_one_of("backend", backend, BACKENDS)
    shape = list(scores.shape)
    if len(shape) not in (3, 4) or shape[1] != shape[2] or shape[1] < 2 or 0 in shape[3:]:
        raise InputError(
            "scores must have the shape [b, n + 1, n + 1] or [b, n + 1, n + 1, labels], "
            f"for n words and n + 1 fenceposts; got {shape}"
        )
    scores, sizes = at_least_single(scores), checked_lengths(lengths, shape[0], shape[1] - 1)
    compilable = scores.device.type == "cpu" and scores.dtype == torch.float32
    if backend == "numba" and not compilable:
        raise InputError(f"the numba backend takes float32 on the CPU; got {scores.dtype} on {scores.device}")
    if backend == "torch" or not compilable:
        return scores, sizes, torch_backend
    try:
        from nslab.kernels.spans import numba_backend
    except ImportError:  # numba refuses a NumPy that is newer than it is
        if backend == "numba":
            raise
        return scores, sizes, torch_backend
    return scores, sizes, numba_backend


def _real_rows(scores: Tensor, lengths: np.ndarray) -> tuple[Tensor, Tensor]:
    """The flat places of the real spans, which are under half of the tensor, and their label scores."""
    places = to_device(np.flatnonzero(real_spans(lengths, scores.shape[1])), scores.device)
    return places, scores.flatten(0, 2).index_select(0, places)


def _as_chart(rows: Tensor, places: Tensor, shape: torch.Size) -> Tensor:
    return rows.new_zeros(shape[:3].numel(), *shape[3:]).index_copy_(0, places, rows).view(shape)
