"""Grammar charts: the inside algorithm and the best parse, for a grammar whose rules are all binary.

Symbols 0 to N - 1 are nonterminals, which cover two words or more. Symbols N to N + T - 1 are preterminals,
which cover one. This is the form of Kim, Dyer and Rush (2019), "Compound probabilistic context-free grammars
for grammar induction". Scores need not be normalised, so the same chart serves a CRF.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import Integers, to_device
from nslab.kernels.pcfg.exact import exact_chart, exact_log_likelihood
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
    tensors = scores.terms, scores.rules, scores.roots, scores.spans
    counts = torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)
    with torch.inference_mode():  # most operations are small, and this spares them autograd's book-keeping
        chart = ScaledChart(scores, counts)
    result = _Counts.apply(chart, *tensors)
    if chart.trusted.all():
        return result
    doubtful = scores.select(~chart.trusted)
    if result.dtype == torch.float32 and result.device.type != "mps":  # which has no float64
        better = _log_likelihood(doubtful.to(torch.float64))
    else:
        better = exact_log_likelihood(doubtful)
    return result.index_copy(
        0, to_device(np.flatnonzero(~chart.trusted), result.device), better.to(result.dtype)
    )


class _Counts(torch.autograd.Function):
    """Joins a finished chart to autograd."""

    @staticmethod
    def forward(ctx: Any, chart: ScaledChart, *tensors: Tensor | None) -> Tensor:
        ctx.chart = chart
        ctx.save_for_backward(*tensors)
        return chart.log_likelihood.clone()

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[1:]
        if not torch.is_grad_enabled():
            with torch.autocast(upstream.device.type, enabled=False):
                return None, *(g if need else None for g, need in zip(ctx.chart.gradients(upstream), needed))
        # create_graph=True: the counts must have gradients of their own.
        terms, rules, roots, spans = tensors = ctx.saved_tensors
        value = exact_log_likelihood(Scores(terms, rules, roots, spans, ctx.chart.scores.lengths))
        wanted = [x for x, need in zip(tensors, needed) if need]
        counts = iter(torch.autograd.grad(value, wanted, upstream, create_graph=True, materialize_grads=True))
        return None, *(next(counts) if need else None for need in needed)


@torch.no_grad()
def pcfg_viterbi(
    terms: Tensor,
    rules: Tensor,
    roots: Tensor,
    lengths: Integers | None = None,
    *,
    spans: Tensor | None = None,
) -> list[list[tuple[int, int, int]]]:
    """Each sentence's best parse, as (i, j, symbol) spans: parents first, and left before right.

    The arguments are those of `pcfg_log_likelihood`. A sentence with no parse gets an empty list.
    """
    scores = Scores.checked(terms, rules, roots, lengths, spans)
    (batch, n, _), nonterminals = scores.terms.shape, scores.roots.shape[1]
    chart = scores.terms.new_full((batch, n + 1, n + 1, scores.rules.shape[-1]), -torch.inf)
    chart.diagonal(1, 1, 2)[:, nonterminals:] = scores.terms.mT
    for width, cells in exact_chart(scores, lambda x: x.amax(-1)).items():
        chart.diagonal(width, 1, 2)[:, :nonterminals] = cells.mT
    charts, grammars, tops = (x.detach().cpu().numpy() for x in (chart, scores.rules, scores.roots))
    return [
        _read_parse(charts[b], grammars[b % len(grammars)], tops[b % len(tops)], length)
        for b, length in enumerate(scores.lengths.tolist())
    ]


def _read_parse(
    chart: np.ndarray, rules: np.ndarray, roots: np.ndarray, length: int
) -> list[tuple[int, int, int]]:
    """Walk down from the root, finding again each span's best split and rule."""
    tops = chart[0, length, : len(roots)] + roots
    if np.isnan(tops).any():
        raise InputError("a score is NaN, so no parse is the best")
    parse, pending = [], [(0, length, int(tops.argmax()))] if tops.max() > -np.inf else []
    while pending:
        i, j, parent = pending.pop()
        parse.append((i, j, parent))
        if j - i > 1:
            options = chart[i, i + 1 : j, :, None] + chart[i + 1 : j, j, None, :] + rules[parent]
            split, left, right = map(int, np.unravel_index(options.argmax(), options.shape))
            pending += [(i + 1 + split, j, right), (i, i + 1 + split, left)]
    return parse
