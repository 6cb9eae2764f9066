"""Span charts in plain torch, for any device: a handful of operations for each width.

The chart is [i, j, b], with the batch innermost. All the spans of one width, and all their left and right
parts, are then strided views of it, and nothing is gathered or copied.
"""

import numpy as np
import torch
from torch import Tensor

from nslab.kernels.arguments import real_spans, to_device
from nslab.kernels.logspace import finite, log_sum, rescaled
from nslab.kernels.views import parts_of, spans_of

RootIndex = tuple[int, Tensor, Tensor]
"""The i, the j and the b of each sentence's whole span."""


def inside_outside(
    scores: Tensor, lengths: np.ndarray, needs_marginals: bool
) -> tuple[Tensor, Tensor | None]:
    """The log partition [b] and, if they are needed, the marginals [b, i, j]."""
    with torch.inference_mode():  # the operations are small, and this spares each one autograd's book-keeping
        chart, roots = _new_chart(scores, lengths)
        splits = _inside(chart, lengths, keep_splits=needs_marginals)
        log_partition = chart[roots]
        marginals = _outside(chart, roots, log_partition, splits) if needs_marginals else None
    # Autograd cannot save a tensor that was made in inference mode, but it can save a copy.
    if marginals is None:
        return log_partition.clone(), None
    return log_partition.clone(), marginals.clone()


@torch.inference_mode()
def viterbi(scores: Tensor, lengths: np.ndarray) -> np.ndarray:
    """A row (sentence, i, j) for each span of each best tree."""
    chart, roots = _new_chart(scores, lengths)
    best_splits = torch.zeros_like(chart, dtype=torch.int32)  # 0 for the split after a span's first word
    for width in range(2, lengths.max(initial=1) + 1):
        left, right = parts_of(chart, width)  # [split, i, b]
        best_score, best_split = (left + right).max(0)
        spans_of(chart, width).add_(best_score)
        spans_of(best_splits, width).copy_(best_split)
    has_tree = chart[roots] > -torch.inf
    return _read_trees(best_splits.cpu().numpy(), lengths, has_tree.cpu().numpy())


def sum_labels(scores: Tensor, lengths: np.ndarray) -> tuple[Tensor, list[Tensor]]:
    """The log of each span's sum over its labels, [b, i, j], and what `share_among_labels` will need."""
    places, label_scores = _real_rows(scores, lengths)
    weights, log_scale = rescaled(label_scores)  # [real spans, labels] and [real spans]
    sums = weights.sum(1)
    span_scores = _as_chart(sums.log() + log_scale, places, scores.shape[:3])
    return span_scores, [places, weights, sums]


def share_among_labels(
    gradient: Tensor, lengths: np.ndarray, places: Tensor, weights: Tensor, sums: Tensor
) -> Tensor:
    """[b, i, j] to [b, i, j, label], in proportion to the labels' weights."""
    per_weight = gradient.flatten()[places] / sums.clamp(min=1)  # a sum is at least 1, or else 0
    shape = torch.Size([*gradient.shape, weights.shape[1]])
    return _as_chart(weights * per_weight[:, None], places, shape)


def max_over_labels(scores: Tensor, lengths: np.ndarray) -> Tensor:
    """The score of each span's best label, [b, i, j]."""
    places, label_scores = _real_rows(scores, lengths)
    return _as_chart(label_scores.amax(1), places, scores.shape[:3])


