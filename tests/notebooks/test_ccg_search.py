"""Lab 9c's searches, taken from its source, against each other and against enumeration."""

import ast
import heapq
import itertools
import random
from functools import cache
from types import ModuleType

import pytest

from nslab.symbolic import ccg
from tests.support.files import ROOT

TAGS = [ccg.category(text) for text in ["N", "NP", "NP/NP", r"S\NP", r"(S\NP)/NP", r"(NP\NP)/NP", "conj"]]
GRAMMAR = ccg.Grammar(changes=((TAGS[0], TAGS[1]),), compositions=frozenset({(TAGS[2], TAGS[2])}))


@pytest.fixture(scope="module")
def lab():
    source = ast.parse((ROOT / "solutions" / "labs" / "09c_ccg_astar.py").read_text(encoding="utf-8"))
    wanted = {"outside", "Search", "Lazy", "astar", "g", "exhaustive"}
    code = [ast.unparse(node) for node in source.body if getattr(node, "name", "") in wanted]
    module = ModuleType("lab")
    vars(module).update(ccg=ccg, heapq=heapq, itertools=itertools, working=module)
    exec("\n".join(["from __future__ import annotations", *code]), vars(module))
    return module


def problem(seed, highest=0):
    """Words, their scored tags, a grammar, and a score for each derivation of at most `highest`."""
    rng = random.Random(seed)
    words = list("abcde"[: 2 + seed % 4])
    tags = []
    for _ in words:
        tags.append({tag: -3 * rng.random() for tag in rng.sample(TAGS, 4)})

    @cache
    def score(derivation):
        return rng.uniform(-2, highest)

    return words, tags, GRAMMAR, score


def test_lazy_eager_and_exhaustive_search_find_the_same_best_parse(lab):
    parsed = 0
    scores_saved = 0
    for seed in range(60):
        given = problem(seed)
        eager = lab.Search(*given)
        lazy = lab.Lazy(*given)
        best = lab.exhaustive(*given)
        assert lab.astar(eager, 10**5) == lab.astar(lazy, 10**5) == best
        assert lazy.chart.explored == eager.chart.explored
        assert lazy.g.items() <= eager.g.items()
        if best is not None:
            parsed += 1
        scores_saved += len(eager.g) - len(lazy.g)
    assert 30 < parsed < 60
    assert scores_saved > 0


def test_a_score_that_can_be_positive_loses_the_guarantee(lab):
    problems = (problem(seed, highest=4) for seed in range(60))
    assert any(lab.astar(lab.Search(*given), 10**5) != lab.exhaustive(*given) for given in problems)
