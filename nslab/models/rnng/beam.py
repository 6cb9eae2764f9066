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
from nslab.models.rnng.arguments import require_model, require_positive
from nslab.models.rnng.generative import GenerativeRNNG
from nslab.models.rnng.hypotheses import Hypotheses
from nslab.models.rnng.sampling import ScoredTree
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
    shortest_first = sorted(range(len(checked)), key=lambda number: len(checked[number]))
    batch_size = max(1, AT_ONCE // max(beam, word_beam))
    results: dict[int, BeamResult] = {}
    with evaluating(model):
        for start in range(0, len(checked), batch_size):
            numbers = shortest_first[start : start + batch_size]
            batch = [checked[number] for number in numbers]
            results.update(zip(numbers, _search(model, batch, beam, word_beam)))
    return [results[number] for number in range(len(checked))]


def _search(
    model: GenerativeRNNG, sentences: list[tuple[str, ...]], beam: int, word_beam: int
) -> list[BeamResult]:
    """Search for all the sentences side by side. A hypothesis's origin is the number of its sentence."""
    hypotheses = Hypotheses.start(model, [()] * len(sentences))
    scores = np.zeros(len(sentences))
    lengths = np.array([len(sentence) for sentence in sentences])
    prefix_log_probs = [[0.0] for _ in sentences]  # of the whole beam, after each word
    results = {}
    for position in range(lengths.max()):
        # A sentence that has ended has no hypotheses left, so its last word only holds its place.
        words = [sentence[min(position, len(sentence) - 1)] for sentence in sentences]
        hypotheses, scores = _next_word(model, hypotheses, scores, words, beam, word_beam)
        has_ended = lengths <= position + 1
        for number in np.unique(hypotheses.origins):
            rows = np.flatnonzero(hypotheses.origins == number)
            prefix_log_probs[number].append(np.logaddexp.reduce(scores[rows]))
            if has_ended[number]:
                parses = _close_phrases(hypotheses.select(rows), scores[rows])
                results[number] = _result(parses, prefix_log_probs[number])
        continuing = np.flatnonzero(~has_ended[hypotheses.origins])
        hypotheses = hypotheses.select(continuing)
        scores = scores[continuing]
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
    word_ids = np.array([model.table.word_id(word) for word in words])
    waiting = 0
    while waiting < len(hypotheses):
        active = hypotheses.select(np.arange(waiting, len(hypotheses)))
        after_action = scores[waiting:, None] + active.action_log_probs().cpu().numpy()  # [active, actions]
        is_outermost = [state.depth == 1 for state in active.states]
        after_action[is_outermost, CLOSE] = -np.inf  # that would end the sentence

        word_log_probs = model.words.log_prob(active.tops, word_ids[active.origins]).cpu().numpy()
        after_word = np.concatenate([scores[:waiting], after_action[:, WORD] + word_log_probs])
        kept = _best_of_each_sentence(after_word, hypotheses.origins, word_beam)
        to_beat = _scores_to_beat(after_word[kept], hypotheses.origins[kept], len(words), word_beam)

        after_action[:, WORD] = -np.inf  # which leaves the actions that open or close a phrase
        rows, action_numbers = np.nonzero(after_action > to_beat[active.origins, None])
        best = _best_of_each_sentence(after_action[rows, action_numbers], active.origins[rows], beam)
        rows = rows[best]
        action_numbers = action_numbers[best]

        waits = [None] * len(kept)
        actions = [model.table.actions[number] for number in action_numbers.tolist()]
        hypotheses = hypotheses.select(np.concatenate([kept, waiting + rows]))
        hypotheses = hypotheses.step([*waits, *actions])
        scores = np.concatenate([after_word[kept], after_action[rows, action_numbers]])
        waiting = len(kept)
    generate = [Action("GEN", words[number]) for number in hypotheses.origins]
    return hypotheses.step(generate), scores


def _best_of_each_sentence(scores: np.ndarray, sentences: np.ndarray, count: int) -> np.ndarray:
    """The places of each sentence's `count` highest scores, apart from any that are impossible."""
    order = np.lexsort((-scores, sentences))  # by sentence, and within one the best first
    sorted_sentences = sentences[order]
    first_of_sentence = np.searchsorted(sorted_sentences, sorted_sentences)
    ranks = np.arange(len(order)) - first_of_sentence
    is_possible = scores[order] > -np.inf
    return order[(ranks < count) & is_possible]


def _scores_to_beat(
    scores: np.ndarray, sentences: np.ndarray, sentence_count: int, word_beam: int
) -> np.ndarray:
    """For each sentence, the lowest score in its word beam, or -inf if that still has room."""
    lowest = np.full(sentence_count, np.inf)
    np.minimum.at(lowest, sentences, scores)
    has_room = np.bincount(sentences, minlength=sentence_count) < word_beam
    lowest[has_room] = -np.inf
    return lowest


def _close_phrases(hypotheses: Hypotheses, scores: np.ndarray) -> list[ScoredTree]:
    """After the last word, pay for closing every open phrase. The best tree comes first."""
    system = hypotheses.model.system
    parses = []
    while len(hypotheses):
        scores = scores + hypotheses.action_log_probs()[:, CLOSE].cpu().numpy()
        hypotheses = hypotheses.step([Action("REDUCE")] * len(hypotheses))
        for state, score in zip(hypotheses.states, scores.tolist()):
            if state.depth == 0:
                parses.append(ScoredTree(system.result(state), score))
        still_open = np.flatnonzero([state.depth > 0 for state in hypotheses.states])
        hypotheses = hypotheses.select(still_open)
        scores = scores[still_open]
    return sorted(parses, key=lambda parse: -parse.log_prob)


def _result(parses: list[ScoredTree], prefix_log_probs: list[float]) -> BeamResult:
    log_prob = float(np.logaddexp.reduce([parse.log_prob for parse in parses]))
    surprisals = -np.diff([*prefix_log_probs, log_prob]) / math.log(2)
    return BeamResult(parses, log_prob, surprisals.tolist())
