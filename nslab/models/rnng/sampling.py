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
from nslab.models.rnng.arguments import require_model, require_positive
from nslab.models.rnng.base import RNNG
from nslab.models.rnng.discriminative import DiscriminativeRNNG
from nslab.models.rnng.generative import GenerativeRNNG
from nslab.models.rnng.hypotheses import Hypotheses
from nslab.structures import Tree
from nslab.transitions import Action

AT_ONCE = 1_000
"""How many derivations are followed side by side, which bounds the memory."""

Choose = Callable[[Tensor], Tensor]
"""From log-probabilities [n, choices] to the number of one choice in each row, [n]."""


class ScoredTree(NamedTuple):
    tree: Tree
    log_prob: float


def sample_sentences(model: GenerativeRNNG, count: int, *, max_words: int = 100) -> list[ScoredTree]:
    """Draw `count` sentences with their trees, and give log p(x, y). One that passes `max_words` is left out."""
    require_model(model, GenerativeRNNG, "sample_sentences")
    require_positive(count=count, max_words=max_words)
    return _decode(model, [()] * count, _draw, max_words=max_words)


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
    draws = _decode(model, sentences, _draw, copies=count, temperature=temperature)
    return [draws[start : start + count] for start in range(0, len(draws), count)]


def greedy_parse(model: DiscriminativeRNNG, sentences: Sequence[Sequence[str]]) -> list[ScoredTree]:
    """For each sentence, the tree that comes of always taking the likeliest action, and its log q(y | x)."""
    require_model(model, DiscriminativeRNNG, "greedy_parse")
    return _decode(model, sentences, _likeliest)


def _draw(log_probs: Tensor) -> Tensor:
    return torch.multinomial(log_probs.exp(), 1)[:, 0]


def _likeliest(log_probs: Tensor) -> Tensor:
    return log_probs.argmax(1)


def _decode(
    model: RNNG,
    sentences: Sequence[Sequence[str]],
    choose: Choose,
    *,
    copies: int = 1,
    temperature: float = 1.0,
    max_words: float = np.inf,
) -> list[ScoredTree]:
    """Finish `copies` derivations of each sentence, at most `AT_ONCE` at a time."""
    sentence_numbers = np.repeat(np.arange(len(sentences)), copies)
    trees = []
    with evaluating(model):
        for start in range(0, len(sentence_numbers), AT_ONCE):
            batch = sentence_numbers[start : start + AT_ONCE]
            first = batch[0]
            last = batch[-1]
            one_for_each_sentence = Hypotheses.start(model, sentences[first : last + 1])
            hypotheses = one_for_each_sentence.select(batch - first)
            trees += _finish(hypotheses, choose, temperature, max_words)
    return trees


def _finish(hypotheses: Hypotheses, choose: Choose, temperature: float, max_words: float) -> list[ScoredTree]:
    """The tree that each hypothesis ends in, in order. One that passes `max_words` is left out."""
    system = hypotheses.model.system
    scores = np.zeros(len(hypotheses))
    word_counts = np.zeros(len(hypotheses), dtype=np.int64)
    live = np.arange(len(hypotheses))  # the first place of each hypothesis that is still going
    trees = {}
    while len(live):
        actions, log_probs, is_word = _next_actions(hypotheses, choose, temperature)
        hypotheses = hypotheses.step(actions)
        scores[live] += log_probs
        word_counts[live[is_word]] += 1

        is_finished = np.array([state.depth == 0 for state in hypotheses.states])
        for row in np.flatnonzero(is_finished):
            trees[live[row]] = system.result(hypotheses.states[row])
        continuing = np.flatnonzero(~is_finished & (word_counts[live] <= max_words))
        hypotheses = hypotheses.select(continuing)
        live = live[continuing]
    return [ScoredTree(trees[place], float(scores[place])) for place in sorted(trees)]


def _next_actions(
    hypotheses: Hypotheses, choose: Choose, temperature: float
) -> tuple[list[Action], np.ndarray, np.ndarray]:
    """An action for each hypothesis, its log-probability, and whether it shifts or generates a word."""
    model = hypotheses.model
    numbers, log_probs = _choose_with_scores(hypotheses.action_log_probs(temperature), choose)
    actions = [model.table.actions[number] for number in numbers]
    is_word = numbers == WORD
    if isinstance(model, GenerativeRNNG) and is_word.any():
        rows = np.flatnonzero(is_word)
        every_word = model.words(take(hypotheses.tops, rows))  # [rows, words]
        word_ids, word_log_probs = _choose_with_scores(every_word, choose)
        log_probs[rows] += word_log_probs
        for row, word_id in zip(rows, word_ids):
            actions[row] = Action("GEN", model.vocabulary.words[word_id])
    return actions, log_probs, is_word


def _choose_with_scores(log_probs: Tensor, choose: Choose) -> tuple[np.ndarray, np.ndarray]:
    """Each row's choice and its log-probability, on the host."""
    choices = choose(log_probs)
    chosen_log_probs = log_probs.gather(1, choices[:, None])[:, 0]
    return choices.cpu().numpy(), chosen_log_probs.cpu().numpy()
