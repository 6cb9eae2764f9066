"""Bracket precision and recall, as Sekine and Collins's program EVALB computes them."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from nslab.errors import InputError
from nslab.structures.normal import TRACE, base_label
from nslab.structures.tree import Tree


@dataclass(frozen=True, kw_only=True)
class BracketRules:
    """What an EVALB parameter file says. The defaults are those of COLLINS.prm."""

    labelled: bool = True
    deleted: Collection[str] = ("TOP", TRACE, ",", ":", "``", "''", ".")
    """A phrase with one of these labels is not counted. A word with one as its tag is taken out."""
    same_labels: Mapping[str, str] = field(default_factory=lambda: {"PRT": "ADVP"})
    """Labels and tags to read as others."""
    same_words: Mapping[str, str] = field(default_factory=dict)
    tagged: bool = True
    """False for trees without tags, which EVALB does not take: then a node over one word is a phrase."""

    def __post_init__(self) -> None:
        if isinstance(self.deleted, str):
            raise TypeError(f"the deleted labels go in a list: write [{self.deleted!r}]")


@dataclass(frozen=True, repr=False, kw_only=True)
class BracketScore:
    """Counts over a whole corpus, and percentages made of them. A percentage of nothing is 0."""

    sentences: int = 0
    skipped: int = 0
    exact_sentences: int = 0
    gold: int = 0
    predicted: int = 0
    matched: int = 0
    crossing: int = 0
    """Predicted brackets that overlap a gold one, with neither inside the other."""
    words: int = 0
    right_tags: int = 0

    @property
    def precision(self) -> float:
        return 100 * self.matched / max(1, self.predicted)

    @property
    def recall(self) -> float:
        return 100 * self.matched / max(1, self.gold)

    @property
    def f1(self) -> float:
        return 200 * self.matched / max(1, self.gold + self.predicted)

    @property
    def exact_match(self) -> float:
        return 100 * self.exact_sentences / max(1, self.sentences)

    @property
    def tagging_accuracy(self) -> float:
        return 100 * self.right_tags / max(1, self.words)

    def __repr__(self) -> str:
        figures = f"precision {self.precision:.2f}, recall {self.recall:.2f}, F1 {self.f1:.2f}"
        skipped = f"; {self.skipped:,} skipped" if self.skipped else ""
        return f"<{figures} over {self.sentences:,} sentences{skipped}>"


class _Sentence(NamedTuple):
    """The parts of a tree that are scored."""

    words: list[str]
    tags: list[str | None]
    brackets: Counter[tuple[int, int, str]]
    """Each is (start, end, label)."""


def bracket_score(
    gold_trees: Iterable[Tree] | Tree,
    predicted_trees: Iterable[Tree | None] | Tree,
    rules: BracketRules | None = None,
    *,
    skip: bool = False,
) -> BracketScore:
    """Score trees against the gold trees of the same sentences.

    None, or a tree with no words, is a failed parse: all of its gold brackets are missed. Trees whose words
    differ are refused. With `skip`, both kinds are left out of the score instead, as EVALB leaves them.
    """
    rules = rules or BracketRules()
    golds = [gold_trees] if isinstance(gold_trees, Tree) else list(gold_trees)
    guesses = [predicted_trees] if isinstance(predicted_trees, Tree) else list(predicted_trees)
    if len(golds) != len(guesses):
        raise InputError(f"there are {len(golds)} gold trees but {len(guesses)} predicted ones")
    total: Counter[str] = Counter()
    for number, (gold_tree, guessed_tree) in enumerate(zip(golds, guesses), start=1):
        if guessed_tree is None:
            guessed_tree = Tree("")
        gold = _scored_parts(gold_tree, rules, f"gold tree {number}")
        guess = _scored_parts(guessed_tree, rules, f"predicted tree {number}")
        if skip and (not guess.words or guess.words != gold.words):
            total["skipped"] += 1
            continue
        if guess.words != gold.words and guessed_tree.leaves():
            raise InputError(
                f"sentence {number}: {_difference(gold.words, guess.words)}, once punctuation and traces are taken "
                "out by their tags; mend the words or the tags, or pass skip=True to leave such sentences out"
            )
        total.update(_counts(gold, guess))
    return BracketScore(**total)


def _counts(gold: _Sentence, guess: _Sentence) -> dict[str, int]:
    """What one sentence adds to each field of a `BracketScore`."""
    is_exact = gold.words == guess.words and gold.brackets == guess.brackets
    right_tags = [tag for tag, guessed in zip(gold.tags, guess.tags) if tag is not None and tag == guessed]
    return {
        "sentences": 1,
        "exact_sentences": 1 if is_exact else 0,
        "gold": gold.brackets.total(),
        "predicted": guess.brackets.total(),
        "matched": (gold.brackets & guess.brackets).total(),
        "crossing": _count_crossing(gold, guess),
        "words": len(gold.words),
        "right_tags": len(right_tags),
    }


def _scored_parts(tree: Tree, rules: BracketRules, name: str) -> _Sentence:
    if not isinstance(tree, Tree):
        raise TypeError(f"{name} must be a Tree; got a {type(tree).__name__}")
    sentence = _Sentence([], [], Counter())
    opened: list[tuple[Tree, int]] = []  # each node, with the number of words before it
    for event in tree.events():
        if isinstance(event, Tree):
            opened.append((event, len(sentence.words)))
        elif event is None:
            node, start = opened.pop()
            end = len(sentence.words)
            label = _bracket_label(node, rules)
            if start < end and label is not None:
                sentence.brackets[start, end, label] += 1
        else:
            parent, _ = opened[-1]
            if rules.tagged and not parent.is_tag():
                raise InputError(
                    f"{name}: the word {event!r} has no tag; use restore_tags, or BracketRules(tagged=False)"
                )
            if rules.tagged and parent.label in rules.deleted:
                continue
            tag = rules.same_labels.get(parent.label, parent.label) if rules.tagged else None
            sentence.words.append(rules.same_words.get(event, event))
            sentence.tags.append(tag)
    return sentence


def _bracket_label(node: Tree, rules: BracketRules) -> str | None:
    """The label under which a node is counted, or None if it is not counted."""
    if rules.tagged and node.is_tag():
        return None
    label = base_label(node.label)
    if label in rules.deleted:
        return None
    return rules.same_labels.get(label, label) if rules.labelled else ""


def _count_crossing(gold: _Sentence, guess: _Sentence) -> int:
    """A span crosses a gold one just if it leaves the smallest gold span around one of its ends."""
    around = _smallest_spans_around(gold)
    crossing = 0
    for start, end, _ in guess.brackets.elements():
        _, latest_end = around[start]
        earliest_start, _ = around[end]
        if start < earliest_start or end > latest_end:
            crossing += 1
    return crossing


def _smallest_spans_around(sentence: _Sentence) -> list[tuple[int, int]]:
    """For each fencepost, the smallest span that has it strictly inside; failing that, one over everything."""
    length = len(sentence.words)
    unopened = [(start, end) for start, end, _ in sentence.brackets]
    unopened.sort(key=lambda span: (-span[0], span[1]))  # the last is the leftmost, and of those the widest
    opened = [(0, length + 1)]
    around = []
    for fencepost in range(length + 1):
        while opened[-1][1] <= fencepost:
            opened.pop()
        around.append(opened[-1])
        while unopened and unopened[-1][0] == fencepost:
            opened.append(unopened.pop())
    return around


def _difference(gold: list[str], predicted: list[str]) -> str:
    for word, other in zip(gold, predicted):
        if word != other:
            return f"the gold tree has {word!r} where the predicted one has {other!r}"
    return f"the gold tree has {len(gold)} words but the predicted one has {len(predicted)}"
