"""Recurrent neural network grammars (Dyer et al. 2016): a stack LSTM chooses the actions that build a tree.

As in Kuncoro et al. (2017), all that the model knows of the past is on its stack.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from nslab.data.vocabulary import BOS, EOS, PAD, Vocabulary
from nslab.errors import InputError
from nslab.kernels import stack_rnn
from nslab.kernels.arguments import to_device
from nslab.kernels.stack.rnn import Compose
from nslab.kernels.states import take
from nslab.models.inference import evaluating
from nslab.models.rnng.actions import WORD, ActionTable, Derivation
from nslab.models.word_softmax import WordSoftmax, pick
from nslab.structures import Tree
from nslab.transitions import Action, PhraseState, TopDown


class RNNG(nn.Module):
    """What the generative and the discriminative model share.

    `composition` turns a finished phrase into one vector of `size`. With None, REDUCE pops nothing and pushes a
    closing bracket, which leaves an ordinary LSTM that reads the tree as a string of brackets and words.
    """

    generative: bool

    def __init__(
        self,
        vocabulary: Vocabulary,
        labels: Iterable[str],
        composition: Compose | None,
        *,
        size: int = 128,
        dropout: float = 0.3,
        max_open: int = 100,
    ) -> None:
        super().__init__()
        if isinstance(composition, type):
            raise TypeError(f"pass a composition, not its class: write {composition.__name__}({size})")
        self.vocabulary, self.composition, self.max_open = vocabulary, composition, max_open
        self.system = TopDown(generative=self.generative, max_open=max_open)
        self.table = ActionTable(self.system, vocabulary, labels, composes=composition is not None)
        self.brackets = nn.Embedding(self.table.brackets, size)
        nn.init.normal_(self.brackets.weight, std=0.1)
        self.cell, self.empty = nn.LSTMCell(size, size), nn.Parameter(torch.zeros(2, size))
        self.choose = nn.Sequential(nn.Linear(size, size), nn.ReLU(), nn.Linear(size, len(self.table)))
        self.dropout = nn.Dropout(dropout)
        self._add_layers(len(vocabulary), size)

    def _add_layers(self, words: int, size: int) -> None:
        raise NotImplementedError

    def embed(self, words: Tensor) -> Tensor:
        """The vectors of some word ids."""
        raise NotImplementedError

    def log_prob(self, trees: Sequence[Tree]) -> Tensor:
        """The log-probability of each tree's derivation, [b]."""
        raise NotImplementedError

    @property
    def stack_parts(self) -> dict[str, Any]:
        """The arguments that `stack_rnn` and `Stacks` need."""
        return {"cell": self.cell, "empty": tuple(self.empty), "compose": self.composition}

    def inputs(self, words: np.ndarray, brackets: np.ndarray) -> Tensor:
        """The vector that each action brings to the stack."""
        device = self.empty.device
        return self.dropout(self.embed(to_device(words, device)) + self.brackets(to_device(brackets, device)))

    def action_log_probs(self, summaries: Tensor, legal: np.ndarray, temperature: float = 1.0) -> Tensor:
        """A softmax over the legal actions, [n, actions]."""
        logits = self.choose(summaries) / temperature
        return logits.masked_fill(to_device(~legal, logits.device), -torch.inf).log_softmax(1)

    def action_probabilities(self, state: PhraseState) -> dict[Action, float]:
        """The probability of each action at a state of `system`. `viz.TransitionStepper` takes this method."""
        if self.system.is_final(state):
            return {}
        with evaluating(self):
            return self._probabilities(state, self._run(self.table.leading_to(state))[-1:])

    def _probabilities(self, state: PhraseState, top: Tensor) -> dict[Action, float]:
        legal = self.table.legal([state])
        chances = self.action_log_probs(top, legal)[0].exp().tolist()
        return {action: chance for action, chance, ok in zip(self.table.actions, chances, legal[0]) if ok}

    def _run(self, steps: Derivation) -> Tensor:
        """The top of the stack before each step, and after the last."""
        inputs = self.inputs(steps.words, steps.brackets)
        h, _ = stack_rnn(inputs[None], steps.pops[None], steps.pushes[None], **self.stack_parts).tops
        return h[0]

    def _tops(self, trees: Sequence[Tree]) -> tuple[Tensor, Derivation]:
        """The top of the stack before every action of every tree, with those actions."""
        steps = self.table.derive(trees, remember=self.training)
        rows = np.flatnonzero(steps.pushes)
        return self.dropout(take(self._run(steps), rows)), Derivation(*(column[rows] for column in steps))


