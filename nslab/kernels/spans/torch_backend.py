"""Span charts in plain torch, for any device: a handful of operations for each width.

The chart is [i, j, b], with the batch innermost. All the spans of one width, and all their left and right
parts, are then strided views of it, and nothing is gathered or copied.
"""

import numpy as np
import torch
from torch import Tensor

from nslab.kernels.arguments import real_spans, to_device
from nslab.kernels.logspace import finite, log_sum
from nslab.kernels.views import parts_of, spans_of


def inside_outside(scores: Tensor, lengths: np.ndarray, outside: bool) -> tuple[Tensor, Tensor | None]:
    """The log partition [b] and, if `outside` is set, the marginals [b, i, j]."""
    with torch.inference_mode():  # the operations are small, and this spares each one autograd's book-keeping
        log_partition, marginals = _inside_outside(scores, lengths, outside)
    return log_partition.clone(), None if marginals is None else marginals.clone()


def _inside_outside(scores: Tensor, lengths: np.ndarray, outside: bool) -> tuple[Tensor, Tensor | None]:
    chart, roots = _start(scores, lengths)
    splits = {}
    for width in range(2, lengths.max(initial=1) + 1):
        weights = torch.add(*parts_of(chart, width))
        peak = finite(weights.amax(0))
        total = weights.sub_(peak).exp_().sum(0)
        spans_of(chart, width).add_(peak.add_(total.log()))
        if outside:
            splits[width] = weights, total.clamp_(min=1)  # the total is at least 1, or else 0
    log_partition = chart[roots]
    if not outside:
        return log_partition, None
    # A span hands its probability to the two parts of each split, in proportion to the split's weight.
    marginals = torch.zeros_like(chart)
    marginals[roots] = (log_partition != -torch.inf).to(chart.dtype)
    for width, (weights, total) in reversed(splits.items()):
        rate = spans_of(marginals, width) / total
        for part in parts_of(marginals, width):
            part.addcmul_(weights, rate)
    return log_partition, marginals.permute(2, 0, 1)


@torch.inference_mode()
def viterbi(scores: Tensor, lengths: np.ndarray) -> np.ndarray:
    """A row (sentence, i, j) for each span of each best tree."""
    chart, roots = _start(scores, lengths)
    splits = torch.zeros_like(chart, dtype=torch.int32)
    for width in range(2, lengths.max(initial=1) + 1):
        best, split = torch.add(*parts_of(chart, width)).max(0)
        spans_of(chart, width).add_(best)
        spans_of(splits, width).copy_(split)
    offsets, rows = splits.cpu().numpy(), []
    for sentence in np.flatnonzero((chart[roots] > -torch.inf).cpu().numpy()).tolist():
        pending = [(0, int(lengths[sentence]))]
        while pending:
            i, j = pending.pop()
            rows.append((sentence, i, j))
            if j - i > 1:
                k = i + 1 + offsets.item(i, j, sentence)
                pending += [(k, j), (i, k)]
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def differentiable_inside(scores: Tensor, lengths: np.ndarray) -> Tensor:
    """The log partition by operations that autograd can differentiate any number of times."""
    real = to_device(real_spans(lengths, scores.shape[1]), scores.device)
    scores = scores.where(real, 0) if scores.ndim == 3 else log_sum(scores.where(real[..., None], 0))
    inside = {1: scores.diagonal(1, 1, 2)}
    for width in range(2, scores.shape[1]):
        count = scores.shape[1] - width
        splits = [inside[k][:, :count] + inside[width - k][:, k:] for k in range(1, width)]
        inside[width] = scores.diagonal(width, 1, 2) + log_sum(torch.stack(splits, -1))
    wholes = torch.stack([spans[:, 0] for spans in inside.values()], 1)
    return wholes.gather(1, to_device(lengths[:, None] - 1, scores.device))[:, 0]


def _start(scores: Tensor, lengths: np.ndarray) -> tuple[Tensor, tuple[int, Tensor, Tensor]]:
    """A new chart that holds the scores, and the index of each sentence's whole span."""
    device = scores.device
    chart = scores.permute(1, 2, 0).clone(memory_format=torch.contiguous_format)
    chart.masked_fill_(to_device(~real_spans(lengths, len(chart)).transpose(1, 2, 0), device), 0)
    return chart, (0, to_device(lengths, device), torch.arange(len(lengths), device=device))
