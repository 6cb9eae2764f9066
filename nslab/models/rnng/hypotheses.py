"""Unfinished derivations of an RNN grammar, advanced side by side. Every decoder is a loop over these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from nslab.data.vocabulary import PAD
from nslab.errors import InputError
from nslab.kernels import Stacks
from nslab.kernels.arguments import Integers, host_integers
from nslab.models.rnng.actions import unread_count
from nslab.models.rnng.base import RNNG
from nslab.models.rnng.discriminative import DiscriminativeRNNG
from nslab.transitions import Action, PhraseState


@dataclass(frozen=True)
class Hypotheses:
    """Each has a symbolic state and a neural stack. `step` and `select` return new ones, and leave these usable."""

    model: RNNG
    states: list[PhraseState]
    stacks: Stacks
    origins: np.ndarray
    """Which of the starting hypotheses each one descends from."""
    buffers: Tensor | None
    """What a discriminative model made of the sentences."""

    @staticmethod
    def start(model: RNNG, sentences: Sequence[Sequence[str]]) -> "Hypotheses":
        """One for each sentence. Given a sentence with no words, a generative model may generate any."""
        states = [model.system.start(sentence) for sentence in sentences]
        buffers = model.read(sentences) if isinstance(model, DiscriminativeRNNG) else None
        stacks = Stacks(len(states), **model.stack_parts)
        origins = np.arange(len(states))
        return Hypotheses(model, states, stacks, origins, buffers)

    def __len__(self) -> int:
        return len(self.states)

    @property
    def tops(self) -> Tensor:
        """The output of each stack, [n, size], from which a generative model predicts a word."""
        h, _ = self.stacks.tops
        return h

    def action_log_probs(self, temperature: float = 1.0) -> Tensor:
        """[n, actions], in the order of `model.table.actions`. No hypothesis may be finished."""
        legal = self.model.table.legal(self.states)
        if not legal.any(1).all():
            raise InputError("a finished hypothesis has no next action; `select` the others first")
        summaries = self.tops
        if isinstance(self.model, DiscriminativeRNNG) and self.buffers is not None:
            unread = np.array([unread_count(state) for state in self.states], dtype=np.int64)
            summaries = self.model.summaries(summaries, self.buffers, self.origins, unread)
        return self.model.action_log_probs(summaries, legal, temperature)

    def select(self, rows: Integers) -> "Hypotheses":
        """The hypotheses with these numbers, in this order. A number may be repeated."""
        stacks = self.stacks.select(rows)
        chosen = host_integers("rows", rows)
        states = [self.states[row] for row in chosen.tolist()]
        return replace(self, states=states, stacks=stacks, origins=self.origins[chosen])

    def step(self, actions: Sequence[Action | None]) -> "Hypotheses":
        """Take one legal action in each hypothesis, or wait where it is None."""
        if len(actions) != len(self):
            raise InputError(
                f"each of the {len(self)} hypotheses needs an action, or None; got {len(actions)}"
            )
        system = self.model.system
        table = self.model.table
        states = []
        effects = []  # (word, bracket, pops, pushes)
        for state, action in zip(self.states, actions):
            if action is None:
                states.append(state)
                effects.append((PAD, 0, 0, False))
            else:
                states.append(system.apply(state, action))
                word, bracket, pop_count = table.effect(state, action)
                effects.append((word, bracket, pop_count, True))
        words, brackets, pops, pushes = np.array(effects, dtype=np.int64).reshape(-1, 4).T
        inputs = self.model.inputs(words, brackets)
        stacks = self.stacks.step(inputs, pops, pushes)
        return replace(self, states=states, stacks=stacks)
