"""The stack workload: an RNN grammar's forward and backward pass, with nslab's planning inside the timing."""

import numpy as np
import torch
from measure import Work
from torch import Tensor, nn
from tree_work import random_tree, with_gradients

from nslab import kernels
from nslab.structures import Tree


def top_down_pops(tree: Tree) -> list[int]:
    """An RNNG's actions: open a phrase, generate a word, or reduce a phrase's label and children."""
    if tree.height == 1:
        return [0]
    pops = [0]
    for child in tree.children:
        pops += top_down_pops(child)
    pops.append(1 + len(tree.children))
    return pops


class Composition(nn.Module):
    """The RNNG's: two LSTMs read the label, and then the children in opposite orders."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(size, size)
        self.leftward = nn.LSTM(size, size)
        self.merge = nn.Linear(2 * size, size)

    def forward(self, children: kernels.Children, _: Tensor) -> Tensor:
        last_outputs = children.read_both_ways(children.states, self.rightward, self.leftward, keep=1)
        return self.merge(last_outputs).relu()

    def one_phrase(self, label: Tensor, *children: Tensor) -> Tensor:
        _, (rightward, _) = self.rightward(torch.stack([label, *children]))  # [1, size]
        _, (leftward, _) = self.leftward(torch.stack([label, *reversed(children)]))
        return self.merge(torch.cat([rightward[0], leftward[0]])).relu()


def rnng(device: torch.device, batch: int, words: int, size: int = 128) -> dict[str, Work]:
    """The top of the stack after every action, in three ways."""
    sentences = [top_down_pops(random_tree(words, 4)) for _ in range(batch)]
    lengths = np.array([len(sentence) for sentence in sentences])
    steps = int(lengths.max())
    pops = np.array([sentence + [0] * (steps - len(sentence)) for sentence in sentences])
    pushes = np.arange(steps) < lengths[:, None]
    follows_an_action = np.pad(pushes, [(0, 0), (1, 0)])  # [b, t + 1]
    counted = torch.from_numpy(np.flatnonzero(follows_an_action)).to(device)

    cell = nn.LSTMCell(size, size).to(device)
    compose = Composition(size).to(device)
    inputs = torch.randn(batch, steps, size, device=device, requires_grad=True)
    zero = torch.zeros(size, device=device)
    empty = (zero, zero)
    weights = [inputs, *cell.parameters(), *compose.parameters()]

    def result(tops: Tensor) -> list[Tensor]:
        """From states [b, t + 1, size], of which those that follow a real action count."""
        return with_gradients(tops.flatten(0, 1).index_select(0, counted), *weights)

    def at_once() -> list[Tensor]:
        h, _ = kernels.stack_rnn(inputs, pops, pushes, cell=cell, empty=empty, compose=compose).tops
        return result(h)

    def step_by_step() -> list[Tensor]:
        stacks = kernels.Stacks(batch, cell=cell, empty=empty, compose=compose)
        tops = [stacks.tops[0]]
        for action in zip(inputs.unbind(1), pops.T, pushes.T):
            stacks = stacks.step(*action)
            tops.append(stacks.tops[0])
        return result(torch.stack(tops, 1))

    def one_at_a_time() -> list[Tensor]:
        tops = []
        for sentence_inputs, pop_counts in zip(inputs.unbind(), sentences):
            items = []
            states = [empty]
            for item, count in zip(sentence_inputs.unbind(), pop_counts):
                if count:
                    item = compose.one_phrase(*items[-count:])
                    del items[-count:]
                    del states[-count:]
                h, c = cell(item, states[-1])
                items.append(item)
                states.append((h, c))
                tops.append(h)
        return with_gradients(torch.stack(tops), *weights)

    return {"nslab": at_once, "nslab, step by step": step_by_step, "one sentence at a time": one_at_a_time}
