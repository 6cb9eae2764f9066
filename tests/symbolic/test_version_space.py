"""FlashFill's version space, against a list of every program."""

import itertools
import re
from collections import Counter
from functools import cache

import pytest

from nslab.symbolic import flashfill
from nslab.symbolic.flashfill import CPos, Pos
from nslab.symbolic.flashfill.fitting import Fitter
from nslab.symbolic.flashfill.intersection import intersect
from nslab.symbolic.flashfill.limits import MAX_STEPS, Budget
from nslab.symbolic.flashfill.loops import propose
from nslab.symbolic.flashfill.paths import cheapest_path
from nslab.symbolic.flashfill.text import Text
from nslab.symbolic.flashfill.version_space import Example, SubStrs, generate
from tests.support.flashfill_cases import WORKED

# The slow twin, for ASCII: every position is written out, and run with `re`.
PATTERNS = {
    "Space": " +",
    "Num": "[0-9]+",
    "Alpha": "[A-Za-z]+",
    "Alnum": "[A-Za-z0-9]+",
    "NonSpace": "[^ ]+",
    "Upper": "[A-Z]+",
    "Lower": "[a-z]+",
    "Proper": "[A-Z][a-z]+",
    "Decimal": "[0-9]+([.,][0-9]+)*",
    "Words": "[A-Za-z]+( [A-Za-z]+)*",
}


@cache
def spans(regex, text):
    if not regex:
        return {(k, k) for k in range(len(text) + 1)}
    pattern = PATTERNS.get(regex[0], "[A-Za-z]+|[^A-Za-z0-9 ]")
    first = [m.span() for m in re.finditer(pattern, text) if regex[0] in (*PATTERNS, repr(m[0]))]
    return {(i, k) for i, j in first for start, k in spans(regex[1:], text) if start == j}


def every_position(texts):
    """Each position that exists in all the texts, with the places that it finds."""
    size = len(texts[0])
    tokens = [*PATTERNS, *set(map(repr, re.findall("[A-Za-z]+|[^A-Za-z0-9 ]", texts[0])))]
    regexes = [r for n in range(3) for r in itertools.product(tokens, repeat=n) if spans(r, texts[0])]
    found = {}
    for k in range(-size - 1, size + 1):
        found[CPos(k)] = [k if k >= 0 else len(text) + 1 + k for text in texts]
    for before, after in itertools.product(regexes, regexes):
        places = [places_between(before, after, text) for text in texts]
        shifts = {1: range(-4, 5), 2: [0], 3: [0]}.get(len(before + after), [])
        for n, shift in itertools.product(range(min(map(len, places))), shifts):
            found[Pos(before, after, n + 1, shift)] = [each[n] + shift for each in places]
            found[Pos(before, after, -n - 1, shift)] = [each[-n - 1] + shift for each in places]
    inside = {}
    for position, places in found.items():
        if all(0 <= place <= len(text) for place, text in zip(places, texts)):
            inside[position] = tuple(places)
    return inside


def places_between(before, after, text):
    ends = {end for _, end in spans(before, text)}
    starts = {start for start, _ in spans(after, text)}
    return sorted(ends & starts)


def count_by_enumeration(rows):
    texts, outputs = zip(*rows)
    atoms = Counter((character,) * len(rows) for character in set(outputs[0]))
    behaviours = Counter(every_position(texts).values()).items()
    for (starts, m), (ends, n) in itertools.product(behaviours, behaviours):
        for case in (str, str.upper, str.lower, lambda s: re.sub("[^\\W_]+", lambda w: w[0].capitalize(), s)):
            pieces = tuple(case(text[i:j]) for text, i, j in zip(texts, starts, ends))
            if all(pieces):
                atoms[pieces] += m * n

    @cache
    def ways(left):
        if not any(left):
            return 1
        fitting = [pieces for pieces in atoms if all(map(str.startswith, left, pieces))]
        return sum(atoms[p] * ways(tuple(map(str.removeprefix, left, p))) for p in fitting)

    return ways(outputs)


def count_in_version_space(rows):
    def size(label):
        if isinstance(label, SubStrs):
            return len(label.starts.options) * len(label.ends.options) * len(label.cases)
        return 1

    (first, *rest) = [Example((Text(text),), output) for text, output in rows]
    budget = Budget(MAX_STEPS)
    dag = generate(first, [], budget)
    for example in rest:
        if (dag := intersect(dag, example, budget)) is None:
            return 0
    ways = {}
    for node, edges in reversed(dag.edges.items()):
        ways[node] = sum(size(label) * ways[head] for head, label in edges) if edges else 1
    return ways[next(iter(dag.edges))]


TINY = {
    "one": [("Ab 1", "1b")],
    "swap": [("a-1", "1a"), ("bc-23", "23bc")],
    "cases": [("ab C", "AB.c"), ("d Ef", "D.ef")],
    "repeats": [("1,1", "11"), ("2,22", "222"), ("3.4,5", "3.45")],
    "nothing": [("a", "x"), ("b", "y")],
}


@pytest.mark.parametrize("name", TINY)
def test_the_version_space_holds_exactly_the_programs_that_enumeration_finds(name):
    rows = TINY[name]
    counts = [count_in_version_space(rows[: n + 1]) for n in range(len(rows))]
    assert counts == [count_by_enumeration(rows[: n + 1]) for n in range(len(rows))]
    assert (counts[-1] == 0) == (name == "nothing")
    text = rows[0][0]
    expected = {(p, k) for p, (k,) in every_position([text]).items()}
    assert {(p, k) for k in range(len(text) + 1) for p in flashfill.positions(text, k)} == expected
    assert all(p.find(text) == k for p, k in expected)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["names", "telephones", "months"])
def test_bounding_the_cost_finds_as_cheap_a_program_as_the_whole_version_space(name):
    rows = [Example((Text(text),), output) for text, output in WORKED[name][0]]
    budget = Budget(10**8)
    fit = Fitter(rows, budget)
    loops = propose(rows, budget)
    for a, b in itertools.combinations(range(len(rows)), 2):
        whole = intersect(generate(rows[a], loops, budget), rows[b], budget)
        found = fit(frozenset((a, b)))
        assert (found and round(found.cost, 6)) == (whole and round(cheapest_path(whole).cost, 6))
