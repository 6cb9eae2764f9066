"""Sentences with two derivations over the same categories, of which only one makes sense.

In "farmers near barns with beards", the last phrase can describe either noun, and "with" is
(NP\\NP)/NP both ways. The nouns are of two kinds, in the order people, animals, buildings, and the
description fits just one of them. So the description alone settles five cases in six.
"""

import random
from itertools import combinations, product
from typing import NamedTuple, TypeAlias

from nslab.data.corpus import Corpus
from nslab.errors import InputError
from nslab.symbolic import ccg


class _Kind(NamedTuple):
    nouns: tuple[str, ...]
    parts: tuple[str, ...]
    verbs: tuple[str, ...]


_KINDS = (
    _Kind(("farmers", "sailors", "judges", "bakers"), ("beards", "hats"), ("laughed", "lied")),
    _Kind(("dogs", "goats", "horses", "foxes"), ("tails", "muzzles"), ("bolted", "moulted")),
    _Kind(("barns", "churches", "mills", "towers"), ("roofs", "chimneys"), ("leaked", "crumbled")),
)
_PLACES = ("near", "behind", "beside")
_VERBS = ("saw", "drew", "found", "liked")
_NAMES = ("Ann", "Bo", "Kim", "Lee")
_ENDINGS = ("vanished", "appeared", "remained")

_NP = ccg.category("NP")
_PREPOSITION = ccg.category(r"(NP\NP)/NP")
_RELATIVE_PRONOUN = ccg.category(r"(NP\NP)/(S\NP)")
_INTRANSITIVE = ccg.category(r"S\NP")
_TRANSITIVE = ccg.category(r"(S\NP)/NP")

_NounPair = tuple[str, str, _Kind, _Kind]
"""Two nouns, and then the kind of each."""

_Plan: TypeAlias = "tuple[str, ccg.Category] | list[_Plan]"
"""A word and its category, or a list of two plans to join."""


def load_attachments(
    train: int = 1000, dev: int = 100, test: int = 200, seed: int = 0
) -> Corpus[ccg.Derivation]:
    """Distinct sentences, in which the description belongs to the first noun and the second by turns.

    The split is by the two nouns, so no development or test sentence has a pair that training has.
    """
    sizes = (train, dev, test)
    are_counts = all(isinstance(size, int) and size >= 0 for size in sizes)
    if not are_counts or train > 5000 or max(dev, test) > 1000:
        raise InputError(f"train must be from 0 to 5,000, and dev and test from 0 to 1,000; got {sizes}")
    rng = random.Random(seed)
    pairs = _noun_pairs()
    return Corpus(
        name="Attachments",
        origin="synthetic",
        train=_distinct_derivations(train, pairs["train"], rng),
        dev=_distinct_derivations(dev, pairs["dev"], rng),
        test=_distinct_derivations(test, pairs["test"], rng),
    )


def _noun_pairs() -> dict[str, list[_NounPair]]:
    """Every pair of nouns of different kinds, dealt out so that each noun occurs in each split."""
    splits = ("train", "train", "dev", "test")
    pairs: dict[str, list[_NounPair]] = {split: [] for split in splits}
    for first_kind, second_kind in combinations(_KINDS, 2):
        for (i, first), (j, second) in product(enumerate(first_kind.nouns), enumerate(second_kind.nouns)):
            split = splits[(i + j) % len(splits)]
            pairs[split].append((first, second, first_kind, second_kind))
    return pairs


def _distinct_derivations(count: int, pairs: list[_NounPair], rng: random.Random) -> list[ccg.Derivation]:
    distinct: dict[ccg.Derivation, None] = {}
    while len(distinct) < count:
        first, second, first_kind, second_kind = rng.choice(pairs)
        high = len(distinct) % 2 == 0  # the description belongs to the first noun
        plan = _sentence(first, second, first_kind if high else second_kind, high=high, rng=rng)
        distinct[_build(plan, 0)] = None
    return list(distinct)


def _sentence(first: str, second: str, kind: _Kind, *, high: bool, rng: random.Random) -> _Plan:
    description: _Plan
    if rng.random() < 0.5:
        description = [("with", _PREPOSITION), (rng.choice(kind.parts), _NP)]
    else:
        description = [("that", _RELATIVE_PRONOUN), (rng.choice(kind.verbs), _INTRANSITIVE)]
    place = (rng.choice(_PLACES), _PREPOSITION)
    phrase: _Plan
    if high:
        phrase = [[(first, _NP), [place, (second, _NP)]], description]
    else:
        phrase = [(first, _NP), [place, [(second, _NP), description]]]
    if rng.random() < 0.3:
        return [phrase, (rng.choice(_ENDINGS), _INTRANSITIVE)]
    return [(rng.choice(_NAMES), _NP), [(rng.choice(_VERBS), _TRANSITIVE), phrase]]


def _build(plan: _Plan, start: int) -> ccg.Derivation:
    if isinstance(plan, tuple):
        return ccg.leaf(*plan, start)
    left = _build(plan[0], start)
    right = _build(plan[1], left.end)
    rule, result = ccg.Grammar().binary(left.category, right.category)[0]
    return ccg.join(rule, result, left, right)
