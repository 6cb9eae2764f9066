"""Negative polarity: generated sentences that end in "anybody" only if their subject begins with "no".

They have the nouns and modifiers of the generated agreement sentences, in the past tense. The grammar is
stricter than English, in which "somebody" may follow a negative subject too.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from nslab.data.agreement.grammar import MAX_BETWEEN, PAST_TRANSITIVE, Speaker
from nslab.data.corpus import Tokens
from nslab.errors import InputError
from nslab.structures import Tree


@dataclass(frozen=True)
class Polarity:
    """A sentence whose last word, before the full stop, is "anybody" or "somebody"."""

    words: Tokens
    licensed: bool
    """Whether the subject's own determiner is "no", so that the word is "anybody"."""
    lured: bool
    """Whether a "no" is buried in a modifier of the subject, where it licenses nothing."""
    tree: Tree = field(repr=False)

    @property
    def prefix(self) -> Tokens:
        """The words before "anybody" or "somebody"."""
        return self.words[:-2]


def sample_polarity(
    count: int, *, licensed: bool, lured: bool = False, between: int = 1, seed: int = 0
) -> list[Polarity]:
    """Random sentences with their trees, and `between` nouns from subject to verb. One may occur twice.

    Calls that differ only in `licensed` and `lured` give the same sentences, apart from the words "no", "the",
    "anybody" and "somebody". So four calls make the four conditions of an experiment.
    """
    if count < 0 or not 0 <= between <= MAX_BETWEEN:
        raise InputError(
            f"count must be 0 or more, and between 0 to {MAX_BETWEEN}; got {count} and {between}"
        )
    if lured and not between:
        raise InputError('a lure needs a noun for its "no" to stand before; make `between` 1 or more')
    speaker = _PolaritySpeaker(f"polarity {seed} {between}", licensed, lured)
    examples = []
    for _ in range(count):
        numbers = [speaker.random.random() < 0.5 for _ in range(between + 1)]
        tree, *_ = speaker.sentence(numbers, fillers=0)
        examples.append(Polarity(tuple(tree.leaves()), licensed, lured, tree))
    return examples


class _PolaritySpeaker(Speaker):
    """Puts "no" for "the" where it is asked to, and "anybody" or "somebody" after the verb."""

    def __init__(self, seed: str, licensed: bool, lured: bool) -> None:
        super().__init__(seed)
        self.licensed = licensed
        self.lured = lured
        self.lure_random = random.Random(f"{seed} lures")  # its own, so that a lure changes no other choice
        self.takes_no: list[bool] = []
        """For each noun of the subject that is still to be built, whether it takes "no". The last is next."""

    def noun_phrase(self, numbers: Sequence[bool], fillers: int) -> Tree:
        lure = self.lure_random.randrange(1, len(numbers)) if self.lured else None
        self.takes_no = [self.licensed, *(place == lure for place in range(1, len(numbers)))]
        return super().noun_phrase(numbers, fillers)

    def simple_noun_phrase(self, plural: bool) -> Tree:
        phrase = super().simple_noun_phrase(plural)
        takes_no = self.takes_no.pop() if self.takes_no else False
        if takes_no:
            return Tree("NP", [Tree("DT", ["no"]), *phrase.children[1:]])
        return phrase

    def predicate(self, plural: bool) -> tuple[Tree, str]:
        right, wrong = ("anybody", "somebody") if self.licensed else ("somebody", "anybody")
        verb = self.word("VBD", PAST_TRANSITIVE)
        return Tree("VP", [verb, Tree("NP", [Tree("NN", [right])])]), wrong
