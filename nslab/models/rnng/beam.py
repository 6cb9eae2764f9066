"""Word-synchronous beam search (Stern, Fried and Klein 2017), which parses with a generative model.

A word costs far more than a bracket, so a beam over actions would fill with hypotheses that put off the next word.
Here a hypothesis that has generated the word competes only with others that have.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nslab.data.vocabulary import PAD
from nslab.errors import InputError
from nslab.models.inference import evaluating
from nslab.models.rnng.actions import CLOSE, WORD
from nslab.models.rnng.arguments import require_model, require_positive
from nslab.models.rnng.generative import GenerativeRNNG
from nslab.models.rnng.sampling import ScoredTree
from nslab.models.rnng.search_tree import ROOT, SearchTree
from nslab.models.rows import padded_ids
from nslab.transitions.system import checked_words

AT_ONCE = 6_400
"""About how many hypotheses are advanced side by side. With `MOST_SENTENCES`, this bounds the memory."""
MOST_SENTENCES = 256


@dataclass(frozen=True)
class BeamResult:
    parses: list[ScoredTree]
    """The trees of the last beam, each with its log p(x, y), best first."""
    log_prob: float
    """The log of their summed probability: a lower bound on log p(x)."""
    surprisals: list[float]
    """The bits that the beam lost at each word, and then by ending there. They add up to the bound, in bits."""


class _Beam(NamedTuple):
    """Arrays with an entry for each hypothesis."""

    nodes: np.ndarray
    """Its number in the `SearchTree`."""
    sentences: np.ndarray
    """The number of its sentence."""
    scores: np.ndarray
    """Its log-probability."""

    def select(self, rows: np.ndarray | slice) -> "_Beam":
        return _Beam(self.nodes[rows], self.sentences[rows], self.scores[rows])


def word_beam_search(
    model: GenerativeRNNG, sentences: Sequence[Sequence[str]], *, beam: int = 100, word_beam: int = 10
) -> list[BeamResult]:
    """Keep `beam` hypotheses while they open and close phrases, and `word_beam` after each word."""
    require_model(model, GenerativeRNNG, "word_beam_search")
    require_positive(beam=beam, word_beam=word_beam)
    checked = [checked_words(sentence) for sentence in sentences]
    shortest_first = sorted(range(len(checked)), key=lambda number: len(checked[number]))
    batch_size = max(1, min(AT_ONCE // max(beam, word_beam), MOST_SENTENCES))
    results: dict[int, BeamResult] = {}
    with evaluating(model):
        for start in range(0, len(checked), batch_size):
            numbers = shortest_first[start : start + batch_size]
            batch = [checked[number] for number in numbers]
            results.update(zip(numbers, _Search(model, batch, beam, word_beam).results()))
    return [results[number] for number in range(len(checked))]


class _Search:
    """The search for some sentences side by side. Each goes on to its next word without waiting for the others.

    In a round, every active hypothesis tries its word, and the best `word_beam` to have done so wait. The best
    `beam` that open or close a phrase stay active, unless they are already less likely than all of those. When a
    sentence has none left, those that wait take the word, and become active.
    """

    def __init__(
        self, model: GenerativeRNNG, sentences: list[tuple[str, ...]], beam: int, word_beam: int
    ) -> None:
        self.sentences = sentences
        self.beam = beam
        self.word_beam = word_beam
        count = len(sentences)
        self.lengths = np.array([len(sentence) for sentence in sentences])
        self.word_ids = padded_ids(
            [[model.table.word_id(word) for word in sentence] for sentence in sentences]
        )
        self.positions = np.zeros(count, dtype=np.int64)  # how many words each sentence has generated
        self.prefix_log_probs = np.full(self.word_ids.shape, -np.inf)  # of the whole beam, after each word

        self.tree = SearchTree(model)
        self.active = _Beam(np.full(count, ROOT), np.arange(count), np.zeros(count))
        self.waiting = self.active.select(
            slice(0)
        )  # with the word in their scores, but not yet on their stacks
        self.ended = self.waiting  # with every word generated

    def results(self) -> list[BeamResult]:
        survivors = 0
        while len(self.active.nodes):
            self._round()
            if len(self.tree) > 2 * survivors + 2 * AT_ONCE:  # so that pruning takes little of the time
                self._prune()
                survivors = len(self.tree)

        finished = _close_phrases(self.tree, self.ended)
        trees = self.tree.parses(finished.nodes, [self.sentences[number] for number in finished.sentences])
        parses: list[list[ScoredTree]] = [[] for _ in self.sentences]
        for number, tree, score in zip(finished.sentences, trees, finished.scores.tolist()):
            parses[number].append(ScoredTree(tree, score))
        return list(map(_result, self.sentences, parses, self.prefix_log_probs))

    def _round(self) -> None:
        active = self.active
        after_action = active.scores[:, None] + self.tree.action_log_probs(active.nodes)  # [active, actions]
        after_action[self.tree.depths(active.nodes) == 1, CLOSE] = -np.inf  # that would end the sentence
        self._try_word(active._replace(scores=after_action[:, WORD]))

        after_action[:, WORD] = -np.inf  # which leaves the actions that open or close a phrase
        rows, actions = np.nonzero(after_action > self._scores_to_beat()[active.sentences, None])
        scores = after_action[rows, actions]
        best = _best_of_each_sentence(scores, active.sentences[rows], self.beam)
        searching = active.select(rows[best])._replace(scores=scores[best])

        is_searching = np.bincount(searching.sentences, minlength=len(self.sentences)) > 0
        must_wait = is_searching[self.waiting.sentences]
        generating = self.waiting.select(~must_wait)
        self.waiting = self.waiting.select(must_wait)
        self._advance(searching, actions[best], generating)

    def _try_word(self, hypotheses: _Beam) -> None:
        """Let those wait that are among the best once they have paid for the word. They have paid for GEN."""
        hypotheses = hypotheses.select(hypotheses.scores > self._scores_to_beat()[hypotheses.sentences])
        tops = self.tree.tops(hypotheses.nodes)
        log_probs = self.tree.model.words.log_prob(tops, self._next_words(hypotheses))
        paid = hypotheses._replace(scores=hypotheses.scores + log_probs.cpu().numpy())
        paid = paid.select(paid.scores > self._scores_to_beat()[paid.sentences])
        rivals = _joined([self.waiting, paid])
        self.waiting = rivals.select(_best_of_each_sentence(rivals.scores, rivals.sentences, self.word_beam))

    def _advance(self, searching: _Beam, actions: np.ndarray, generating: _Beam) -> None:
        """The first hypotheses take these actions, and the second generate their words."""
        moving = _joined([searching, generating])
        words = np.concatenate([np.full(len(actions), PAD), self._next_words(generating)])
        actions = np.concatenate([actions, np.full(len(generating.nodes), WORD)])
        moved = moving._replace(nodes=self.tree.extend(moving.nodes, actions, words))

        numbers = generating.sentences
        np.logaddexp.at(self.prefix_log_probs, (numbers, self.positions[numbers]), generating.scores)
        self.positions[np.unique(numbers)] += 1
        has_ended = (self.positions == self.lengths)[moved.sentences]
        self.ended = _joined([self.ended, moved.select(has_ended)])
        self.active = moved.select(~has_ended)

    def _next_words(self, hypotheses: _Beam) -> np.ndarray:
        return self.word_ids[hypotheses.sentences, self.positions[hypotheses.sentences]]

    def _scores_to_beat(self) -> np.ndarray:
        """For each sentence, the lowest score in its word beam, or -inf if that still has room."""
        lowest = np.full(len(self.sentences), np.inf)
        np.minimum.at(lowest, self.waiting.sentences, self.waiting.scores)
        has_room = np.bincount(self.waiting.sentences, minlength=len(lowest)) < self.word_beam
        lowest[has_room] = -np.inf
        return lowest

    def _prune(self) -> None:
        """Forget the nodes that lead to no hypothesis."""
        beams = [self.active, self.waiting, self.ended]
        new_numbers = self.tree.prune(_joined(beams).nodes)
        self.active, self.waiting, self.ended = (
            beam._replace(nodes=new_numbers[beam.nodes]) for beam in beams
        )


def _best_of_each_sentence(scores: np.ndarray, sentences: np.ndarray, count: int) -> np.ndarray:
    """The places of each sentence's `count` highest scores, apart from any that are impossible."""
    order = np.lexsort((-scores, sentences))  # by sentence, and within one the best first
    sorted_sentences = sentences[order]
    first_of_sentence = np.searchsorted(sorted_sentences, sorted_sentences)
    ranks = np.arange(len(order)) - first_of_sentence
    is_possible = scores[order] > -np.inf
    return order[(ranks < count) & is_possible]


