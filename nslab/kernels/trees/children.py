"""What a composition function is given: the children of some parents, however many each has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from nslab.errors import InputError
from nslab.kernels.arguments import to_device
from nslab.kernels.states import State, fields, take


@dataclass(frozen=True)
class Children:
    """`states` has a row for each child: the first parent's from left to right, then the second's, and so on.

    Nothing is padded. The methods take any tensor with those same rows.
    """

    states: State
    counts: np.ndarray
    """How many children each parent has."""

    @cached_property
    def parents(self) -> Tensor:
        """The row of each child's parent."""
        return self._tensor(np.repeat(np.arange(len(self.counts)), self.counts))

    def sum(self, values: Tensor) -> Tensor:
        """[children, ...] to [parents, ...]."""
        return values.new_zeros(len(self.counts), *values.shape[1:]).index_add(0, self.parents, values)

    def spread(self, values: Tensor) -> Tensor:
        """[parents, ...] to [children, ...]: each child gets its parent's row."""
        return values.index_select(0, self.parents)

    def read_both_ways(
        self, values: Tensor, rightward: nn.LSTM, leftward: nn.LSTM, *, keep: int = 0
    ) -> Tensor:
        """Run two one-layer LSTMs over each parent's children, and join their last outputs: [parents, 2 * hidden].

        `leftward` reads from right to left, after the first `keep` children, such as a phrase's label.
        """
        order = np.argsort(-self.counts, kind="stable")  # longest first, so that the last rows finish first
        counts, starts = self.counts[order], (np.cumsum(self.counts) - self.counts)[order]
        steps, rows = np.nonzero(np.arange(counts[0])[:, None] < counts)
        mirrored = np.where(steps < keep, steps, counts[rows] - 1 - steps + keep)
        sequences = take(values, np.concatenate([starts[rows] + steps, starts[rows] + mirrored]))
        ends = _last_outputs(
            [rightward, leftward], sequences.unflatten(0, (2, -1)), np.bincount(steps).tolist()
        )
        return take(ends.transpose(0, 1), np.argsort(order)).flatten(1)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return to_device(array, fields(self.states)[0].device)


def _last_outputs(lstms: list[nn.LSTM], inputs: Tensor, sizes: list[int]) -> Tensor:
    """Step LSTMs side by side over inputs [lstm, rows, d], whose rows are sizes[t] sequences for each step t.

    This is what `nn.LSTM` does with a packed sequence, in half the operations, and with no product spent on
    the zero state, which matters when most sequences have two or three items.
    """
    hidden, width = lstms[0].hidden_size, inputs.shape[-1]
    expected = [(4 * hidden, width), (4 * hidden, hidden), (4 * hidden,), (4 * hidden,)]
    if any([weight.shape for weight in lstm.parameters()] != expected for lstm in lstms):
        raise InputError(
            f"both readers must be nn.LSTM({width}, {hidden}), of one layer and direction; got {lstms}"
        )
    W, U, bias, other_bias = (torch.stack(same) for same in zip(*(lstm.parameters() for lstm in lstms)))
    first, *later = torch.baddbmm((bias + other_bias)[:, None], inputs, W.mT).split(sizes, 1)
    i, _, g, o = first.chunk(4, 2)
    c = i.sigmoid() * g.contiguous().tanh()  # tanh is slow on a strided tensor
    h, finished = o.sigmoid() * c.tanh(), []
    for gates in later:
        if (live := gates.shape[1]) < h.shape[1]:
            (h, done), c = h.split([live, h.shape[1] - live], 1), c[:, :live]
            finished.append(done)
        i, f, g, o = torch.baddbmm(gates, h, U.mT).chunk(4, 2)
        c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.contiguous().tanh())
        h = o.sigmoid() * c.tanh()
    return torch.cat([h, *reversed(finished)], 1)
