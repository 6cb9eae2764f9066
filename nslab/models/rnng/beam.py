"""Word-synchronous beam search (Stern, Fried and Klein 2017), which parses with a generative model.

A word costs far more than a bracket, so a beam over actions would fill with hypotheses that put off the next word.
Here a hypothesis that has generated the word competes only with others that have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nslab.models.inference import evaluating
from nslab.models.rnng.actions import CLOSE, WORD
from nslab.models.rnng.hypotheses import Hypotheses
from nslab.models.rnng.networks import GenerativeRNNG
from nslab.models.rnng.sampling import ScoredTree, require_model, require_positive
from nslab.transitions import Action
from nslab.transitions.system import checked_words

AT_ONCE = 800
"""About how many hypotheses are advanced side by side, which bounds the memory."""


@dataclass(frozen=True)
class BeamResult:
    parses: list[ScoredTree]
    """The trees of the last beam, each with its log p(x, y), best first."""
    log_prob: float
    """The log of their summed probability: a lower bound on log p(x)."""
    surprisals: list[float]
    """The bits that the beam lost at each word, and then by ending there. They add up to the bound, in bits."""


def word_beam_search(
    model: GenerativeRNNG, sentences: Sequence[Sequence[str]], *, beam: int = 100, word_beam: int = 10
) -> list[BeamResult]:
    """Keep `beam` hypotheses while they open and close phrases, and `word_beam` after each word."""
    require_model(model, GenerativeRNNG, "word_beam_search")
    require_positive(beam=beam, word_beam=word_beam)
    checked = [checked_words(sentence) for sentence in sentences]
    order = sorted(range(len(checked)), key=lambda number: len(checked[number]))
    results: dict[int, BeamResult] = {}
    size = max(1, AT_ONCE // max(beam, word_beam))
    with evaluating(model):
        for start in range(0, len(order), size):
            numbers = order[start : start + size]
            results.update(zip(numbers, _search(model, [checked[n] for n in numbers], beam, word_beam)))
    return [results[number] for number in range(len(checked))]


def _search(
    model: GenerativeRNNG, sentences: list[tuple[str, ...]], beam: int, word_beam: int
) -> list[BeamResult]:
    hypotheses, scores = Hypotheses.start(model, [()] * len(sentences)), np.zeros(len(sentences))
    masses: list[list[float]] = [
        [0.0] for _ in sentences
    ]  # the log of the beam's probability after each word
    results = {}
    for position in range(max(map(len, sentences))):
        words = [sentence[min(position, len(sentence) - 1)] for sentence in sentences]
        hypotheses, scores = _next_word(model, hypotheses, scores, words, beam, word_beam)
        for number in np.unique(hypotheses.origins):
            rows = np.flatnonzero(hypotheses.origins == number)
            masses[number].append(np.logaddexp.reduce(scores[rows]))
            if position == len(sentences[number]) - 1:
                parses = _close(hypotheses.select(rows), scores[rows])
                bound = float(np.logaddexp.reduce([parse.log_prob for parse in parses]))
                bits = -np.diff([*masses[number], bound]) / math.log(2)
                results[number] = BeamResult(parses, bound, bits.tolist())
        rows = np.flatnonzero([number not in results for number in hypotheses.origins])
        hypotheses, scores = hypotheses.select(rows), scores[rows]
    return [results[number] for number in range(len(sentences))]


def _next_word(
    model: GenerativeRNNG,
    hypotheses: Hypotheses,
    scores: np.ndarray,
    words: list[str],
    beam: int,
    word_beam: int,
) -> tuple[Hypotheses, np.ndarray]:
    """The best ways to go on until each sentence's next word has been generated.

    Every hypothesis tries the word in every round. The best `word_beam` to do so wait, at the front of the batch.
    The best `beam` that open or close a phrase go on, unless they are already less likely than all of those.
    """
    ids, waiting = np.array([model.table.word_id(word) for word in words]), 0
    while waiting < len(hypotheses):
        active = hypotheses.select(np.arange(waiting, len(hypotheses)))
        after = scores[waiting:, None] + active.action_log_probs().cpu().numpy()
        after[[state.depth == 1 for state in active.states], CLOSE] = -np.inf  # that would end the sentence
        cost = model.words.log_prob(active.tops, ids[active.origins]).cpu().numpy()
        with_word = np.concatenate([scores[:waiting], after[:, WORD] + cost])
        kept = _best(with_word, hypotheses.origins, word_beam)

        floor = np.full(len(words), np.inf)
        np.minimum.at(floor, hypotheses.origins[kept], with_word[kept])
        floor[np.bincount(hypotheses.origins[kept], minlength=len(words)) < word_beam] = -np.inf
        after[:, WORD] = -np.inf
        rows, numbers = np.nonzero(after > floor[active.origins, None])
        going = _best(after[rows, numbers], active.origins[rows], beam)
        rows, numbers = rows[going], numbers[going]

        actions = [None] * len(kept) + [model.table.actions[number] for number in numbers.tolist()]
        hypotheses = hypotheses.select(np.concatenate([kept, waiting + rows])).step(actions)
        scores, waiting = np.concatenate([with_word[kept], after[rows, numbers]]), len(kept)
    return hypotheses.step([Action("GEN", words[number]) for number in hypotheses.origins]), scores


def _best(scores: np.ndarray, sentences: np.ndarray, count: int) -> np.ndarray:
    """The places of each sentence's `count` highest scores, apart from any that are impossible."""
    order = np.lexsort((-scores, sentences))
    ranks = np.arange(len(order)) - np.searchsorted(sentences[order], sentences[order])
    return order[(ranks < count) & (scores[order] > -np.inf)]


def _close(hypotheses: Hypotheses, scores: np.ndarray) -> list[ScoredTree]:
    """After the last word, pay for closing every open phrase."""
    parses = []
    while len(hypotheses):
        scores = scores + hypotheses.action_log_probs()[:, CLOSE].cpu().numpy()
        hypotheses = hypotheses.step([Action("REDUCE")] * len(hypotheses))
        for state, score in zip(hypotheses.states, scores.tolist()):
            if not state.depth:
                parses.append(ScoredTree(hypotheses.model.system.result(state), score))
        rows = np.flatnonzero([state.depth for state in hypotheses.states])
        hypotheses, scores = hypotheses.select(rows), scores[rows]
    return sorted(parses, key=lambda parse: -parse.log_prob)
