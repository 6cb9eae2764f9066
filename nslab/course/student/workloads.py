"""What `nslab doctor --bench` runs. Inputs and weights are drawn on the CPU, so every device gets the same."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from nslab import kernels, models, training
from nslab.data import EOS
from nslab.structures import Tree

STEPS = 20
BATCH = 32
WORDS = 20
VOCABULARY = 24
WIDTH = 64

Results = dict[str, Tensor]


@dataclass(frozen=True)
class Work:
    """A workload that is ready on a device."""

    timed: Callable[[], object]
    results: Callable[[], Results]
    """What another device must agree with."""


@dataclass(frozen=True)
class Workload:
    name: str
    prepare: Callable[[torch.device], Work]
    steps: int = 1
    """One timing is divided by this."""
    tolerance: float = 1e-3
    """The largest norm of the difference from the CPU's result, as a share of that result's norm."""


def _gradient(value: Tensor, inputs: list[Tensor]) -> Tensor:
    """As one vector: alone, a part that should be zero would hold nothing but rounding errors."""
    parts = torch.autograd.grad(value, inputs, materialize_grads=True)
    return torch.cat([part.flatten() for part in parts])


def _training(
    build: Callable[[], nn.Module], batch: training.Batch, loss: Callable[..., Tensor], device: torch.device
) -> Work:
    """The model must have no dropout, since each device draws its own random numbers."""
    batch = tuple(part.to(device) if isinstance(part, Tensor) else part for part in batch)
    settings = training.Settings(STEPS, lr=3e-3)

    def losses() -> list[float]:
        return training.fit(build, [batch], loss, settings, device=device).losses

    def results() -> Results:
        training.seed_everything(0)
        model = build().to(device)
        gradient = _gradient(loss(model, *batch), list(model.parameters()))  # AdamW would hide a wrong scale
        return {"gradients": gradient, "losses": torch.tensor(losses())}

    return Work(losses, results)


def _reversal(model: type[nn.Module], device: torch.device) -> Work:
    """Learn to reverse strings of several lengths."""
    strings = [random.choices(range(4, VOCABULARY), k=random.randint(3, 12)) for _ in range(BATCH)]
    sources = training.pad([[*string, EOS] for string in strings])
    targets = training.pad([[*reversed(string), EOS] for string in strings])
    return _training(lambda: model(VOCABULARY, VOCABULARY), (sources, targets), models.sequence_loss, device)


class _TreeClassifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Embedding(VOCABULARY, WIDTH)
        self.merge = nn.Linear(2 * WIDTH, WIDTH)
        self.classify = nn.Linear(WIDTH, 2)

    def compose(self, left: Tensor, right: Tensor) -> Tensor:
        return self.merge(torch.cat([left, right], -1)).tanh()

    def forward(self, forest: kernels.Forest, words: Tensor) -> Tensor:
        nodes = kernels.fold_binary(forest, self.embed(words), self.compose)
        return self.classify(nodes[forest.roots])


def _random_tree(words: int) -> Tree:
    if words == 1:
        return Tree("X", ["w"])
    on_the_left = random.randint(1, words - 1)
    return Tree("X", [_random_tree(on_the_left), _random_tree(words - on_the_left)])


def _tree_fold(device: torch.device) -> Work:
    def loss(model: nn.Module, forest: kernels.Forest, words: Tensor, labels: Tensor) -> Tensor:
        return nn.functional.cross_entropy(model(forest, words), labels)

    forest = kernels.Forest.from_trees(_random_tree(WORDS) for _ in range(BATCH))
    words = torch.randint(VOCABULARY, (BATCH * WORDS,))
    labels = torch.randint(2, (BATCH,))
    return _training(_TreeClassifier, (forest, words, labels), loss, device)


def _kernel(forward: Callable[[], Tensor], inputs: list[Tensor]) -> Work:
    def results() -> Results:
        values = forward()
        return {"values": values.detach(), "gradients": _gradient(values.sum(), inputs)}

    return Work(results, results)


def _random_input(device: torch.device, *shape: int) -> Tensor:
    return torch.randn(shape).to(device).requires_grad_()


def _lengths(count: int) -> list[int]:
    return [WORDS - row % 8 for row in range(count)]


def _span_marginals(device: torch.device) -> Work:
    scores = _random_input(device, BATCH, WORDS + 1, WORDS + 1)
    return _kernel(lambda: kernels.span_log_partition(scores, _lengths(BATCH)), [scores])


def _pcfg(device: torch.device, sentences: int = 8, N: int = 15, T: int = 30) -> Work:
    terms = _random_input(device, sentences, WORDS, T)
    rules = _random_input(device, N, N + T, N + T)
    roots = _random_input(device, N)
    lengths = _lengths(sentences)
    return _kernel(lambda: kernels.pcfg_log_likelihood(terms, rules, roots, lengths), [terms, rules, roots])


def _shift_reduce_pops(tree: Tree) -> list[int]:
    if tree.height == 1:
        return [0]
    left, right = tree.children
    assert isinstance(left, Tree) and isinstance(right, Tree)
    return [*_shift_reduce_pops(left), *_shift_reduce_pops(right), 2]


def _stack(device: torch.device) -> Work:
    pops = np.array([_shift_reduce_pops(_random_tree(WORDS)) for _ in range(BATCH)])
    inputs = _random_input(device, *pops.shape, WIDTH)
    cell = nn.LSTMCell(WIDTH, WIDTH).to(device)
    zero = torch.zeros(WIDTH, device=device)

    def compose(children: kernels.Children, x: Tensor) -> Tensor:
        return (children.sum(children.states) + x).tanh()

    def tops() -> Tensor:
        h, _ = kernels.stack_rnn(inputs, pops, cell=cell, empty=(zero, zero), compose=compose).tops
        return h

    return _kernel(tops, [inputs, *cell.parameters()])


WORKLOADS = (
    # As in the labs, cuDNN may run an LSTM in TF32, which keeps about three digits.
    Workload("LSTM seq2seq, a step", partial(_reversal, models.Seq2Seq), STEPS, tolerance=1e-2),
    # A ReLU whose input is within rounding of zero may switch, and with it a part of the gradient.
    Workload("Transformer, a step", partial(_reversal, models.Transformer), STEPS, tolerance=5e-3),
    Workload("tree fold, a step", _tree_fold, STEPS),
    Workload("span marginals", _span_marginals),
    Workload("PCFG counts", _pcfg),
    Workload("stack RNN", _stack),
)
