"""Span charts compiled for the CPU.

Log space would need an `exp` in the cubic loop, and plain probabilities overflow. So each cell holds its
number as `mantissa * 2 ** exponent`, both float32. The exponent is a whole number, or -inf for zero, and
2 to a whole power is a shift of bits. The loop then only adds and multiplies, and the compiler vectorises it.

Sentences of similar length are taken a group at a time. In a group of g, span (i, i + width) of sentence s
is at `chart[width, i * g + s]`, so the left parts of all the spans of one width are one contiguous run, and
so are the right parts.
"""

import math

import numpy as np
import torch
from torch import Tensor

from nslab.kernels.compiling import compiled

GROUP_SIZE = 16
"""Enough sentences to fill the vector lanes, and few enough for the charts to stay in the cache."""

# A float32 holds 2 ** power as power + 127, above 23 bits of fraction.
_EXPONENT_BIAS = np.float32(127)
_FRACTION_BITS = 23
_NEGLIGIBLE_POWER = np.float32(-64)
_NEGLIGIBLE_LOG = np.float32(-50)
_LOWEST_PEAK = np.finfo(np.float32).min  # finite, so that it can be subtracted from -inf

_LOG_2 = math.log(2)
_LOG2_E = 1 / math.log(2)
_TAYLOR_COEFFICIENTS = tuple(np.float32(1 / math.factorial(degree)) for degree in range(7, -1, -1))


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


