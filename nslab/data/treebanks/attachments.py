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
    doings: tuple[str, ...]


_KINDS = (
    _Kind(("farmers", "sailors", "judges", "bakers"), ("beards", "hats"), ("laughed", "lied")),
    _Kind(("dogs", "goats", "horses", "foxes"), ("tails", "muzzles"), ("bolted", "moulted")),
    _Kind(("barns", "churches", "mills", "towers"), ("roofs", "chimneys"), ("leaked", "crumbled")),
)
_PLACES = ("near", "behind", "beside")
_VERBS = ("saw", "drew", "found", "liked")
_NAMES = ("Ann", "Bo", "Kim", "Lee")
_ENDINGS = ("vanished", "appeared", "remained")

_NP, _OF, _THAT, _DOES, _SEES = map(
    ccg.category, ["NP", r"(NP\NP)/NP", r"(NP\NP)/(S\NP)", r"S\NP", r"(S\NP)/NP"]
)

_Plan: TypeAlias = "tuple[str, ccg.Category] | list[_Plan]"
"""A word and its category, or a list of two plans to join."""


def load_attachments(
    train: int = 1000, dev: int = 100, test: int = 200, seed: int = 0
) -> Corpus[ccg.Derivation]:
    """Distinct sentences, in which the description belongs to the first noun and the second by turns.

    The split is by the two nouns, so no development or test sentence has a pair that training has.
    """
    sizes = (train, dev, test)
    if (
        not all(isinstance(size, int) and size >= 0 for size in sizes)
        or train > 5000
        or max(dev, test) > 1000
    ):
        raise InputError(f"train must be from 0 to 5,000, and dev and test from 0 to 1,000; got {sizes}")
    rng = random.Random(seed)
    pools: list[list[tuple[str, str, _Kind, _Kind]]] = [[], [], []]
    for one, other in combinations(_KINDS, 2):
        for (i, first), (j, second) in product(enumerate(one.nouns), enumerate(other.nouns)):
            pools[(0, 0, 1, 2)[(i + j) % 4]].append((first, second, one, other))
    parts = []
    for size, pool in zip(sizes, pools):
        made: dict[ccg.Derivation, None] = {}
        while len(made) < size:
            (first, second, one, other), high = rng.choice(pool), len(made) % 2 == 0
            made[_build(_sentence(first, second, one if high else other, high=high, rng=rng), 0)] = None
        parts.append(list(made))
    return Corpus(name="Attachments", origin="synthetic", train=parts[0], dev=parts[1], test=parts[2])


def _sentence(first: str, second: str, kind: _Kind, *, high: bool, rng: random.Random) -> _Plan:
    description: _Plan
    if rng.random() < 0.5:
        description = [("with", _OF), (rng.choice(kind.parts), _NP)]
    else:
        description = [("that", _THAT), (rng.choice(kind.doings), _DOES)]
    place = (rng.choice(_PLACES), _OF)
    phrase: _Plan
    if high:
        phrase = [[(first, _NP), [place, (second, _NP)]], description]
    else:
        phrase = [(first, _NP), [place, [(second, _NP), description]]]
    if rng.random() < 0.3:
        return [phrase, (rng.choice(_ENDINGS), _DOES)]
    return [(rng.choice(_NAMES), _NP), [(rng.choice(_VERBS), _SEES), phrase]]


def _build(plan: _Plan, start: int) -> ccg.Derivation:
    if isinstance(plan, tuple):
        return ccg.leaf(*plan, start)
    left = _build(plan[0], start)
    right = _build(plan[1], left.end)
    rule, result = ccg.Grammar().binary(left.category, right.category)[0]
    return ccg.join(rule, result, left, right)
