"""Following one derivation to its end: by drawing each action, or by taking the likeliest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.states import take
from nslab.models.inference import evaluating
from nslab.models.rnng.actions import WORD
from nslab.models.rnng.hypotheses import Hypotheses
from nslab.models.rnng.networks import RNNG, DiscriminativeRNNG, GenerativeRNNG
from nslab.structures import Tree
from nslab.transitions import Action

AT_ONCE = 1_000
"""How many derivations are followed side by side, which bounds the memory."""


class ScoredTree(NamedTuple):
    tree: Tree
    log_prob: float


def sample_sentences(model: GenerativeRNNG, count: int, *, max_words: int = 100) -> list[ScoredTree]:
    """Draw `count` sentences with their trees, and give log p(x, y). One that passes `max_words` is left out."""
    require_model(model, GenerativeRNNG, "sample_sentences")
    require_positive(count=count, max_words=max_words)
    return _follow(model, [()] * count, 1, _draw, max_words=max_words)


def sample_parses(
    model: DiscriminativeRNNG, sentences: Sequence[Sequence[str]], count: int, *, temperature: float = 1.0
) -> list[list[ScoredTree]]:
    """For each sentence, `count` independent draws from q(y | x), repeats included.

    The logits are divided by `temperature`, and each `log_prob` is that of the distribution so changed: the one
    that an importance weight needs.
    """
    require_model(model, DiscriminativeRNNG, "sample_parses")
    require_positive(count=count)
    if not 0 < temperature < np.inf:
        raise InputError(f"temperature must be a positive number; got {temperature}")
    draws = _follow(model, sentences, count, _draw, temperature=temperature)
    return [draws[start : start + count] for start in range(0, len(draws), count)]


def greedy_parse(model: DiscriminativeRNNG, sentences: Sequence[Sequence[str]]) -> list[ScoredTree]:
    """For each sentence, the tree that comes of always taking the likeliest action, and its log q(y | x)."""
    require_model(model, DiscriminativeRNNG, "greedy_parse")
    return _follow(model, sentences, 1, lambda log_probs: log_probs.argmax(1))


def _draw(log_probs: Tensor) -> Tensor:
    return torch.multinomial(log_probs.exp(), 1)[:, 0]


def _follow(
    model: RNNG,
    sentences: Sequence[Sequence[str]],
    copies: int,
    choose: Callable[[Tensor], Tensor],
    *,
    temperature: float = 1.0,
    max_words: float = np.inf,
) -> list[ScoredTree]:
    """Finish `copies` derivations of each sentence, in which `choose` picks from log-probabilities [n, choices]."""
    owners = np.repeat(np.arange(len(sentences)), copies)
    scores, lengths, trees = np.zeros(len(owners)), np.zeros(len(owners)), {}
    with evaluating(model):
        for start in range(0, len(owners), AT_ONCE):
            live = np.arange(start, min(start + AT_ONCE, len(owners)))
            first, last = owners[live[[0, -1]]]
            hypotheses = Hypotheses.start(model, sentences[first : last + 1]).select(owners[live] - first)
            while len(live):
                numbers, log_probs = _chosen(hypotheses.action_log_probs(temperature), choose)
                actions = [model.table.actions[number] for number in numbers]
                if isinstance(model, GenerativeRNNG) and (rows := np.flatnonzero(numbers == WORD)).size:
                    words, word_log_probs = _chosen(model.words(take(hypotheses.tops, rows)), choose)
                    log_probs[rows] += word_log_probs
                    for row, word in zip(rows, words):
                        actions[row] = Action("GEN", model.vocabulary.words[word])
                hypotheses = hypotheses.step(actions)
                scores[live] += log_probs
                lengths[live] += numbers == WORD
                unfinished = np.array([state.depth > 0 for state in hypotheses.states])
                for row in np.flatnonzero(~unfinished):
                    trees[live[row]] = model.system.result(hypotheses.states[row])
                rows = np.flatnonzero(unfinished & (lengths[live] <= max_words))
                hypotheses, live = hypotheses.select(rows), live[rows]
    return [ScoredTree(trees[number], float(scores[number])) for number in sorted(trees)]


def _chosen(log_probs: Tensor, choose: Callable[[Tensor], Tensor]) -> tuple[np.ndarray, np.ndarray]:
    choices = choose(log_probs)
    return choices.cpu().numpy(), log_probs.gather(1, choices[:, None])[:, 0].cpu().numpy()


def require_model(model: object, kind: type[RNNG], caller: str) -> None:
    if not isinstance(model, kind):
        raise TypeError(f"{caller} needs a {kind.__name__}; got a {type(model).__name__}")


def require_positive(**numbers: int) -> None:
    for name, number in numbers.items():
        if not isinstance(number, int | np.integer) or number < 1:
            raise InputError(f"{name} must be a whole number, 1 or more; got {number!r}")
