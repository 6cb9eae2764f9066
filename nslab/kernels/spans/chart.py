"""Span charts: the sum, or the best, over all binary trees whose score is the sum of their spans' scores.

Span (i, j) runs from fencepost i to fencepost j, and so covers words i to j - 1. A tree over n words has
2n - 1 spans, the single words and the whole sentence among them. See Eisner (2016), "Inside-outside and
forward-backward algorithms are just backprop".
"""

from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError, require_one_of
from nslab.kernels.arguments import (
    Integers,
    at_least_float32,
    checked_lengths,
    real_spans,
    require_floats,
    to_device,
)
from nslab.kernels.spans import torch_backend

BACKENDS = ("auto", "torch", "numba")


def span_log_partition(scores: Tensor, lengths: Integers | None = None, *, backend: str = "auto") -> Tensor:
    """log of the summed exp(score) of all trees, [b]. Its gradient is each span's marginal probability.

    `scores` is [b, n + 1, n + 1], or [b, n + 1, n + 1, labels]. Only entries with i < j <= length are read.
    -inf forbids a span; a sentence left with no tree gets -inf, and a gradient of 0.
    """
    scores, word_counts = _checked(scores, lengths)
    implementation = _choose_backend(backend, scores)
    needs_marginals = scores.requires_grad and torch.is_grad_enabled()
    return _LogPartition.apply(scores, word_counts, implementation, needs_marginals)


@torch.no_grad()
def span_viterbi(
    scores: Tensor, lengths: Integers | None = None, *, backend: str = "auto"
) -> list[list[tuple[int, ...]]]:
    """Each sentence's best tree, as (i, j) or (i, j, label) spans: parents first, and left before right.

    The arguments are those of `span_log_partition`. A sentence with no tree gets an empty list.
    """
    scores, word_counts = _checked(scores, lengths)
    implementation = _choose_backend(backend, scores)
    is_labelled = scores.ndim == 4
    span_scores = scores.detach()  # [b, i, j], once each span has its best label
    if is_labelled:
        span_scores = torch_backend.max_over_labels(scores, word_counts)
    _refuse_nan(span_scores, word_counts)

    sentences, starts, ends = implementation.viterbi(span_scores, word_counts).T
    columns = [starts.tolist(), ends.tolist()]
    if is_labelled:
        index = tuple(to_device(column, scores.device) for column in (sentences, starts, ends))
        columns.append(scores[index].argmax(-1).tolist())
    spans = list(zip(*columns))
    boundaries = np.searchsorted(sentences, np.arange(len(word_counts) + 1)).tolist()
    return [spans[first:stop] for first, stop in pairwise(boundaries)]


class _LogPartition(torch.autograd.Function):
    """The outside pass runs straight after the inside pass, so only the marginals wait for `backward`."""

    @staticmethod
    def forward(
        ctx: Any, scores: Tensor, lengths: np.ndarray, implementation: ModuleType, needs_marginals: bool
    ) -> Tensor:
        span_scores = scores.detach()
        label_tensors: list[Tensor] = []
        if scores.ndim == 4:  # labels do not interact, so each span's can be summed out first
            span_scores, label_tensors = implementation.sum_labels(span_scores, lengths)
        log_partition, marginals = implementation.inside_outside(span_scores, lengths, needs_marginals)
        ctx.save_for_backward(scores, marginals, *label_tensors)
        ctx.lengths = lengths
        ctx.implementation = implementation
        return log_partition

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None, None, None]:
        scores, marginals, *label_tensors = ctx.saved_tensors
        if torch.is_grad_enabled():  # create_graph=True: the marginals must have gradients of their own
            return _differentiable_marginals(scores, ctx.lengths, upstream), None, None, None
        gradient = upstream[:, None, None] * marginals  # [b, i, j]
        if label_tensors:
            gradient = ctx.implementation.share_among_labels(gradient, ctx.lengths, *label_tensors)
        return gradient, None, None, None


def _differentiable_marginals(scores: Tensor, lengths: np.ndarray, upstream: Tensor) -> Tensor:
    """The marginals, with sentence b weighted by upstream[b], by autograd through the inside pass."""
    log_partition = torch_backend.differentiable_inside(scores, lengths)
    has_tree = log_partition != -torch.inf
    upstream = upstream * has_tree.to(upstream.dtype)
    (marginals,) = torch.autograd.grad(log_partition, scores, upstream, create_graph=True)
    return marginals


def _checked(scores: Tensor, lengths: Integers | None) -> tuple[Tensor, np.ndarray]:
    """The scores in at least 32 bits, and each sentence's number of words."""
    require_floats("scores", scores)
    shape = list(scores.shape)
    if len(shape) not in (3, 4) or shape[1] != shape[2] or shape[1] < 2 or 0 in shape[3:]:
        raise InputError(
            "scores must have the shape [b, n + 1, n + 1] or [b, n + 1, n + 1, labels], "
            f"for n words and n + 1 fenceposts; got {shape}"
        )
    batch, fenceposts = shape[:2]
    return at_least_float32(scores), checked_lengths(lengths, batch, fenceposts - 1)


def _choose_backend(backend: str, scores: Tensor) -> ModuleType:
    """The module that will do the work. Both have the same functions for that."""
    require_one_of("backend", backend, BACKENDS)
    compilable = scores.device.type == "cpu" and scores.dtype == torch.float32
    if backend == "numba" and not compilable:
        raise InputError(f"the numba backend takes float32 on the CPU; got {scores.dtype} on {scores.device}")
    if backend == "torch" or not compilable:
        return torch_backend
    try:
        from nslab.kernels.spans import numba_backend
    except ImportError:  # numba refuses a NumPy that is newer than it is
        if backend == "numba":
            raise
        return torch_backend
    return numba_backend


def _refuse_nan(span_scores: Tensor, lengths: np.ndarray) -> None:
    if not span_scores.sum().isnan():  # which is quicker than looking at each span
        return
    is_nan = span_scores.isnan().cpu().numpy()
    is_real = real_spans(lengths, span_scores.shape[1])
    if is_nan[is_real].any():
        raise InputError("a span's score is NaN, so no tree is the best")