def differentiable_inside(scores: Tensor, lengths: np.ndarray) -> Tensor:
    """The log partition by operations that autograd can differentiate any number of times."""
    fenceposts = scores.shape[1]
    is_real = to_device(real_spans(lengths, fenceposts), scores.device)
    if scores.ndim == 4:
        label_scores = scores.where(is_real[..., None], 0)
        span_scores = log_sum(label_scores)
    else:
        span_scores = scores.where(is_real, 0)

    inside = {1: span_scores.diagonal(1, 1, 2)}  # for each width, [b, i]
    for width in range(2, fenceposts):
        span_count = fenceposts - width
        splits = [inside[k][:, :span_count] + inside[width - k][:, k:] for k in range(1, width)]
        inside[width] = span_scores.diagonal(width, 1, 2) + log_sum(torch.stack(splits, -1))
    prefixes = torch.stack([spans[:, 0] for spans in inside.values()], 1)  # [b, width - 1]
    last_words = to_device(lengths[:, None] - 1, scores.device)
    return prefixes.gather(1, last_words)[:, 0]


def _new_chart(scores: Tensor, lengths: np.ndarray) -> tuple[Tensor, RootIndex]:
    """A chart that holds the scores of the real spans, and the index of each sentence's whole span."""
    device = scores.device
    chart = scores.permute(1, 2, 0).clone(memory_format=torch.contiguous_format)
    is_real = real_spans(lengths, len(chart)).transpose(1, 2, 0)
    chart.masked_fill_(to_device(~is_real, device), 0)
    roots = (0, to_device(lengths, device), torch.arange(len(lengths), device=device))
    return chart, roots


def _inside(chart: Tensor, lengths: np.ndarray, *, keep_splits: bool) -> dict[int, tuple[Tensor, Tensor]]:
    """Turn the chart's scores into log inside scores.

    With `keep_splits`, it returns for each width the splits' weights [split, i, b] and their total [i, b].
    """
    splits = {}
    for width in range(2, lengths.max(initial=1) + 1):
        left, right = parts_of(chart, width)
        split_scores = left + right
        peak = finite(split_scores.amax(0))
        weights = split_scores.sub_(peak).exp_()
        total = weights.sum(0)
        log_total = peak.add_(total.log())
        spans_of(chart, width).add_(log_total)
        if keep_splits:
            splits[width] = (weights, total.clamp_(min=1))  # the total is at least 1, or else 0
    return splits


def _outside(
    chart: Tensor, roots: RootIndex, log_partition: Tensor, splits: dict[int, tuple[Tensor, Tensor]]
) -> Tensor:
    """The marginals [b, i, j]. A span hands its own to the two parts of each split, by the split's weight."""
    has_tree = log_partition != -torch.inf
    marginals = torch.zeros_like(chart)
    marginals[roots] = has_tree.to(chart.dtype)
    for width, (weights, total) in reversed(splits.items()):
        per_weight = spans_of(marginals, width) / total
        left, right = parts_of(marginals, width)
        left.addcmul_(weights, per_weight)
        right.addcmul_(weights, per_weight)
    return marginals.permute(2, 0, 1)


def _read_trees(best_splits: np.ndarray, lengths: np.ndarray, has_tree: np.ndarray) -> np.ndarray:
    """Follow the best splits [i, j, b] down from each sentence's whole span."""
    rows = []
    for sentence in np.flatnonzero(has_tree).tolist():
        pending = [(0, int(lengths[sentence]))]
        while pending:
            i, j = pending.pop()
            rows.append((sentence, i, j))
            if j - i > 1:
                k = i + 1 + best_splits.item(i, j, sentence)
                pending.append((k, j))
                pending.append((i, k))
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def _real_rows(scores: Tensor, lengths: np.ndarray) -> tuple[Tensor, Tensor]:
    """The flat places of the real spans, which are under half of the tensor, and their label scores."""
    is_real = real_spans(lengths, scores.shape[1])
    places = to_device(np.flatnonzero(is_real), scores.device)
    return places, scores.flatten(0, 2).index_select(0, places)


def _as_chart(rows: Tensor, places: Tensor, shape: torch.Size) -> Tensor:
    """Undo `_real_rows`: a tensor of this shape, with the rows at their flat places and 0 elsewhere."""
    flat = rows.new_zeros(shape[:3].numel(), *shape[3:])
    flat.index_copy_(0, places, rows)
    return flat.view(shape)
