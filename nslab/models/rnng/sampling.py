"""Following one derivation to its end: by drawing each action, or by taking the likeliest."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from nslab.data.vocabulary import PAD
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
    return _decode(model, [()], _draw, copies=count, max_words=max_words)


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
            hypotheses = Hypotheses.start(model, sentences[first : last + 1])
            trees += _finish(hypotheses, batch - first, choose, temperature, max_words)
    return trees


def _finish(
    hypotheses: Hypotheses, rows: np.ndarray, choose: Choose, temperature: float, max_words: float
) -> list[ScoredTree]:
    """The tree of a derivation from each of these hypotheses, in order. One that passes `max_words` is left out.

    Derivations share a hypothesis for as long as they choose alike, and a trained parser's mostly do.
    """
    model = hypotheses.model
    scores = np.zeros(len(rows))
    word_counts = np.zeros(len(rows), dtype=np.int64)
    live = np.arange(len(rows))  # the first place of each derivation that is still going
    trees = {}
    while len(live):
        numbers, word_ids, log_probs = _next_actions(hypotheses, rows, choose, temperature)
        scores[live] += log_probs
        word_counts[live[numbers == WORD]] += 1

        sizes = (len(hypotheses), len(model.table), len(model.vocabulary))
        choices = np.ravel_multi_index((rows, numbers, word_ids), sizes)
        _, examples, next_rows = np.unique(choices, return_index=True, return_inverse=True)
        actions = [_action(model, numbers[example], word_ids[example]) for example in examples]
        hypotheses = hypotheses.select(rows[examples]).step(actions)

        is_finished = np.array([state.depth == 0 for state in hypotheses.states])[next_rows]
        for place, row in zip(live[is_finished], next_rows[is_finished]):
            trees[place] = model.system.result(hypotheses.states[row])
        continues = ~is_finished & (word_counts[live] <= max_words)
        in_use, rows = np.unique(next_rows[continues], return_inverse=True)
        hypotheses = hypotheses.select(in_use)
        live = live[continues]
    return [ScoredTree(trees[place], float(scores[place])) for place in sorted(trees)]


def _next_actions(
    hypotheses: Hypotheses, rows: np.ndarray, choose: Choose, temperature: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row: an action's number, the id of the word that it generates or `PAD`, and their log-probability."""
    model = hypotheses.model
    numbers, log_probs = _choose_with_scores(take(hypotheses.action_log_probs(temperature), rows), choose)
    word_ids = np.full(len(rows), PAD)
    is_word = numbers == WORD
    if isinstance(model, GenerativeRNNG) and is_word.any():
        every_word = model.words(take(hypotheses.tops, rows[is_word]))  # [rows, words]
        word_ids[is_word], word_log_probs = _choose_with_scores(every_word, choose)
        log_probs[is_word] += word_log_probs
    return numbers, word_ids, log_probs


def _action(model: RNNG, number: int, word_id: int) -> Action:
    if word_id == PAD:
        return model.table.actions[number]
    return Action("GEN", model.vocabulary.words[word_id])


def _choose_with_scores(log_probs: Tensor, choose: Choose) -> tuple[np.ndarray, np.ndarray]:
    """Each row's choice and its log-probability, on the host."""
    choices = choose(log_probs)
    chosen_log_probs = log_probs.gather(1, choices[:, None])[:, 0]
    return choices.cpu().numpy(), chosen_log_probs.cpu().numpy()
