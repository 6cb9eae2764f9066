"""Stories about how people are related, and a generator of them."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise, permutations, product
from typing import NamedTuple

from nslab.data.corpus import Tokens
from nslab.errors import InputError

MAX_HOPS = 10

_WORDS = {  # a path through parents (P), children (C) and spouses (S); then a woman's word and a man's
    "S": ("wife", "husband"),
    "P": ("mother", "father"),
    "C": ("daughter", "son"),
    "PC": ("sister", "brother"),
    "PP": ("grandmother", "grandfather"),
    "CC": ("granddaughter", "grandson"),
    "SP": ("mother-in-law", "father-in-law"),
    "CS": ("daughter-in-law", "son-in-law"),
    "PPC": ("aunt", "uncle"),
    "PCC": ("niece", "nephew"),
}
_NAMES = (
    ["Ada", "Bea", "Cora", "Dina", "Eve", "Fay", "Gina", "Hana", "Iris", "Joy", "Kim", "Lea"],
    ["Abe", "Ben", "Carl", "Dan", "Eli", "Finn", "Gus", "Hal", "Ivo", "Jon", "Karl", "Leo"],
)
_POSSESSIVES = ("her", "his")
# The grandparents, and their children's marriages. Each couple has four children, numbered in a row.
_ELDEST_CHILD = {(0, 1): 2, (2, 7): 10, (3, 6): 14, (4, 9): 18, (5, 8): 22}
_FAMILY_SIZE = 26
_SENTENCES = (
    "[{b}] is [{a}]'s {r}.",
    "[{a}] went for a walk with {their} {r}, [{b}].",
    "[{a}] wrote a letter to {their} {r} [{b}].",
)


class KinshipStory(NamedTuple):
    """`people[i + 1]` is the `relations[i]` of `people[i]`, and the last is the `answer` of the first."""

    text: str
    people: Tokens
    relations: Tokens
    answer: str

    @property
    def hops(self) -> int:
        return len(self.relations)


def sample_kinship(count: int, hops: Sequence[int] = (2, 3), seed: int = 0) -> list[KinshipStory]:
    """Stories that are true of a family of three generations, taking the lengths in `hops` in turn."""
    if not hops or not all(isinstance(n, int) and 1 <= n <= MAX_HOPS for n in hops):
        raise InputError(f"hops must be whole numbers from 1 to {MAX_HOPS}; got {hops!r}")
    rng = random.Random(seed)
    return [_story(rng, hops[index % len(hops)]) for index in range(count)]


def _story(rng: random.Random, hops: int) -> KinshipStory:
    relation = _family()
    chain = _chain(rng, hops)
    unused_names = [rng.sample(names, len(names)) for names in _NAMES]
    name = {person: unused_names[_gender(person)].pop() for person in chain}
    links = list(pairwise(chain))
    sentences = []
    for a, b in rng.sample(links, len(links)):
        template = rng.choice(_SENTENCES)
        their = _POSSESSIVES[_gender(a)]
        sentences.append(template.format(a=name[a], b=name[b], r=relation[a, b], their=their))
    relations = tuple(relation[link] for link in links)
    answer = relation[chain[0], chain[-1]]
    return KinshipStory(" ".join(sentences), tuple(name.values()), relations, answer)


def _gender(person: int) -> int:
    """0 for a woman and 1 for a man, as in each pair of words above."""
    return person % 2


def _chain(rng: random.Random, hops: int) -> list[int]:
    """Begin with an instance of a rule, and keep replacing a link by two that imply it."""
    instances_by_rule, _ = _rules()
    while True:
        instances = rng.choice(instances_by_rule)
        first, middle, last = rng.choice(instances)
        chain = [first, last] if hops == 1 else [first, middle, last]
        while len(chain) <= hops:
            detours = _detours(chain)
            if not detours:
                break
            position, person = rng.choice(detours)
            chain.insert(position, person)
        if len(chain) > hops:
            return chain


def _detours(chain: list[int]) -> list[tuple[int, int]]:
    """Each (position, person) that could be inserted into a chain."""
    _, middles = _rules()
    detours = []
    for position, link in enumerate(pairwise(chain), start=1):
        detours += [(position, person) for person in middles.get(link, ()) if person not in chain]
    return detours


@cache
def _rules() -> tuple[list[list[tuple[int, int, int]]], dict[tuple[int, int], list[int]]]:
    """The paths of two links that leave no doubt about a relation: by rule, and as middles by their ends."""
    relation = _family()
    people = sorted({a for a, _ in relation})
    paths = defaultdict(list)
    for a, b, c in permutations(people, 3):
        if (a, b) in relation and (b, c) in relation:
            paths[relation[a, b], relation[b, c]].append((a, b, c))
    instances_by_rule = []
    middles = defaultdict(list)
    for instances in paths.values():
        meanings = {relation.get((a, c)) for a, _, c in instances}
        if len(meanings) == 1 and None not in meanings:
            instances_by_rule.append(instances)
            for a, b, c in instances:
                middles[a, c].append(b)
    return instances_by_rule, dict(middles)


@cache
def _family() -> dict[tuple[int, int], str]:
    """What b is to a, for each (a, b) that has a word."""
    steps = _steps()
    relation: dict[tuple[int, int], str] = {}
    for (path, words), a in product(_WORDS.items(), range(_FAMILY_SIZE)):
        reached = [a]
        for kind in path:
            reached = [b for person in reached for b in steps[kind][person]]
        for b in reached:
            if b != a:
                relation.setdefault((a, b), words[_gender(b)])  # the shortest path wins: a mother is no aunt
    return relation


def _steps() -> dict[str, dict[int, list[int]]]:
    """Each person's parents (P), children (C) and spouses (S)."""
    steps: dict[str, dict[int, list[int]]] = {kind: defaultdict(list) for kind in "PCS"}
    for couple, eldest in _ELDEST_CHILD.items():
        for parent, spouse in permutations(couple):
            steps["S"][parent].append(spouse)
        for parent, child in product(couple, range(eldest, eldest + 4)):
            steps["C"][parent].append(child)
            steps["P"][child].append(parent)
    return steps