def _close_phrases(tree: SearchTree, hypotheses: _Beam) -> _Beam:
    """After the last word, pay for closing every open phrase."""
    finished = [hypotheses.select(slice(0))]
    while len(hypotheses.nodes):
        nodes, sentences, scores = hypotheses
        scores = scores + tree.action_log_probs(nodes)[:, CLOSE]
        nodes = tree.extend(nodes, np.full(len(nodes), CLOSE))
        hypotheses = _Beam(nodes, sentences, scores)
        is_finished = tree.depths(nodes) == 0
        finished.append(hypotheses.select(is_finished))
        hypotheses = hypotheses.select(~is_finished)
    return _joined(finished)


def _joined(beams: list[_Beam]) -> _Beam:
    return _Beam._make(np.concatenate(columns) for columns in zip(*beams))


def _result(words: tuple[str, ...], parses: list[ScoredTree], prefix_log_probs: np.ndarray) -> BeamResult:
    if not parses:
        raise InputError(
            f"the model gives no parse of {' '.join(words)!r} a probability; are its weights NaN?"
        )
    parses = sorted(parses, key=lambda parse: -parse.log_prob)
    log_prob = float(np.logaddexp.reduce([parse.log_prob for parse in parses]))
    surprisals = -np.diff([0, *prefix_log_probs[: len(words)], log_prob]) / math.log(2)
    return BeamResult(parses, log_prob, surprisals.tolist())
