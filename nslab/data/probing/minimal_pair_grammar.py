"""A grammar with agreement and "ever", which stands in for WikiText-2, BLiMP and SyntaxGym together.

A sentence is a record of choices, so changing one choice gives a minimally different sentence.
"""

import random
from dataclasses import dataclass, replace
from typing import Any

from nslab.data.treebanks.english import ANIMATE, Forms

PARTICIPLES = ["liked", "followed", "helped", "greeted", "admired", "chased", "watched", "carried"]
ADVERBS = ["often", "really", "probably", "also"]
MODIFIERS = ("prep", "src", "orc")
"""A prepositional phrase, a subject relative clause and an object relative clause."""
REGIONS = ("determiner", "subject", "modifier", "auxiliary", "negation", "adverb", "continuation")


@dataclass(frozen=True)
class Choices:
    """As in "The cat that has helped the dogs has not ever chased these birds". Plural is True."""

    nouns: tuple[Forms, ...]
    verbs: tuple[str, ...]
    subject_number: bool
    verb_number: bool
    inner_number: bool
    demonstrative_number: bool
    object_number: bool
    determiner: str = "The"
    modifier: str = ""
    inner_determiner: str = "the"
    inner_negated: bool = False
    negated: bool = False
    adverb: str = ""

    @property
    def regions(self) -> tuple[str, ...]:
        """The text of each of `REGIONS`, which may be empty."""
        inner = f"{self.inner_determiner} {self.nouns[1][self.inner_number]}"
        verb = f"not {self.verbs[0]}" if self.inner_negated else self.verbs[0]
        modifiers = {
            "": "",
            "prep": f"near {inner}",
            "src": f"that {_have(self.subject_number)} {verb} {inner}",
            "orc": f"that {inner} {_have(self.inner_number)} {verb}",
        }
        demonstrative = "these" if self.demonstrative_number else "this"
        return (
            self.determiner,
            self.nouns[0][self.subject_number],
            modifiers[self.modifier],
            _have(self.verb_number),
            "not" if self.negated else "",
            self.adverb,
            f"{self.verbs[1]} {demonstrative} {self.nouns[2][self.object_number]}.",
        )

    def __str__(self) -> str:
        return " ".join(filter(None, self.regions))


def _have(plural: bool) -> str:
    return "have" if plural else "has"


def plain_choices(rng: random.Random, **changes: Any) -> Choices:
    """A grammatical sentence with no modifier, negation or adverb, and then the `changes`."""
    subject_is_plural = rng.random() < 0.5
    object_is_plural = rng.random() < 0.5
    choices = Choices(
        nouns=tuple(rng.sample(ANIMATE, 3)),
        verbs=tuple(rng.sample(PARTICIPLES, 2)),
        subject_number=subject_is_plural,
        verb_number=subject_is_plural,
        inner_number=not subject_is_plural,
        demonstrative_number=object_is_plural,
        object_number=object_is_plural,
    )
    return replace(choices, **changes)


def free_choices(rng: random.Random) -> Choices:
    """Any grammatical sentence. It can have "ever" only if its main clause is negative."""
    negative = rng.choice(["", "", "No", "not"])
    inner = rng.choice(["", "", "no", "not"])
    return plain_choices(
        rng,
        determiner="No" if negative == "No" else "The",
        negated=negative == "not",
        modifier=rng.choice(["", "", *MODIFIERS]),
        inner_number=rng.random() < 0.5,
        inner_determiner="no" if inner == "no" else "the",
        inner_negated=inner == "not",
        adverb="ever" if negative and rng.random() < 0.5 else rng.choice(["", "", *ADVERBS]),
    )
