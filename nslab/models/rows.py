"""Working with one row for each sentence or state."""

import numpy as np
from torch import Tensor

from nslab.data.vocabulary import PAD
from nslab.kernels.arguments import to_device


def padded_ids(rows: list[list[int]]) -> np.ndarray:
    """[rows, longest], filled out with `PAD`."""
    longest = max(map(len, rows))
    padded = [row + [PAD] * (longest - len(row)) for row in rows]
    return np.array(padded, dtype=np.int64)


def pick(scores: Tensor, columns: np.ndarray) -> Tensor:
    """One score from each row: [n, choices] to [n]."""
    index = to_device(columns, scores.device)[:, None]
    return scores.gather(1, index)[:, 0]


def sum_by_group(scores: Tensor, groups: np.ndarray, count: int) -> Tensor:
    """Scores [n] to sums [count], where score i belongs to the sum with the number groups[i]."""
    return scores.new_zeros(count).index_add(0, to_device(groups, scores.device), scores)
