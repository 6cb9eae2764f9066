"""Batches of examples of similar length, cut from tensors that stay on the device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from nslab.data.vocabulary import PAD
from nslab.errors import InputError

Batch = tuple[Any, ...]


def pad(sequences: Sequence[Sequence[int]], device: torch.device | str | None = None) -> Tensor:
    """Integer sequences as the rows of one tensor, with `PAD` after the shorter ones."""
    rows = np.full((len(sequences), max(map(len, sequences), default=0)), PAD, dtype=np.int64)
    for row, sequence in zip(rows, sequences):
        row[: len(sequence)] = sequence
    return torch.from_numpy(rows).to(device)


class Batches:
    """`batches(step)` is the batch for that step, so a resumed run needs no loader state.

    An example is a tuple of fields, each a sequence of ids or one number. A batch has a tensor for each
    field. Every epoch shuffles the examples, sorts each run of `pool` batches by length, and shuffles the
    batches. A larger pool wastes less on padding; a smaller one keeps batches more varied.
    """

    def __init__(
        self,
        examples: Sequence[Sequence[Any]],
        size: int,
        *,
        seed: int = 0,
        pool: int = 8,
        device: torch.device | str | None = None,
    ) -> None:
        if not len(examples) or size < 1 or pool < 1:
            raise InputError(
                f"batches need examples, and a size and pool of 1 or more; got {len(examples)} examples, "
                f"size {size} and pool {pool}"
            )
        if len({len(example) for example in examples}) > 1:
            raise InputError("every example must have the same number of fields")
        self.size = size
        self.seed = seed
        self.pool = pool
        self.fields: list[Tensor] = []
        self._lengths = np.zeros((len(examples[0]), len(examples)), dtype=np.int64)
        for lengths, values in zip(self._lengths, zip(*examples)):
            if np.ndim(values[0]):
                lengths[:] = [len(value) for value in values]
                self.fields.append(pad(values, device))
            else:
                self.fields.append(torch.tensor(values, device=device or "cpu"))
        self._epoch = -1
        self._plan: list[tuple[Tensor, list[int]]] = []

    def __len__(self) -> int:
        """The number of steps in an epoch."""
        return math.ceil(self._lengths.shape[1] / self.size)

    def __call__(self, step: int) -> Batch:
        epoch, index = divmod(step, len(self))
        if epoch != self._epoch:
            self._plan = self._shuffle(epoch)
            self._epoch = epoch
        rows, widths = self._plan[index]
        return tuple(
            field[rows, :width] if field.ndim > 1 else field[rows]
            for field, width in zip(self.fields, widths)
        )

    def contents(self) -> tuple[Any, ...]:
        """Everything that decides the batches."""
        return self.fields, self._lengths, self.size, self.seed, self.pool

    def _shuffle(self, epoch: int) -> list[tuple[Tensor, list[int]]]:
        """Each batch's rows, on the device, and the width of each of its fields."""
        generator = np.random.default_rng([self.seed, epoch])
        order = generator.permutation(self._lengths.shape[1])
        pools = np.arange(len(order)) // (self.size * self.pool)
        order = order[np.lexsort((self._lengths.sum(0)[order], pools))]
        on_device = torch.from_numpy(order).to(self.fields[0].device)
        plan = []
        for index in generator.permutation(len(self)):
            cut = slice(index * self.size, (index + 1) * self.size)
            widths = self._lengths[:, order[cut]].max(1).tolist()
            plan.append((on_device[cut], widths))
        return plan
