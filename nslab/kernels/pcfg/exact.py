"""The inside algorithm in log space. It is slow, but cannot underflow, and with `max` it finds the best parse."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from nslab.kernels.arguments import to_device
from nslab.kernels.logspace import log_sum
from nslab.kernels.pcfg.scores import Scores, phrase_pair_rules

Total = Callable[[Tensor], Tensor]
"""Reduces the last axis: by log-sum for the likelihood, or by max for the best parse."""

_TERMS_AT_ONCE = 2**22
"""About how many terms of a matrix product are in memory together."""


def exact_log_likelihood(scores: Scores) -> Tensor:
    """[b], by operations that autograd can differentiate any number of times."""
    batch = len(scores.lengths)
    N = scores.roots.shape[1]
    device = scores.roots.device
    inside = exact_chart(scores, log_sum)
    longer_prefixes = [cells[:, 0] for cells in inside.values()]
    one_word = scores.roots.new_full((batch, N), -torch.inf)  # which no nonterminal covers
    prefixes = torch.stack([one_word, *longer_prefixes])  # [width - 1, b, N]
    last_words = to_device(scores.lengths - 1, device)
    sentences = prefixes[last_words, torch.arange(batch, device=device)]  # [b, N]
    return log_sum(sentences + scores.roots)


def exact_chart(scores: Scores, total: Total) -> dict[int, Tensor]:
    """The inside scores [b, i, N] of the spans of each width from 2 up."""
    words = scores.terms  # [b, i, T]
    n = words.shape[1]
    N = scores.roots.shape[1]
    pair_rules, used_pairs = phrase_pair_rules(scores.rules)
    left_word = _with_each_word(scores.rules[:, :, N:].mT, words, total)  # [b, i, parent, right child]
    right_word = _with_each_word(scores.rules[:, :, :N, N:], words, total)  # [b, i, parent, left child]

    inside: dict[int, Tensor] = {}
    for width in range(2, n + 1):
        ways = []  # each [b, i, N]
        if width == 2:  # two words
            ways.append(_matvec(left_word[:, :-1, :, N:], words[:, 1:], total))
        else:  # a word and a phrase, in either order
            narrower = inside[width - 1]
            ways.append(_matvec(left_word[:, : 1 - width, :, :N], narrower[:, 1:], total))
            ways.append(_matvec(right_word[:, width - 1 :], narrower[:, :-1], total))
        if width > 3:  # two phrases
            pairs = _phrase_pairs(inside, width, used_pairs, total)
            ways.append(_matvec(pair_rules[:, None], pairs, total))
        cells = total(torch.stack(ways, -1))
        if scores.spans is not None:
            cells = cells + scores.spans.diagonal(width, 1, 2).mT
        inside[width] = cells
    return inside


def _with_each_word(rules: Tensor, words: Tensor, total: Total) -> Tensor:
    """Rules [b, parent, other child, preterminal] to scores [b, i, parent, other child]."""
    matrices = rules.flatten(1, 2)[:, None]  # [b, 1, (parent, other child), preterminal]
    return _matvec(matrices, words, total).unflatten(2, rules.shape[1:3])


def _phrase_pairs(inside: dict[int, Tensor], width: int, used_pairs: Tensor | None, total: Total) -> Tensor:
    """[b, i, pair of children]: the total over the splits that leave two words or more on each side."""
    splits = range(2, width - 1)
    left = torch.stack([inside[k][:, : k - width] for k in splits], -1)  # [b, i, N, split]
    right = torch.stack([inside[width - k][:, k:] for k in splits], -1)
    if used_pairs is None:
        return _matmul(left, right, total).flatten(2)
    N = left.shape[2]
    return total(left[:, :, used_pairs // N] + right[:, :, used_pairs % N])


def _matvec(matrices: Tensor, vectors: Tensor, total: Total) -> Tensor:
    """Matrices [b or 1, i or 1, p, k] times vectors [b, i, k], in log space: [b, i, p]."""
    return _matmul(matrices, vectors[:, :, None], total)[..., 0]


def _matmul(x: Tensor, y: Tensor, total: Total) -> Tensor:
    """x [b or 1, i or 1, p, k] times y [b, i, q, k], in log space: [b, i, p, q].

    The terms are made a few rows at a time, and again in the backward pass, so they are never all in memory.
    """

    def multiply(x_rows: Tensor, y_rows: Tensor) -> Tensor:
        return total(x_rows[:, :, :, None] + y_rows[:, :, None])

    terms_per_row = x.shape[2] * y[:, 0].numel()
    rows_at_once = max(1, _TERMS_AT_ONCE // max(1, terms_per_row))
    x = x.expand(-1, y.shape[1], -1, -1)
    products = []
    for x_rows, y_rows in zip(x.split(rows_at_once, 1), y.split(rows_at_once, 1)):
        if torch.is_grad_enabled():
            product = checkpoint(multiply, x_rows, y_rows, use_reentrant=False, preserve_rng_state=False)
        else:
            product = multiply(x_rows, y_rows)
        products.append(product)
    return torch.cat(products, 1)
