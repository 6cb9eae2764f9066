"""Span charts compiled for the CPU.

Log space would need an `exp` in the cubic loop, and plain probabilities overflow. So each cell holds its
number as `mantissa * 2 ** exponent`, both float32. The exponent is a whole number, or -inf for zero, and
2 to a whole power is a shift of bits. The loop then only adds and multiplies, and the compiler vectorises it.

Sentences of similar length are taken a group at a time. In a group of g, span (i, i + width) of sentence s
is at `chart[width, i * g + s]`, so the left parts of all the spans of one width are one contiguous run, and
so are the right parts.

The compiled functions stay in one file, because numba's cache notices a change only to a function's own file.
"""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from torch import Tensor

GROUP_SIZE = 16
"""Enough sentences to fill the vector lanes, and few enough for the charts to stay in the cache."""

# A float32 holds 2 ** power as power + 127, above 23 bits of fraction.
_EXPONENT_BIAS = np.float32(127)
_FRACTION_BITS = 23
_NEGLIGIBLE_POWER = np.float32(-64)
_LOWEST_PEAK = np.float32(-3e38)  # finite, so that it can be subtracted from -inf


def inside_outside(
    scores: Tensor, lengths: np.ndarray, needs_marginals: bool
) -> tuple[Tensor, Tensor | None]:
    """The log partition [b] and, if they are needed, the marginals [b, i, j]."""
    array = scores.contiguous().numpy()
    log_partition = np.empty(len(array), np.float32)
    marginals = np.zeros(array.shape, np.float32) if needs_marginals else None
    for group in _groups(lengths):
        charts = _inside(array, lengths, group, log_partition)
        if marginals is not None:
            _outside(*charts, lengths, group, log_partition, marginals)
        del charts  # so that the next group can reuse their memory
    if marginals is None:
        return torch.from_numpy(log_partition), None
    return torch.from_numpy(log_partition), torch.from_numpy(marginals)


def viterbi(scores: Tensor, lengths: np.ndarray) -> np.ndarray:
    """A row (sentence, i, j) for each span of each best tree."""
    array = scores.contiguous().numpy()
    batch, fenceposts, _ = array.shape
    trees = np.full((batch, 2 * fenceposts, 3), -1)  # room for each sentence's rows
    for group in _groups(lengths):
        _read_trees(_best_scores(array, lengths, group), lengths, group, trees)
    rows = trees.reshape(-1, 3)
    is_filled = rows[:, 0] >= 0
    return rows.compress(is_filled, axis=0)


def _groups(lengths: np.ndarray) -> list[np.ndarray]:
    """The numbers of the sentences in each group, longest first."""
    order = np.argsort(-lengths, kind="stable")
    return [order[start : start + GROUP_SIZE] for start in range(0, len(order), GROUP_SIZE)]


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(function, cache=True, nogil=True, error_model="numpy")
    except RuntimeError:  # there is no folder that the cache could be written to
        return numba.njit(function, nogil=True, error_model="numpy")


