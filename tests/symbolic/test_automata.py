"""Automata, against twins that list every word."""

import random
import re
from collections import Counter
from itertools import groupby, product

import pytest

from nslab.errors import InputError
from nslab.symbolic import DFA, TOMITA, tomita


def words(longest, alphabet="01"):
    return ["".join(word) for n in range(longest + 1) for word in product(alphabet, repeat=n)]


def random_dfa(rng, alphabet="01"):
    """Up to four states, some unreachable, with some transitions missing."""
    states = rng.sample(["", "a", 0, 7, (1, 2), frozenset()], rng.randint(1, 4))
    rows = {}
    for state in states:
        rows[state] = {symbol: rng.choice(states) for symbol in alphabet if rng.random() < 0.9}
    return DFA(rows, states[-1], [s for s in states if rng.random() < 0.5], alphabet=alphabet)


def slowly_accepts(dfa, word):
    state = dfa.start
    for symbol in word:
        if symbol not in dfa.transitions[state]:
            return False
        state = dfa.transitions[state][symbol]
    return state in dfa.accepting


def odd_zeros_after_odd_ones(word):
    odd_runs = "".join(symbol for symbol, run in groupby(word) if len(list(run)) % 2)
    return "10" in odd_runs


RULES = {
    1: lambda w: re.fullmatch("1*", w),
    2: lambda w: re.fullmatch("(10)*", w),
    3: lambda w: not odd_zeros_after_odd_ones(w),
    4: lambda w: "000" not in w,
    5: lambda w: w.count("0") % 2 == w.count("1") % 2 == 0,
    6: lambda w: w.count("0") % 3 == w.count("1") % 3,
    7: lambda w: re.fullmatch("0*1*0*1*", w),
}


@pytest.mark.parametrize("number", TOMITA)
def test_each_tomita_automaton_is_minimal_and_follows_its_rule(number):
    dfa = tomita(number)
    assert [w for w in words(10) if dfa.accepts(w) != bool(RULES[number](w))] == []
    assert dfa.minimise() == dfa


def test_a_run_lists_the_state_after_each_prefix():
    dfa = DFA({"a": {"0": "b"}, "b": {"1": "a"}}, "a", ["b"])
    assert dfa.run("") == ["a"]
    assert dfa.run("0110") == ["a", "b", "a", None, None]
    assert dfa.accepts("010")
    assert not dfa.accepts("0110")
    assert eval(repr(dfa)) == dfa
    assert len({dfa, eval(repr(dfa))}) == 1


def test_minimising_leaves_one_state_for_each_distinct_future():
    rng = random.Random(0)
    short = words(4)
    for _ in range(120):
        dfa = random_dfa(rng)
        futures = {tuple(slowly_accepts(dfa, u + v) for v in short) for u in short}
        small = dfa.minimise()
        assert len(small.states) == len(futures)
        assert all(small.accepts(w) == dfa.accepts(w) == slowly_accepts(dfa, w) for w in words(7))


def test_a_counterexample_is_the_first_shortest_and_equivalent_automata_minimise_alike():
    rng = random.Random(1)
    every = words(8)
    lengths = Counter()
    for _ in range(400):
        a = random_dfa(rng)
        b = random_dfa(rng)
        first = next((w for w in every if slowly_accepts(a, w) != slowly_accepts(b, w)), None)
        assert a.counterexample(b) == b.counterexample(a) == first
        assert a.equivalent(b) == (first is None) == (a.minimise() == b.minimise())
        lengths[first if first is None else len(first)] += 1
    assert {None, 0, 1, 2, 3} <= set(lengths)


def test_a_symbol_that_one_automaton_lacks_is_rejected_by_it():
    ones = DFA({0: {"1": 0}}, 0, [0])
    assert ones.equivalent(tomita(1))
    assert ones.counterexample(DFA({0: {"1": 0, "x": 0}}, 0, [0])) == "x"


def test_a_long_chain_needs_no_recursion():
    chain = DFA({n: {"a": n + 1} for n in range(5000)} | {5000: {}}, 0, [5000])
    assert chain.counterexample(DFA({0: {}}, 0, [])) == "a" * 5000


@pytest.mark.parametrize("accepted", [True, False])
def test_counts_match_a_list_and_each_rank_gives_its_own_word(accepted):
    class EveryRank(random.Random):
        def randrange(self, stop):
            self.last = getattr(self, "last", -1) + 1
            assert stop == len(listed)
            return self.last

    rng = random.Random(2)
    for _ in range(100):
        dfa = random_dfa(rng, "abc")
        n = rng.randint(0, 4)
        listed = [w for w in words(n, "abc") if len(w) == n and slowly_accepts(dfa, w) == accepted]
        assert dfa.count(n, accepted=accepted) == len(listed)
        if listed:
            assert dfa.sample(n, len(listed), accepted=accepted, rng=EveryRank()) == listed


def test_sampling_is_seeded_and_reaches_rare_and_very_long_words():
    assert tomita(2).sample(2000, 1) == ["10" * 1000]
    one, again = (tomita(4).sample(2000, 3, rng=random.Random(0)) for _ in range(2))
    assert one == again
    assert len(set(one)) == 3
    assert not any("000" in word for word in one)


BAD = {
    "flat table": (lambda: DFA({(0, "a"): 0}, 0, []), "dict of dicts"),
    "no start": (lambda: DFA({0: {}}, 1, []), "the start, 1, is not a state"),
    "no target": (lambda: DFA({0: {"a": 1}}, 0, []), "the target of 0 on 'a', 1,"),
    "list target": (lambda: DFA({0: {"a": [0]}}, 0, []), "is not a state"),
    "no such accepting": (lambda: DFA({0: {}}, 0, [2]), "an accepting state, 2,"),
    "bare accepting": (lambda: DFA({"ok": {}}, "ok", "ok"), "collection of states"),
    "None": (lambda: DFA({None: {}}, None, []), "None cannot"),
    "number symbol": (lambda: DFA({0: {1: 0}}, 0, []), "one character; got 1"),
    "long symbol": (lambda: DFA({0: {"ab": 0}}, 0, []), "one character"),
    "foreign symbol": (lambda: tomita(1).accepts("12"), "'2' is not in the alphabet"),
    "numbers": (lambda: tomita(1).accepts([1, 0]), "1 is not in the alphabet"),
    "empty class": (lambda: tomita(2).sample(3, 1), "accepts no word of length 3"),
    "negative length": (lambda: tomita(2).count(-1), "from 0 to 10,000"),
    "huge length": (lambda: tomita(2).count(10**9), "from 0 to 10,000"),
    "negative size": (lambda: tomita(2).sample(2, -1), "size must be"),
    "eighth language": (lambda: tomita(8), "1 to 7"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_is_named(case):
    call, message = BAD[case]
    with pytest.raises(InputError, match=message):
        call()
