"""A sentence's likelihood under a grammar, by the fastest chart that is accurate for it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nslab.kernels.arguments import Integers, to_device
from nslab.kernels.pcfg.counts import expected_counts
from nslab.kernels.pcfg.exact import exact_log_likelihood
from nslab.kernels.pcfg.scaled import ScaledChart
from nslab.kernels.pcfg.scores import Scores


def pcfg_log_likelihood(
    terms: Tensor,
    rules: Tensor,
    roots: Tensor,
    lengths: Integers | None = None,
    *,
    spans: Tensor | None = None,
) -> Tensor:
    """log of the summed probability of all parses, [b]. Its gradients are the expected counts.

    terms [b, n, T]            preterminal t over word i
    rules [b, N, N + T, N + T] parent, left child, right child; without the b for one shared grammar
    roots [b, N]               the symbol at the top; likewise
    spans [b, n + 1, n + 1, N] optional: added for each nonterminal over fenceposts i to j

    -inf forbids a choice. A sentence with no parse, as any of one word, gets -inf and a gradient of 0.
    """
    scores = Scores.checked(terms, rules, roots, lengths, spans)
    with torch.autocast(terms.device.type, enabled=False):
        return _log_likelihood(scores)


def _log_likelihood(scores: Scores) -> Tensor:
    """Try the fast chart. A sentence that underflows it gets more bits, and failing that, log space."""
    tensors = (scores.terms, scores.rules, scores.roots, scores.spans)
    requires_grad = any(tensor is not None and tensor.requires_grad for tensor in tensors)
    needs_counts = requires_grad and torch.is_grad_enabled()
    with torch.inference_mode():  # most operations are small, and this spares them autograd's book-keeping
        chart = ScaledChart(scores, needs_counts)
    result = _ChartLikelihood.apply(chart, *tensors)
    if not chart.underflowed.any():
        return result

    rows = np.flatnonzero(chart.underflowed)
    underflowed = scores.select(rows)
    if result.dtype == torch.float32 and result.device.type != "mps":  # which has no float64
        accurate = _log_likelihood(underflowed.to(torch.float64))
    else:
        accurate = exact_log_likelihood(underflowed)
    return result.index_copy(0, to_device(rows, result.device), accurate.to(result.dtype))


class _ChartLikelihood(torch.autograd.Function):
    """Joins a finished chart to autograd. The tensors are its terms, rules, roots and spans."""

    @staticmethod
    def forward(ctx: Any, chart: ScaledChart, *tensors: Tensor | None) -> Tensor:
        ctx.chart = chart
        ctx.save_for_backward(*tensors)
        return chart.log_likelihood.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        is_needed = ctx.needs_input_grad[1:]
        if torch.is_grad_enabled():  # create_graph=True: the counts must have gradients of their own
            counts = _differentiable_counts(ctx.saved_tensors, ctx.chart.scores.lengths, is_needed, upstream)
            return None, *counts
        with torch.autocast(upstream.device.type, enabled=False):
            all_counts = expected_counts(ctx.chart, upstream)
        counts = [count if needed else None for count, needed in zip(all_counts, is_needed)]
        return None, *counts


def _differentiable_counts(
    tensors: tuple[Tensor, ...], lengths: np.ndarray, is_needed: tuple[bool, ...], upstream: Tensor
) -> list[Tensor | None]:
    """The gradient of each tensor that needs one, by autograd through the chart in log space."""
    terms, rules, roots, spans = tensors
    log_likelihood = exact_log_likelihood(Scores(terms, rules, roots, spans, lengths))
    inputs = [tensor for tensor, needed in zip(tensors, is_needed) if needed]
    counts = torch.autograd.grad(log_likelihood, inputs, upstream, create_graph=True, materialize_grads=True)
    remaining = iter(counts)
    return [next(remaining) if needed else None for needed in is_needed]