def sum_labels(scores: Tensor, lengths: np.ndarray) -> tuple[Tensor, list[Tensor]]:
    """The log of each span's sum over its labels, [b, i, j], and what `share_among_labels` will need."""
    array = scores.contiguous().numpy()
    span_count = (lengths * (lengths + 1) // 2).sum()
    weights = np.empty((span_count, array.shape[3]), np.float32)
    sums = np.empty(span_count, np.float32)
    span_scores = np.zeros(array.shape[:3], np.float32)
    _sum_labels(array, lengths, weights, sums, span_scores)
    return torch.from_numpy(span_scores), [torch.from_numpy(weights), torch.from_numpy(sums)]


def share_among_labels(gradient: Tensor, lengths: np.ndarray, weights: Tensor, sums: Tensor) -> Tensor:
    """[b, i, j] to [b, i, j, label], in proportion to the labels' weights."""
    shares = np.empty((*gradient.shape, weights.shape[1]), np.float32)
    _share_among_labels(gradient.contiguous().numpy(), lengths, weights.numpy(), sums.numpy(), shares)
    return torch.from_numpy(shares)


def _groups(lengths: np.ndarray) -> list[np.ndarray]:
    """The numbers of the sentences in each group, longest first."""
    order = np.argsort(-lengths, kind="stable")
    return [order[start : start + GROUP_SIZE] for start in range(0, len(order), GROUP_SIZE)]


@compiled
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


@compiled
def _max_over_splits(chart: np.ndarray, width: int, g: int, best: np.ndarray, spare: np.ndarray) -> None:
    """Set `best` to the largest sum of a left and a right part, for each span of a width of 2 or more.

    The maxima pass to and fro between two rows. In place they would compile to masked stores, which are
    several times slower on some of AMD's processors.
    """
    before, after = (best, spare) if width % 2 else (spare, best)  # so that the last split writes to `best`
    for span in range(len(best)):
        before[span] = -np.inf
    for k in range(1, width):
        left = chart[k]
        right = chart[width - k, k * g :]
        for span in range(len(best)):
            both = left[span] + right[span]
            after[span] = both if both > before[span] else before[span]
        before, after = after, before


@compiled
def _two_to_the(power: np.float32) -> np.float32:
    """For a whole power below 128. A very negative one gives 0, and so does the NaN of -inf minus -inf."""
    power = power if power > _NEGLIGIBLE_POWER else -_EXPONENT_BIAS  # which gives the bits of 0.0
    biased_power = np.int32(power + _EXPONENT_BIAS)
    return np.int32(biased_power << _FRACTION_BITS).view(np.float32)


@compiled
def _small_exp(x: np.float32) -> np.float32:
    """exp(x) to float32's precision, if |x| <= log(2) / 2. Unlike the C library's, it can be vectorised."""
    total = np.float32(0)
    for coefficient in _TAYLOR_COEFFICIENTS:
        total = total * x + coefficient
    return total


@compiled
def _add_split(
    mantissas: np.ndarray,
    exponents: np.ndarray,
    width: int,
    k: int,
    g: int,
    peak: np.ndarray,
    total: np.ndarray,
) -> None:
    """Add left * right / 2 ** peak to `total`, for the split of each span after its first k words."""
    left_mantissas = mantissas[k]
    left_exponents = exponents[k]
    right_mantissas = mantissas[width - k, k * g :]
    right_exponents = exponents[width - k, k * g :]
    for span in range(len(total)):
        power = left_exponents[span] + right_exponents[span] - peak[span]
        total[span] += left_mantissas[span] * right_mantissas[span] * _two_to_the(power)


@compiled
def _finish_spans(mantissas: np.ndarray, exponents: np.ndarray, peak: np.ndarray, total: np.ndarray) -> None:
    """Replace each score in `mantissas` by exp(score) * total * 2 ** peak, as a mantissa and an exponent."""
    for span in range(len(total)):
        power = mantissas[span] * _LOG2_E  # in float64, so that a large score keeps its fraction
        whole = np.rint(power)
        value = total[span] * _small_exp(np.float32((power - whole) * _LOG_2))
        carry = np.float32(np.float32(value).view(np.int32) >> _FRACTION_BITS) - _EXPONENT_BIAS
        is_zero = (power == -np.inf) | (total[span] == 0)
        mantissas[span] = np.float32(0) if is_zero else value * _two_to_the(-carry)
        exponents[span] = -np.inf if is_zero else peak[span] + whole + carry


@compiled
def _accumulate(into: np.ndarray, values: np.ndarray) -> None:
    for span in range(len(values)):
        into[span] += values[span]


@compiled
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
    spare = np.empty(longest * g, np.float32)
    for width in range(1, longest + 1):
        span_count = (longest - width + 1) * g
        peak = peaks[width, :span_count]
        total = totals[width, :span_count]
        if width == 1:  # a word has no splits, and only its own score
            peak[:] = 0.0
            total[:] = 1.0
        else:
            _max_over_splits(exponents, width, g, peak, spare)
        for k in range(1, width):
            _add_split(mantissas, exponents, width, k, g, peak, total)
        _finish_spans(mantissas[width], exponents[width], peak, total)

    for s, sentence in enumerate(group):
        length = lengths[sentence]
        log_partition[sentence] = exponents[length, s] * math.log(2) + np.log(mantissas[length, s])
    return mantissas, exponents, peaks, totals


@compiled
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
        peak = peaks[width]
        handed_down = scratch[:span_count]
        for k in range(1, width):
            left_mantissas = mantissas[k]
            left_exponents = exponents[k]
            right_mantissas = mantissas[width - k, k * g :]
            right_exponents = exponents[width - k, k * g :]
            left_marginals = chart[k]
            for span in range(span_count):
                power = left_exponents[span] + right_exponents[span] - peak[span]
                weight = left_mantissas[span] * right_mantissas[span] * _two_to_the(power)
                handed_down[span] = weight * per_weight[span]
                left_marginals[span] += handed_down[span]
            _accumulate(chart[width - k, k * g :], handed_down)  # apart, since the two parts may share a row

    for s, sentence in enumerate(group):
        for i in range(lengths[sentence]):
            for j in range(i + 1, lengths[sentence] + 1):
                marginals[sentence, i, j] = chart[j - i, i * g + s]


@compiled
def _best_scores(scores: np.ndarray, lengths: np.ndarray, group: np.ndarray) -> np.ndarray:
    """A chart with the score of the best subtree over each span."""
    g = len(group)
    longest = lengths[group[0]]
    chart = _new_chart(scores, lengths, group)
    scratch = np.empty(longest * g, np.float32)
    spare = np.empty(longest * g, np.float32)
    for width in range(2, longest + 1):
        span_count = (longest - width + 1) * g
        best = scratch[:span_count]
        _max_over_splits(chart, width, g, best, spare)
        _accumulate(chart[width], best)
    return chart


@compiled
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


@compiled
def _sum_labels(
    scores: np.ndarray, lengths: np.ndarray, weights: np.ndarray, sums: np.ndarray, span_scores: np.ndarray
) -> None:
    """Fill in the last three. Each real span has a row of weights, of which the largest is 1, and their sum."""
    label_count = scores.shape[3]
    row = 0
    for sentence, length in enumerate(lengths):
        for i in range(length):
            first_row = row
            for j in range(i + 1, length + 1):
                peak = _LOWEST_PEAK
                for label in range(label_count):
                    score = scores[sentence, i, j, label]
                    peak = score if score > peak else peak
                for label in range(label_count):
                    weights[row, label] = scores[sentence, i, j, label] - peak
                span_scores[sentence, i, j] = peak
                row += 1

            _exponentiate(weights[first_row:row].reshape(-1))  # one span has too few to fill the lanes
            for offset in range(length - i):
                total = np.float32(0)
                for weight in weights[first_row + offset]:
                    total += weight
                sums[first_row + offset] = total
                span_scores[sentence, i, i + 1 + offset] += np.log(total)


@compiled
def _exponentiate(logs: np.ndarray) -> None:
    """In place, for logarithms that are not positive."""
    for place in range(len(logs)):
        x = _NEGLIGIBLE_LOG if logs[place] < _NEGLIGIBLE_LOG else logs[place]
        whole = np.rint(x * np.float32(_LOG2_E))
        logs[place] = _small_exp(x - whole * np.float32(_LOG_2)) * _two_to_the(whole)


@compiled
def _share_among_labels(
    gradient: np.ndarray, lengths: np.ndarray, weights: np.ndarray, sums: np.ndarray, shares: np.ndarray
) -> None:
    row = 0
    for sentence, length in enumerate(lengths):
        for i in range(shares.shape[1]):
            shares[sentence, i] = 0  # a start at a time, so that it is still in the cache below
            for j in range(i + 1, length + 1):
                per_weight = gradient[sentence, i, j] / sums[row] if sums[row] != 0 else np.float32(0)
                for label in range(shares.shape[3]):
                    shares[sentence, i, j, label] = per_weight * weights[row, label]
                row += 1
