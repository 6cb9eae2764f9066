"""The inside algorithm in log space. It is slow, but cannot underflow, and with `max` it finds the best parse."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from nslab.kernels.arguments import to_device
from nslab.kernels.logspace import log_sum
from nslab.kernels.pcfg.scores import Scores, used_pairs

Total = Callable[[Tensor], Tensor]
"""Reduces the last axis: by log-sum for the likelihood, or by max for the best parse."""

_CHUNK = 2**22


def exact_log_likelihood(scores: Scores) -> Tensor:
    """[b], by operations that autograd can differentiate any number of times."""
    wholes = [cells[:, 0] for cells in exact_chart(scores, log_sum).values()]
    one_word = scores.roots.new_full((len(scores.lengths), scores.roots.shape[1]), -torch.inf)
    device = one_word.device
    rows = to_device(scores.lengths - 1, device), torch.arange(len(one_word), device=device)
    return log_sum(torch.stack([one_word, *wholes])[rows] + scores.roots)


def exact_chart(scores: Scores, total: Total) -> dict[int, Tensor]:
    """The inside scores [b, i, N] of the spans of each width from 2 up."""
    words, rules, n, N = scores.terms, scores.rules, scores.terms.shape[1], scores.roots.shape[1]
    phrases, used = used_pairs(rules)

    def apply(matrices: Tensor, vectors: Tensor) -> Tensor:
        return _product(matrices, vectors[:, :, None], total)[..., 0]

    def with_each_word(block: Tensor) -> Tensor:
        """Rules [b, parent, other child, preterminal] to scores [b, i, parent, other child]."""
        return apply(block.flatten(1, 2)[:, None], words).unflatten(2, block.shape[1:3])

    opens, closes = with_each_word(rules[:, :, N:].mT), with_each_word(rules[:, :, :N, N:])
    cells: dict[int, Tensor] = {}
    for width in range(2, n + 1):
        if width == 2:
            ways = [apply(opens[:, :-1, :, N:], words[:, 1:])]
        else:
            ways = [apply(opens[:, : 1 - width, :, :N], cells[width - 1][:, 1:])]
            ways.append(apply(closes[:, width - 1 :], cells[width - 1][:, :-1]))
        if width > 3:
            left = torch.stack([cells[k][:, : k - width] for k in range(2, width - 1)], -1)
            right = torch.stack([cells[width - k][:, k:] for k in range(2, width - 1)], -1)
            if used is None:
                pairs = _product(left, right, total).flatten(2)
            else:
                pairs = total(left[:, :, used // N] + right[:, :, used % N])
            ways.append(apply(phrases[:, None], pairs))
        cells[width] = total(torch.stack(ways, -1))
        if scores.spans is not None:
            cells[width] = cells[width] + scores.spans.diagonal(width, 1, 2).mT
    return cells


def _product(x: Tensor, y: Tensor, total: Total) -> Tensor:
    """x [b or 1, i or 1, p, k] times y [b, i, q, k], in log space: [b, i, p, q].

    The terms are made a few rows at a time, and again in the backward pass, so they are never all in memory.
    """

    def some_rows(x: Tensor, y: Tensor) -> Tensor:
        return total(x[:, :, :, None] + y[:, :, None])

    rows = max(1, _CHUNK // max(1, x.shape[2] * y[:, 0].numel()))
    chunks = zip(x.expand(-1, y.shape[1], -1, -1).split(rows, 1), y.split(rows, 1))
    if torch.is_grad_enabled():
        return torch.cat(
            [checkpoint(some_rows, *c, use_reentrant=False, preserve_rng_state=False) for c in chunks], 1
        )
    return torch.cat([some_rows(*chunk) for chunk in chunks], 1)
