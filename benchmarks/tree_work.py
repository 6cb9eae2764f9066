"""The tree workloads: a forward and a backward pass, with nslab's planning inside the timing."""

import random
from itertools import pairwise

import numpy as np
import torch
from measure import Work
from peers import import_peer
from torch import Tensor, nn

from nslab import kernels
from nslab.structures import Tree

LSTMState = tuple[Tensor, Tensor]


def random_tree(words: int, most_children: int) -> Tree:
    """Cut the words into two or more runs at random, and each run likewise."""
    if words == 1:
        return Tree("X", ["w"])
    cut_count = random.randint(1, min(most_children, words) - 1)
    cuts = sorted(random.sample(range(1, words), cut_count))
    runs = pairwise([0, *cuts, words])
    return Tree("X", [random_tree(end - start, most_children) for start, end in runs])


def random_heads(words: int) -> list[int]:
    """A dependency tree: each phrase of a random tree is headed by the head of one of its parts."""
    heads: list[int] = []

    def head_of(tree: Tree) -> int:
        if tree.height == 1:
            heads.append(0)
            return len(heads)
        parts = [head_of(child) for child in tree.children]
        head = parts.pop(random.randrange(len(parts)))
        for dependent in parts:
            heads[dependent - 1] = head
        return head

    head_of(random_tree(words, 4))
    return heads


def with_gradients(h: Tensor, *weights: Tensor) -> list[Tensor]:
    """The states, and the gradient of their sum of squares by each of the weights."""
    gradients = torch.autograd.grad(h.square().sum(), weights, materialize_grads=True)
    return [h.detach(), *gradients]


def lstm_state(gates: Tensor, kept_memory: Tensor | None = None) -> LSTMState:
    i, o, u = gates.chunk(3, -1)
    c = i.sigmoid() * u.contiguous().tanh()
    if kept_memory is not None:
        c = c + kept_memory
    h = o.sigmoid() * c.tanh()
    return h, c


class ChildSum(nn.Module):
    """Tai, Socher and Manning's cell. The weights are named as pytorch-tree-lstm's, to be copied there."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.W_iou = nn.Linear(size, 3 * size)
        self.U_iou = nn.Linear(size, 3 * size, bias=False)
        self.W_f = nn.Linear(size, size)
        self.U_f = nn.Linear(size, size, bias=False)

    def forward(self, children: kernels.Children, x: Tensor | None = None) -> LSTMState:
        h, c = children.states  # [children, size]
        if x is None:  # a phrase has no word, which leaves only the biases
            iou_input = self.W_iou.bias
            forget_input = self.W_f.bias
        else:
            iou_input = self.W_iou(x)
            forget_input = children.spread(self.W_f(x))
        gates = iou_input + self.U_iou(children.sum(h))  # [parents, 3 * size]
        forget = torch.sigmoid(forget_input + self.U_f(h))
        return lstm_state(gates, children.sum(forget * c))


def child_sum(
    device: torch.device, batch: int, words: int, dependencies: bool, size: int = 150
) -> dict[str, Work]:
    """On dependency trees every node has a word. On binary phrase trees, only the leaves do."""
    if dependencies:
        trees = kernels.Forest.from_heads(random_heads(words) for _ in range(batch))
    else:
        trees = kernels.Forest.from_trees(random_tree(words, 2) for _ in range(batch))
    cell = ChildSum(size).to(device)
    x = torch.randn(len(trees), size, device=device)
    if not dependencies:
        x[trees.arities > 0] = 0

    def by_nslab() -> list[Tensor]:
        forest = kernels.Forest(trees.parents)
        leaves = lstm_state(cell.W_iou(x[forest.leaves]))
        h, _ = kernels.fold_up(forest, leaves, cell, x if dependencies else None)
        return with_gradients(h, *cell.parameters())

    def by_kernel() -> list[Tensor]:
        forest = kernels.Forest(trees.parents)
        h, _ = kernels.child_sum_lstm(forest, x, cell.W_iou, cell.U_iou, cell.W_f, cell.U_f)
        return with_gradients(h, *cell.parameters())

    ours = {"nslab": by_nslab, "nslab, child_sum_lstm": by_kernel}
    treelstm = import_peer("treelstm")
    if treelstm is None:
        return ours
    peer_cell = treelstm.TreeLSTM(size, size).to(device)
    peer_cell.load_state_dict(cell.state_dict())
    edges = np.array(sorted((parent, child) for child, parent in enumerate(trees.parents) if parent >= 0))
    node_order, edge_order = treelstm.calculate_evaluation_orders(edges, len(trees))
    plan = [torch.as_tensor(array, device=device) for array in (node_order, edges, edge_order)]

    def by_peer() -> list[Tensor]:
        h, _ = peer_cell(x, *plan)
        return with_gradients(h, *peer_cell.parameters())

    return {**ours, "pytorch-tree-lstm": by_peer}


def binary(device: torch.device, batch: int, words: int, size: int = 150) -> dict[str, Work]:
    """A binary Tree-LSTM, beside the matrix products that no implementation can avoid."""
    trees = kernels.Forest.from_trees(random_tree(words, 2) for _ in range(batch))
    W = nn.Linear(size, 3 * size).to(device)
    U = nn.Linear(2 * size, 5 * size).to(device)
    x = torch.randn(batch * words, size, device=device, requires_grad=True)

    def cell(left: LSTMState, right: LSTMState) -> LSTMState:
        left_h, left_c = left
        right_h, right_c = right
        all_gates = U(torch.cat([left_h, right_h], -1))
        gates, forget_left, forget_right = all_gates.split([3 * size, size, size], -1)
        kept_memory = forget_left.sigmoid() * left_c + forget_right.sigmoid() * right_c
        return lstm_state(gates, kept_memory)

    def by_nslab() -> list[Tensor]:
        forest = kernels.Forest(trees.parents)
        h, _ = kernels.fold_binary(forest, lstm_state(W(x)), cell)
        return with_gradients(h, x, *W.parameters(), *U.parameters())

    leaf_inputs = torch.randn(batch * words, size, device=device)
    phrase_inputs = torch.randn(batch * (words - 1), 2 * size, device=device)
    operands = [(leaf_inputs, W.weight.detach()), (phrase_inputs, U.weight.detach())]

    def products() -> None:
        """The forward product and the two backward ones, each done once for all the nodes together."""
        for inputs, weight in operands:
            outputs = inputs @ weight.T
            torch.mm(outputs, weight)
            torch.mm(outputs.T, inputs)

    return {"nslab": by_nslab, "its matrix products": products}
