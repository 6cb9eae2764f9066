"""The stack RNN of `rnn.py`, an action at a time, for sampling and beam search."""

import copy

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import Integers, host_integers
from nslab.kernels.stack.rnn import Cell, Compose, checked_actions
from nslab.kernels.states import State, map_tensors, require_rows, take, tensors_of
from nslab.kernels.trees.children import Children


class Stacks:
    """A batch of stacks, which start empty. `step` and `select` return new ones, and leave these usable.

    A stack is only a pointer into a store of entries, which all stacks descended from these share. So a
    beam's hypotheses can be copied and reordered without touching the device. The store is freed with the last
    of them.
    """

    def __init__(self, count: int, *, cell: Cell, empty: State, compose: Compose | None = None) -> None:
        self._cell = cell
        self._compose = compose
        self._store = _Store(empty)
        self._tops = np.zeros(count, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._tops)

    @property
    def tops(self) -> State:
        """Each stack's state, [b, ...]."""
        return take(self._store.states, self._tops)

    @property
    def depths(self) -> np.ndarray:
        """How many items each stack holds."""
        return self._store.depths[self._tops]

    def select(self, rows: Integers) -> "Stacks":
        """The stacks with these numbers, in this order. A number may be repeated."""
        chosen = host_integers("rows", rows)
        is_mask = isinstance(rows, np.ndarray | Tensor) and rows.dtype in (np.bool_, torch.bool)
        in_range = (chosen >= 0) & (chosen < len(self))
        if is_mask or chosen.ndim != 1 or not in_range.all():
            raise InputError(f"rows must be a list of stack numbers, from 0 to {len(self) - 1}")
        return self._pointing_at(self._tops[chosen])

    def step(self, inputs: Tensor, pops: Integers, pushes: Integers | None = None) -> "Stacks":
        """Take one action on each stack, from inputs [b, d] and arrays `pops` and `pushes` [b]."""
        store = self._store
        require_rows("inputs", inputs, len(self), "stack", like=store.items)
        pop_counts, is_push = checked_actions(pops, pushes, "b", (len(self),), self._compose)
        tops, popped = self._pop(pop_counts)

        shifting = np.flatnonzero(is_push & (pop_counts == 0))
        reducing = np.flatnonzero(is_push & (pop_counts > 0))
        items = take(inputs, shifting)
        if reducing.size and self._compose is not None:
            entries = popped[reducing]
            children = Children(take(store.items, entries[entries > 0]), pop_counts[reducing])
            phrases = self._compose(children, take(inputs, reducing))
            require_rows("what `compose` returns", phrases, len(reducing), "parent", like=items)
            items = torch.cat([items, phrases])

        pushing = np.concatenate([shifting, reducing])
        if pushing.size:
            beneath = tops[pushing]
            states = self._cell(items, take(store.states, beneath))
            require_rows("the new state", states, len(pushing), "push", like=store.states)
            tops[pushing] = store.add(items, states, beneath)
        return self._pointing_at(tops)

    def _pop(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The entry left on top of each stack, and its popped entries from the bottom up, padded with 0."""
        too_shallow = np.flatnonzero(counts > self.depths)
        if too_shallow.size:
            row = too_shallow[0]
            raise InputError(f"pops[{row}] is {counts[row]}, but the stack holds only {self.depths[row]}")
        most = counts.max(initial=0)
        tops = self._tops.copy()
        popped = np.zeros((len(self), most), dtype=np.int64)
        for turn in range(most):
            rows = np.flatnonzero(counts > turn)
            popped[rows, counts[rows] - 1 - turn] = tops[rows]
            tops[rows] = self._store.beneath[tops[rows]]
        return tops, popped

    def _pointing_at(self, tops: np.ndarray) -> "Stacks":
        stacks = copy.copy(self)
        stacks._tops = tops
        return stacks


class _Store:
    """Every entry ever pushed: its item, its state, and the entry beneath. Entry 0 is the empty stack."""

    def __init__(self, empty: State) -> None:
        self.states: State = map_tensors(lambda tensor: tensor[None], empty)
        self.items: State = None  # until the first push shows their shape
        self.beneath = np.zeros(1, dtype=np.int64)
        self.depths = np.zeros(1, dtype=np.int64)
        self.size = 1

    def add(self, items: Tensor, states: State, beneath: np.ndarray) -> np.ndarray:
        """Append entries, and return their numbers."""
        start = self.size
        stop = start + len(items)
        if self.items is None:
            self.items = items.new_zeros(1, *items.shape[1:])
        if stop > len(self.beneath):
            self._grow(stop)  # at least doubling, so that the copying is linear in all
        self.items[start:stop] = items
        for stored, new in zip(tensors_of(self.states), tensors_of(states)):
            stored[start:stop] = new
        self.beneath[start:stop] = beneath
        self.depths[start:stop] = self.depths[beneath] + 1
        self.size = stop
        return np.arange(start, stop)

    def _grow(self, extra: int) -> None:
        """Make room for this many more entries."""

        def padded(tensor: Tensor) -> Tensor:
            return torch.cat([tensor, tensor.new_zeros(extra, *tensor.shape[1:])])

        self.items = padded(self.items)
        self.states = map_tensors(padded, self.states)
        self.beneath = np.pad(self.beneath, (0, extra))
        self.depths = np.pad(self.depths, (0, extra))
