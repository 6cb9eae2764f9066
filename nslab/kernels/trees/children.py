"""What a composition function is given: the children of some parents, however many each has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from nslab.errors import InputError
from nslab.kernels.arguments import to_device
from nslab.kernels.states import State, take, tensors_of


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
        parents = np.repeat(np.arange(len(self.counts)), self.counts)
        return to_device(parents, tensors_of(self.states)[0].device)

    def sum(self, values: Tensor) -> Tensor:
        """[children, ...] to [parents, ...]."""
        zeros = values.new_zeros(len(self.counts), *values.shape[1:])
        return zeros.index_add(0, self.parents, values)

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
        counts = self.counts[order]
        first_children = (np.cumsum(self.counts) - self.counts)[order]

        # One entry for each child, step by step and within a step parent by parent.
        is_reading = np.arange(counts[0])[:, None] < counts  # [step, parent]
        steps, parents = np.nonzero(is_reading)
        mirrored_steps = np.where(steps < keep, steps, counts[parents] - 1 - steps + keep)
        rightward_rows = first_children[parents] + steps
        leftward_rows = first_children[parents] + mirrored_steps
        inputs = take(values, np.concatenate([rightward_rows, leftward_rows]))
        inputs = inputs.unflatten(0, (2, -1))  # [direction, children, d]

        step_sizes = np.bincount(steps).tolist()
        outputs = _last_outputs([rightward, leftward], inputs, step_sizes)  # [direction, parents, hidden]
        in_given_order = take(outputs.transpose(0, 1), np.argsort(order))
        return in_given_order.flatten(1)


def _last_outputs(lstms: list[nn.LSTM], inputs: Tensor, step_sizes: list[int]) -> Tensor:
    """Step LSTMs side by side over inputs [lstm, rows, d], whose rows are step_sizes[t] sequences for each step t.

    This is what `nn.LSTM` does with a packed sequence, in half the operations, and with no product spent on
    the zero state, which matters when most sequences have two or three items.
    """
    input_weights, hidden_weights, bias = _stacked_weights(lstms, inputs.shape[-1])
    input_gates = torch.baddbmm(bias[:, None], inputs, input_weights.mT)  # [lstm, rows, 4 * hidden]
    first_step, *later_steps = input_gates.split(step_sizes, 1)

    i, _, g, o = first_step.chunk(4, 2)
    c = i.sigmoid() * g.contiguous().tanh()  # tanh is slow on a strided tensor
    h = o.sigmoid() * c.tanh()  # [lstm, sequences, hidden]
    finished = []
    for step in later_steps:
        continuing = step.shape[1]
        ending = h.shape[1] - continuing
        if ending:
            h, last_outputs = h.split([continuing, ending], 1)
            c = c[:, :continuing]
            finished.append(last_outputs)
        gates = torch.baddbmm(step, h, hidden_weights.mT)
        i, f, g, o = gates.chunk(4, 2)
        c = torch.addcmul(f.sigmoid() * c, i.sigmoid(), g.contiguous().tanh())
        h = o.sigmoid() * c.tanh()
    return torch.cat([h, *reversed(finished)], 1)


def _stacked_weights(lstms: list[nn.LSTM], input_size: int) -> tuple[Tensor, Tensor, Tensor]:
    """The input weights, the hidden weights and the summed biases, each with a first axis for the LSTMs."""
    hidden = lstms[0].hidden_size
    expected = [(4 * hidden, input_size), (4 * hidden, hidden), (4 * hidden,), (4 * hidden,)]
    parameters = [list(lstm.parameters()) for lstm in lstms]
    for weights in parameters:
        if [weight.shape for weight in weights] != expected:
            raise InputError(
                f"both readers must be nn.LSTM({input_size}, {hidden}), of one layer and direction; got {lstms}"
            )
    input_weights, hidden_weights, input_bias, hidden_bias = map(torch.stack, zip(*parameters))
    return input_weights, hidden_weights, input_bias + hidden_bias
