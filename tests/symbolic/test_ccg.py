"""Categories, combinators and charts."""

import math
import random
import re
from itertools import product

import pytest

from nslab.errors import InputError
from nslab.symbolic import ccg
from nslab.symbolic.ccg import category

NP = category("NP")
S = category("S")


@pytest.mark.parametrize("text", ["NP", "S[dcl]", ",", r"((S\NP)\(S\NP))/NP", r"S[X]/(S[X]\NP)"])
def test_a_category_prints_as_it_was_written(text):
    assert str(category(text)) == text


def test_slashes_group_to_the_left():
    assert category(r" S \ NP / NP ") == category(r"((S\NP)/NP)")


@pytest.mark.parametrize("text", ["", "S/", "(S/NP", "S/NP)", "S NP", "S[", "()", "S|NP"])
def test_a_broken_category_is_refused(text):
    with pytest.raises(InputError, match="is not a category: expected"):
        category(text)


def test_a_category_keeps_every_name_feature_and_slash_or_is_refused():
    def without_brackets(text):
        return re.sub(r"[() ]", "", text)

    accepted = 0
    for pieces in product(["NP", "[dcl]", "/", "\\", "(", ")", " ", ",", "_1", "é"], repeat=4):
        text = "".join(pieces)
        try:
            read = category(text)
        except InputError:
            continue
        accepted += 1
        assert without_brackets(str(read)) == without_brackets(text)
    assert accepted > 50


@pytest.mark.parametrize(
    ("left", "right", "made"),
    [
        ("NP/N", "N", {">": "NP"}),
        ("NP[thr]", r"S[dcl]\NP", {"<": "S[dcl]"}),
        ("N", "NP/N", {}),
        (r"(S[dcl]\NP)/(S[ng]\NP)", r"S[pss]\NP", {}),
        (r"S[ng]\NP", r"(S\NP)\(S\NP)", {"<": r"S[ng]\NP"}),
        (r"S[X]/(S[X]\NP)", r"(S[dcl]\NP)/NP", {">B": "S[dcl]/NP"}),
        (r"N\PP", r"NP\N", {"<B": r"NP\PP"}),
        ("NP/N", r"N\PP", {">Bx": r"NP\PP"}),
        (r"(S[b]\NP)/NP", r"(S\NP)\(S\NP)", {"<Bx": r"(S[b]\NP)/NP"}),
        ("conj", "N/N", {"conj": r"(N/N)\(N/N)"}),
        ("NP", ",", {"rp": "NP"}),
    ],
)
def test_combinators(left, right, made):
    assert {rule: str(result) for rule, result in ccg.combine(category(left), category(right))} == made


def test_free_composition_gives_catalan_many_derivations():
    half = category("S/S")
    for n in range(1, 8):
        tags = [[half]] * n + [[S]]
        free = ccg.Grammar(compositions=frozenset({(half, half)}))
        assert ccg.count_derivations(tags, free) == math.comb(2 * n, n) // (n + 1)
        assert ccg.count_derivations(tags, ccg.Grammar()) == 1


def test_the_chart_builds_each_derivation_once_in_any_order():
    options = [category(text) for text in ["N", "NP", "NP/NP", r"NP\NP", r"S\NP", r"(S\NP)/NP", "conj"]]
    noun = options[0]
    total = 0
    grammar = ccg.Grammar((S, NP), ((noun, NP), (NP, noun)), frozenset({(options[2], options[2])}))
    for seed in range(20):
        rng = random.Random(seed)
        words = list("abcd"[: 1 + seed % 4])
        tags = [rng.sample(options, 4) for _ in words]
        chart = ccg.Chart(grammar, len(words))
        agenda = [ccg.leaf(word, tag, i) for i, word in enumerate(words) for tag in tags[i]]
        while agenda:
            agenda += chart.add(agenda.pop(rng.randrange(len(agenda))))
        found = list(filter(chart.is_complete, chart.explored))
        listed = ccg.all_derivations(words, tags, grammar)
        assert set(found) == set(listed)
        assert all(map(grammar.allows, found))
        assert len(found) == len(set(found)) == len(listed) == ccg.count_derivations(tags, grammar)
        total += len(found)
    assert total > 50


def test_limits_and_misuse():
    half = category("S/S")
    word = ccg.leaf("a", NP, 0)
    free = ccg.Grammar(compositions=frozenset({(half, half)}))
    for call, cause in [
        (lambda: category("(" * 5000), "at most 300 characters"),
        (lambda: ccg.combine("NP/N", "N"), "expected a category"),
        (lambda: ccg.all_derivations(["a"] * 16, [[half]] * 15 + [[S]], free), "9,694,845 derivations"),
        (lambda: ccg.all_derivations(["a"], [], free), "one for each"),
        (lambda: ccg.count_derivations([[S]] * 41, free), "at most 40 words"),
        (lambda: ccg.join(">", S, word, word), "do not meet"),
    ]:
        with pytest.raises(InputError, match=cause):
            call()
    with pytest.raises(InputError, match="at most 100 levels"):
        for _ in range(100):
            word = ccg.join(ccg.CHANGE, NP, word)
