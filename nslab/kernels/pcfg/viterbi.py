"""The best parse of each sentence under a grammar."""

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import Integers
from nslab.kernels.pcfg.exact import exact_chart
from nslab.kernels.pcfg.scores import Scores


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
    batch = len(scores.lengths)
    charts = _on_host(_best_scores(scores), batch)
    rule_scores = _on_host(scores.rules, batch)
    root_scores = _on_host(scores.roots, batch)
    return [
        _read_parse(charts[b], rule_scores[b], root_scores[b], length)
        for b, length in enumerate(scores.lengths.tolist())
    ]


def _best_scores(scores: Scores) -> Tensor:
    """[b, i, j, symbol]: the score of the best subtree with that symbol over that span."""
    batch, n, T = scores.terms.shape
    N = scores.roots.shape[1]
    chart = scores.terms.new_full((batch, n + 1, n + 1, N + T), -torch.inf)
    chart.diagonal(1, 1, 2)[:, N:] = scores.terms.mT  # a diagonal is [b, symbol, i]
    cells_by_width = exact_chart(scores, lambda options: options.amax(-1))
    for width, cells in cells_by_width.items():
        chart.diagonal(width, 1, 2)[:, :N] = cells.mT
    return chart


def _on_host(tensor: Tensor, batch: int) -> np.ndarray:
    """An array with a row for each sentence. A shared grammar's one row is repeated, without being copied."""
    array = tensor.detach().cpu().numpy()
    return np.broadcast_to(array, (batch, *array.shape[1:]))


def _read_parse(
    chart: np.ndarray, rules: np.ndarray, roots: np.ndarray, length: int
) -> list[tuple[int, int, int]]:
    """Walk down from the root, finding again each span's best split and rule."""
    parse_scores = chart[0, length, : len(roots)] + roots  # [root symbol]
    if np.isnan(parse_scores).any():
        raise InputError("a score is NaN, so no parse is the best")
    if parse_scores.max() == -np.inf:
        return []
    parse = []
    pending = [(0, length, int(parse_scores.argmax()))]
    while pending:
        i, j, parent = pending.pop()
        parse.append((i, j, parent))
        if j - i > 1:
            left_scores = chart[i, i + 1 : j, :, None]
            right_scores = chart[i + 1 : j, j, None, :]
            options = left_scores + right_scores + rules[parent]  # [split, left child, right child]
            split, left, right = map(int, np.unravel_index(options.argmax(), options.shape))
            k = i + 1 + split
            pending.append((k, j, right))
            pending.append((i, k, left))
    return parse
