"""The stack RNN of `stack.py`, an action at a time, for sampling and beam search."""

import copy

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import Integers, host_integers
from nslab.kernels.stack.rnn import Cell, Compose, checked_actions
from nslab.kernels.states import State, each, fields, require_rows, take
from nslab.kernels.trees.children import Children


class Stacks:
    """A batch of stacks, which start empty. `step` and `select` return new ones, and leave these usable.

    A stack is only a pointer into a store of entries, which all stacks descended from these share. So a
    beam's hypotheses can be copied and reordered without touching the device. The store is freed with the last
    of them.
    """

    def __init__(self, count: int, *, cell: Cell, empty: State, compose: Compose | None = None) -> None:
        self._cell, self._compose, self._store = cell, compose, _Store(empty)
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
        masked = isinstance(rows, np.ndarray | Tensor) and str(rows.dtype).endswith("bool")
        if masked or chosen.ndim != 1 or not ((chosen >= 0) & (chosen < len(self))).all():
            raise InputError(f"rows must be a list of stack numbers, from 0 to {len(self) - 1}")
        return self._pointing_at(self._tops[chosen])

    def step(self, inputs: Tensor, pops: Integers, pushes: Integers | None = None) -> "Stacks":
        """Take one action on each stack, from inputs [b, d] and arrays `pops` and `pushes` [b]."""
        store = self._store
        require_rows("inputs", inputs, len(self), "stack", like=store.items)
        counts, pushed = checked_actions(pops, pushes, "b", (len(self),), self._compose)
        if (short := np.flatnonzero(counts > self.depths)).size:
            row = short[0]
            raise InputError(f"pops[{row}] is {counts[row]}, but the stack holds only {self.depths[row]}")
        tops, popped = self._tops.copy(), np.zeros((len(self), counts.max(initial=0)), dtype=np.int64)
        for turn in range(popped.shape[1]):
            rows = np.flatnonzero(counts > turn)
            popped[rows, counts[rows] - 1 - turn], tops[rows] = tops[rows], store.beneath[tops[rows]]
        plain, composed = np.flatnonzero(pushed & (counts == 0)), np.flatnonzero(pushed & (counts > 0))
        items = take(inputs, plain)
        if composed.size and self._compose is not None:
            entries = popped[composed]
            children = Children(take(store.items, entries[entries > 0]), counts[composed])
            phrases = self._compose(children, take(inputs, composed))
            require_rows("what `compose` returns", phrases, len(composed), "parent", like=items)
            items = torch.cat([items, phrases])
        if (rows := np.concatenate([plain, composed])).size:
            states = self._cell(items, take(store.states, tops[rows]))
            require_rows("the new state", states, len(rows), "push", like=store.states)
            tops[rows] = store.add(items, states, tops[rows])
        return self._pointing_at(tops)

    def _pointing_at(self, tops: np.ndarray) -> "Stacks":
        stacks = copy.copy(self)
        stacks._tops = tops
        return stacks


class _Store:
    """Every entry ever pushed: its item, its state, and the entry beneath. Entry 0 is the empty stack."""

    def __init__(self, empty: State) -> None:
        self.states: State = each(lambda tensor: tensor[None], empty)
        self.items: State = None
        self.beneath, self.depths = np.zeros(1, dtype=np.int64), np.zeros(1, dtype=np.int64)
        self.size = 1

    def add(self, items: Tensor, states: State, beneath: np.ndarray) -> np.ndarray:
        """Append entries, and return their numbers."""
        new = slice(self.size, self.size + len(items))
        if self.items is None:
            self.items = items.new_zeros(1, *items.shape[1:])
        if new.stop > len(self.beneath):  # at least doubling, so that the copying is linear in all

            def grown(tensor: Tensor) -> Tensor:
                return torch.cat([tensor, tensor.new_zeros(new.stop, *tensor.shape[1:])])

            self.items, self.states = grown(self.items), each(grown, self.states)
            self.beneath, self.depths = (
                np.pad(array, (0, new.stop)) for array in (self.beneath, self.depths)
            )
        for column, rows in zip((self.items, *fields(self.states)), (items, *fields(states))):
            column[new] = rows
        self.beneath[new], self.depths[new], self.size = beneath, self.depths[beneath] + 1, new.stop
        return np.arange(new.start, new.stop)
