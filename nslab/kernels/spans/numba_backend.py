"""Span charts compiled for the CPU.

Log space would need an `exp` in the cubic loop, and plain probabilities overflow. So each cell holds its
number as `mantissa * 2 ** exponent`, both float32. The exponent is a whole number, or -inf for zero, and
2 to a whole power is a shift of bits. The loop then only adds and multiplies, and the compiler vectorises it.

Sentences of similar length are taken a group at a time. In a group of g, span (i, i + width) of sentence s
is at `chart[width, i * g + s]`, so the left parts of all the spans of one width are one contiguous run, and
so are the right parts.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

GROUP = 16
"""Enough sentences to fill the vector lanes, and few enough for the charts to stay in the cache."""


def inside_outside(scores: Tensor, lengths: np.ndarray, outside: bool) -> tuple[Tensor, Tensor | None]:
    """The log partition [b] and, if `outside` is set, the marginals [b, i, j]."""
    array, log_partition = scores.contiguous().numpy(), np.empty(len(scores), np.float32)
    marginals = np.zeros(array.shape if outside else (0, 0, 0), np.float32)
    for group in _groups(lengths):
        _inside_outside(array, lengths, group, log_partition, marginals)
    return torch.from_numpy(log_partition), torch.from_numpy(marginals) if outside else None


def viterbi(scores: Tensor, lengths: np.ndarray) -> np.ndarray:
    """A row (sentence, i, j) for each span of each best tree."""
    array, rows = scores.contiguous().numpy(), np.full((len(scores), 2 * scores.shape[1], 3), -1)
    for group in _groups(lengths):
        _viterbi(array, lengths, group, rows)
    flat = rows.reshape(-1, 3)
    return flat.compress(flat[:, 0] >= 0, axis=0)


def _groups(lengths: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(-lengths, kind="stable")
    return [order[start : start + GROUP] for start in range(0, len(order), GROUP)]


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # there is no folder that the cache could be written to
        return numba.njit(function, nogil=True, error_model="numpy")


@_compiled
def _lay_out(scores: np.ndarray, lengths: np.ndarray, group: np.ndarray) -> np.ndarray:
    g, n = len(group), lengths[group[0]]
    chart = np.zeros((n + 1, n * g), np.float32)
    for s, sentence in enumerate(group):
        for i in range(lengths[sentence]):
            for j in range(i + 1, lengths[sentence] + 1):
                chart[j - i, i * g + s] = scores[sentence, i, j]
    return chart


@_compiled
def _best_split(chart: np.ndarray, width: int, g: int, best: np.ndarray) -> None:
    """Raise `best` to the largest sum of a left and a right part, for each span of the width."""
    for k in range(1, width):
        left, right = chart[k], chart[width - k, k * g :]
        for x in range(len(best)):
            both = left[x] + right[x]
            best[x] = both if both > best[x] else best[x]


@_compiled
def _weigh(
    mantissas: np.ndarray,
    exponents: np.ndarray,
    width: int,
    k: int,
    g: int,
    peak: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out` to left * right / 2 ** peak, for the split of each span after its first k words."""
    left_m, right_m = mantissas[k], mantissas[width - k, k * g :]
    left_e, right_e = exponents[k], exponents[width - k, k * g :]
    for x in range(len(out)):
        power = left_e[x] + right_e[x] - peak[x]
        power = power if power > np.float32(-64) else np.float32(-127)  # which gives the bits of 0.0
        out[x] = left_m[x] * right_m[x] * np.int32(np.int32(power + np.float32(127)) << 23).view(np.float32)


@_compiled
def _accumulate(into: np.ndarray, values: np.ndarray) -> None:
    for x in range(len(values)):
        into[x] += values[x]


@_compiled
def _inside_outside(
    scores: np.ndarray,
    lengths: np.ndarray,
    group: np.ndarray,
    log_partition: np.ndarray,
    marginals: np.ndarray,
) -> None:
    g, n = len(group), lengths[group[0]]
    mantissas = _lay_out(scores, lengths, group)  # a row holds scores until its width is reached
    exponents, peaks, totals = np.empty_like(mantissas), np.empty_like(mantissas), np.zeros_like(mantissas)
    scratch = np.empty(n * g, np.float32)
    for width in range(1, n + 1):
        count = (n - width + 1) * g
        peak, total, weights = peaks[width, :count], totals[width, :count], scratch[:count]
        peak[:], total[:] = (0.0, 1.0) if width == 1 else (-3e38, 0.0)
        _best_split(exponents, width, g, peak)
        for k in range(1, width):
            _weigh(mantissas, exponents, width, k, g, peak, weights)
            _accumulate(total, weights)
        for x in range(count):  # multiply by exp(score), and move the powers of two into the exponent
            power = mantissas[width, x] / math.log(2)
            if power == -np.inf or total[x] == 0:
                mantissas[width, x], exponents[width, x] = 0, -np.inf
            else:
                whole = np.floor(power)
                mantissa, carry = math.frexp(total[x] * np.exp2(np.float32(power - whole)))
                mantissas[width, x], exponents[width, x] = mantissa, peak[x] + whole + carry
    for s, sentence in enumerate(group):
        root = lengths[sentence], s
        log_partition[sentence] = exponents[root] * math.log(2) + np.log(mantissas[root])
    if not len(marginals):
        return

    # A span hands its probability to the two parts of each split, in proportion to the split's weight.
    shares = np.zeros_like(mantissas)
    for s, sentence in enumerate(group):
        shares[lengths[sentence], s] = log_partition[sentence] != -np.inf
    for width in range(n, 1, -1):
        count = (n - width + 1) * g
        rate, flow = totals[width, :count], scratch[:count]
        for x in range(count):
            rate[x] = shares[width, x] / rate[x] if rate[x] != 0 else 0
        for k in range(1, width):
            _weigh(mantissas, exponents, width, k, g, peaks[width], flow)
            for x in range(count):
                flow[x] *= rate[x]
            _accumulate(shares[k], flow)
            _accumulate(shares[width - k, k * g :], flow)
    for s, sentence in enumerate(group):
        for i in range(lengths[sentence]):
            for j in range(i + 1, lengths[sentence] + 1):
                marginals[sentence, i, j] = shares[j - i, i * g + s]


@_compiled
def _viterbi(scores: np.ndarray, lengths: np.ndarray, group: np.ndarray, rows: np.ndarray) -> None:
    g, n = len(group), lengths[group[0]]
    chart, scratch = _lay_out(scores, lengths, group), np.empty(n * g, np.float32)
    for width in range(2, n + 1):
        best = scratch[: (n - width + 1) * g]
        best[:] = -np.inf
        _best_split(chart, width, g, best)
        _accumulate(chart[width], best)
    for s, sentence in enumerate(group):
        if chart[lengths[sentence], s] == -np.inf:
            continue
        # Finding the best split again, for the tree's own spans only, is cheaper than storing them all.
        tree = rows[sentence]
        tree[0, 1], tree[0, 2] = 0, lengths[sentence]
        for row in range(2 * lengths[sentence] - 1):
            tree[row, 0], i, j = sentence, tree[row, 1], tree[row, 2]
            split, top = i + 1, np.float32(-np.inf)
            for k in range(i + 1, j):
                both = chart[k - i, i * g + s] + chart[j - k, k * g + s]
                if both > top:
                    split, top = k, both
            if j - i > 1:  # the left part comes next, and its 2 * (split - i) - 1 spans before the right part
                tree[row + 1, 1], tree[row + 1, 2] = i, split
                tree[row + 2 * (split - i), 1], tree[row + 2 * (split - i), 2] = split, j