class GenerativeRNNG(RNNG):
    """p(x, y): it generates the words as well as the brackets, and never sees a word that is still to come."""

    generative = True

    def _add_layers(self, words: int, size: int) -> None:
        self.words = WordSoftmax(words, size, never=(PAD, BOS, EOS))  # the last REDUCE ends the sentence

    def embed(self, words: Tensor) -> Tensor:
        return self.words.embed(words)

    def log_prob(self, trees: Sequence[Tree]) -> Tensor:
        """log p(x, y) for each tree, [b]."""
        tops, steps = self._tops(trees)
        actions = pick(self.action_log_probs(tops, steps.legal), steps.actions)
        rows = np.flatnonzero(steps.actions == WORD)
        words = self.words.log_prob(take(tops, rows), steps.words[rows])
        return _totals(actions, steps.trees, len(trees)) + _totals(words, steps.trees[rows], len(trees))

    def _probabilities(self, state: PhraseState, top: Tensor) -> dict[Action, float]:
        chances = super()._probabilities(state, top)
        if (generate := chances.pop(Action("GEN"), None)) is not None:
            names = list(self.vocabulary.words)
            if state.buffer:  # an unknown next word stands for its class
                names[self.table.word_id(state.buffer[0])] = state.buffer[0]
            words = self.words(top)[0].exp().tolist()
            chances |= {
                Action("GEN", name): generate * chance for name, chance in zip(names, words) if chance
            }
        return chances


class DiscriminativeRNNG(RNNG):
    """q(y | x): it also sees the unread words, through an LSTM that starts from the end of the sentence."""

    generative = False

    def _add_layers(self, words: int, size: int) -> None:
        self.words, self.buffer = nn.Embedding(words, size), nn.LSTM(size, size, batch_first=True)
        nn.init.normal_(self.words.weight, std=0.1)
        self.choose[0] = nn.Linear(2 * size, size)

    def embed(self, words: Tensor) -> Tensor:
        return self.words(words)

    def read(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """[b, longest + 1, size]. Entry [i, k] sums up the last k words of sentence i."""
        if not len(sentences):
            raise InputError("there are no sentences to read")
        rows = [self.vocabulary.encode(sentence)[::-1] for sentence in sentences]
        longest = max(map(len, rows))
        ids = np.array([row + [PAD] * (longest - len(row)) for row in rows], dtype=np.int64)
        return self.dropout(self.buffer(self.dropout(self.embed(to_device(ids, self.empty.device))))[0])

    def summaries(self, tops: Tensor, buffers: Tensor, sentences: np.ndarray, unread: np.ndarray) -> Tensor:
        """Each top of a stack, beside what `read` made of its sentence's unread words."""
        return torch.cat([tops, take(buffers.flatten(0, 1), sentences * buffers.shape[1] + unread)], 1)

    def log_prob(self, trees: Sequence[Tree]) -> Tensor:
        """log q(y | x) for each tree, [b]."""
        tops, steps = self._tops(trees)
        summaries = self.summaries(
            tops, self.read([tree.leaves() for tree in trees]), steps.trees, steps.unread
        )
        actions = pick(self.action_log_probs(summaries, steps.legal), steps.actions)
        return _totals(actions, steps.trees, len(trees))

    def _probabilities(self, state: PhraseState, top: Tensor) -> dict[Action, float]:
        return super()._probabilities(state, torch.cat([top, self.read([state.buffer or ()])[:, -1]], 1))


def _totals(scores: Tensor, owners: np.ndarray, count: int) -> Tensor:
    return scores.new_zeros(count).index_add(0, to_device(owners, scores.device), scores)
