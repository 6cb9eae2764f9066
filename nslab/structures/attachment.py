"""Attachment scores: the share of words that a dependency parser gives the right head."""

from collections.abc import Iterable
from dataclasses import dataclass

from nslab.errors import InputError
from nslab.structures.dependency import DependencyTree


@dataclass(frozen=True, repr=False)
class AttachmentScore:
    """Counts over a whole corpus, and the two percentages. With no word to score, both are 0."""

    words: int
    right_heads: int
    right_heads_and_labels: int

    @property
    def uas(self) -> float:
        """Unlabelled attachment score: the percentage of words with the right head."""
        return 100 * self.right_heads / max(1, self.words)

    @property
    def las(self) -> float:
        """Labelled attachment score: the percentage with the right head and the right label."""
        return 100 * self.right_heads_and_labels / max(1, self.words)

    def __repr__(self) -> str:
        return f"<UAS {self.uas:.2f}, LAS {self.las:.2f} over {self.words:,} words>"


def attachment_score(
    gold: Iterable[DependencyTree] | DependencyTree,
    predicted: Iterable[DependencyTree] | DependencyTree,
    *,
    punctuation: bool = True,
    subtypes: bool = True,
) -> AttachmentScore:
    """Score trees against the gold trees of the same sentences.

    `punctuation=False` leaves out words whose gold label is `punct`. `subtypes=False` compares labels only
    up to a colon, so that `nmod:poss` matches `nmod`, as the CoNLL 2018 shared task did.
    """
    gold = _as_list("gold", gold)
    predicted = _as_list("predicted", predicted)
    if len(gold) != len(predicted):
        raise InputError(f"there are {len(gold)} gold trees but {len(predicted)} predicted ones")
    words = right_heads = right_heads_and_labels = 0
    for number, (truth, guess) in enumerate(zip(gold, predicted), start=1):
        if truth.words != guess.words:
            raise InputError(f"sentence {number}: {_difference(truth.words, guess.words)}")
        for gold_arc, guessed_arc in zip(truth.arcs(), guess.arcs()):
            gold_label = _compared_part(gold_arc.label, subtypes)
            if gold_label == "punct" and not punctuation:
                continue
            words += 1
            if guessed_arc.head == gold_arc.head:
                right_heads += 1
                if _compared_part(guessed_arc.label, subtypes) == gold_label:
                    right_heads_and_labels += 1
    return AttachmentScore(words, right_heads, right_heads_and_labels)


def _compared_part(label: str, subtypes: bool) -> str:
    return label if subtypes else label.partition(":")[0]


def _as_list(name: str, trees: Iterable[DependencyTree] | DependencyTree) -> list[DependencyTree]:
    trees = [trees] if isinstance(trees, DependencyTree) else list(trees)
    for tree in trees:
        if not isinstance(tree, DependencyTree):
            raise TypeError(f"each {name} tree must be a DependencyTree; got a {type(tree).__name__}")
    return trees


def _difference(gold: tuple[str, ...], predicted: tuple[str, ...]) -> str:
    for position, (word, other) in enumerate(zip(gold, predicted), start=1):
        if word != other:
            return f"word {position} is {word!r} in the gold tree but {other!r} in the predicted one"
    return f"the gold tree has {len(gold)} words but the predicted one has {len(predicted)}"