@_compiled
def _new_chart(scores: np.ndarray, lengths: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The group's scores, laid out as [width, i * g + s]."""
    g = len(group)
    longest = lengths[group[0]]
    chart = np.zeros((longest + 1, longest * g), np.float32)
    for s, sentence in enumerate(group):
        for i in range(lengths[sentence]):
            for j in range(i + 1, lengths[sentence] + 1):
                chart[j - i, i * g + s] = scores[sentence, i, j]
    return chart


@_compiled
def _max_over_splits(chart: np.ndarray, width: int, g: int, best: np.ndarray) -> None:
    """Raise `best` to the largest sum of a left and a right part, for each span of the width."""
    for k in range(1, width):
        left = chart[k]
        right = chart[width - k, k * g :]
        for span in range(len(best)):
            both = left[span] + right[span]
            best[span] = both if both > best[span] else best[span]


@_compiled
def _split_weights(
    mantissas: np.ndarray,
    exponents: np.ndarray,
    width: int,
    k: int,
    g: int,
    peak: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out` to left * right / 2 ** peak, for the split of each span after its first k words."""
    left_mantissas = mantissas[k]
    left_exponents = exponents[k]
    right_mantissas = mantissas[width - k, k * g :]
    right_exponents = exponents[width - k, k * g :]
    for span in range(len(out)):
        power = left_exponents[span] + right_exponents[span] - peak[span]
        power = power if power > _NEGLIGIBLE_POWER else -_EXPONENT_BIAS  # which gives the bits of 0.0
        biased_power = np.int32(power + _EXPONENT_BIAS)
        two_to_the_power = np.int32(biased_power << _FRACTION_BITS).view(np.float32)
        out[span] = left_mantissas[span] * right_mantissas[span] * two_to_the_power


@_compiled
def _accumulate(into: np.ndarray, values: np.ndarray) -> None:
    for span in range(len(values)):
        into[span] += values[span]


@_compiled
def _inside(
    scores: np.ndarray, lengths: np.ndarray, group: np.ndarray, log_partition: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Fill in the group's log partitions, and return four charts.

    A span's inside score is mantissa * 2 ** exponent, and the sum over its splits is total * 2 ** peak.
    """
    g = len(group)
    longest = lengths[group[0]]
    mantissas = _new_chart(scores, lengths, group)  # a row holds scores until its width is reached
    exponents = np.empty_like(mantissas)
    peaks = np.empty_like(mantissas)
    totals = np.zeros_like(mantissas)
    scratch = np.empty(longest * g, np.float32)
    for width in range(1, longest + 1):
        span_count = (longest - width + 1) * g
        peak = peaks[width, :span_count]
        total = totals[width, :span_count]
        weights = scratch[:span_count]
        if width == 1:  # a word has no splits, and only its own score
            peak[:] = 0.0
            total[:] = 1.0
        else:
            peak[:] = _LOWEST_PEAK
        _max_over_splits(exponents, width, g, peak)
        for k in range(1, width):
            _split_weights(mantissas, exponents, width, k, g, peak, weights)
            _accumulate(total, weights)

        for span in range(span_count):  # multiply by exp(score), and move the powers of two into the exponent
            power = mantissas[width, span] / math.log(2)
            if power == -np.inf or total[span] == 0:
                mantissas[width, span] = 0
                exponents[width, span] = -np.inf
            else:
                whole = np.floor(power)
                fraction = np.float32(power - whole)
                mantissa, carry = math.frexp(total[span] * np.exp2(fraction))
                mantissas[width, span] = mantissa
                exponents[width, span] = peak[span] + whole + carry

    for s, sentence in enumerate(group):
        length = lengths[sentence]
        log_partition[sentence] = exponents[length, s] * math.log(2) + np.log(mantissas[length, s])
    return mantissas, exponents, peaks, totals


@_compiled
def _outside(
    mantissas: np.ndarray,
    exponents: np.ndarray,
    peaks: np.ndarray,
    totals: np.ndarray,
    lengths: np.ndarray,
    group: np.ndarray,
    log_partition: np.ndarray,
    marginals: np.ndarray,
) -> None:
    """Fill in the group's marginals. A span hands its own to the two parts of each split, by the split's weight."""
    g = len(group)
    longest = lengths[group[0]]
    chart = np.zeros_like(mantissas)
    for s, sentence in enumerate(group):
        if log_partition[sentence] != -np.inf:
            chart[lengths[sentence], s] = 1

    scratch = np.empty(longest * g, np.float32)
    for width in range(longest, 1, -1):
        span_count = (longest - width + 1) * g
        per_weight = totals[width, :span_count]  # each total is overwritten, since it is not needed again
        for span in range(span_count):
            total = per_weight[span]
            per_weight[span] = chart[width, span] / total if total != 0 else 0
        handed_down = scratch[:span_count]
        for k in range(1, width):
            _split_weights(mantissas, exponents, width, k, g, peaks[width], handed_down)
            for span in range(span_count):
                handed_down[span] *= per_weight[span]
            _accumulate(chart[k], handed_down)
            _accumulate(chart[width - k, k * g :], handed_down)

    for s, sentence in enumerate(group):
        for i in range(lengths[sentence]):
            for j in range(i + 1, lengths[sentence] + 1):
                marginals[sentence, i, j] = chart[j - i, i * g + s]


@_compiled
def _best_scores(scores: np.ndarray, lengths: np.ndarray, group: np.ndarray) -> np.ndarray:
    """A chart with the score of the best subtree over each span."""
    g = len(group)
    longest = lengths[group[0]]
    chart = _new_chart(scores, lengths, group)
    scratch = np.empty(longest * g, np.float32)
    for width in range(2, longest + 1):
        span_count = (longest - width + 1) * g
        best = scratch[:span_count]
        best[:] = -np.inf
        _max_over_splits(chart, width, g, best)
        _accumulate(chart[width], best)
    return chart


@_compiled
def _read_trees(chart: np.ndarray, lengths: np.ndarray, group: np.ndarray, trees: np.ndarray) -> None:
    """Write a row (sentence, i, j) into trees[sentence] for each span of its best tree, parents first.

    Finding the best split again, for the tree's own spans only, is cheaper than storing them all.
    """
    g = len(group)
    for s, sentence in enumerate(group):
        length = lengths[sentence]
        if chart[length, s] == -np.inf:
            continue
        starts = trees[sentence, :, 1]
        ends = trees[sentence, :, 2]
        starts[0] = 0
        ends[0] = length
        for row in range(2 * length - 1):
            trees[sentence, row, 0] = sentence
            i = starts[row]
            j = ends[row]
            if j - i == 1:
                continue
            split = i + 1
            best = np.float32(-np.inf)
            for k in range(i + 1, j):
                both = chart[k - i, i * g + s] + chart[j - k, k * g + s]
                if both > best:
                    split = k
                    best = both
            left_row = row + 1
            right_row = left_row + 2 * (split - i) - 1  # after all the spans of the left part
            starts[left_row] = i
            ends[left_row] = split
            starts[right_row] = split
            ends[right_row] = j
