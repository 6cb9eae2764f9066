import itertools
import random
import re
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.symbolic import flashfill
from nslab.symbolic.flashfill import CPos, Pos
from nslab.symbolic.flashfill.fitting import Fitter
from nslab.symbolic.flashfill.intersection import intersect
from nslab.symbolic.flashfill.limits import MAX_STEPS, Budget
from nslab.symbolic.flashfill.loops import propose
from nslab.symbolic.flashfill.paths import cheapest_path
from nslab.symbolic.flashfill.text import Text
from nslab.symbolic.flashfill.version_space import Example, SubStrs, generate
from tests.support.flashfill_cases import OTHERS, WORKED, examples

TASKS = WORKED | OTHERS


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_learned_from_its_rows_and_is_right_on_new_ones(name):
    shown, new = TASKS[name]
    program = flashfill.learn(examples(shown))
    assert [(cells, program(cells)) for cells, _ in examples(shown + new)] == examples(shown + new)


def test_fractions_are_also_learned_without_the_trailing_space():
    shown, new = ([(text, output.strip()) for text, output in rows] for rows in WORKED["fractions"])
    program = flashfill.learn(examples(shown))
    assert [(text, program([text])) for text, _ in new] == new


@pytest.mark.parametrize("name", ["months", "columns", "telephones", "names"])
def test_the_order_of_the_examples_does_not_matter_to_a_conditional(name):
    shown, new = WORKED[name]
    program = flashfill.learn(examples(shown[::-1]))
    assert [(cells, program(cells)) for cells, _ in examples(new)] == examples(new)


def test_a_program_prints_itself():
    assert str(flashfill.learn(examples(WORKED["abbreviations"][0]))) == (
        "Loop(w: SubStr(v1, Pos(_, Upper, w), Pos(Upper, _, w)))"
    )
    assert repr(flashfill.learn([(["ab", "x"], "AB!"), (["cd", ""], "")])).split("\n") == [
        "if Match(v2, NonSpace, 1):",
        "    ToUpper(SubStr(v1, CPos(0), CPos(-1)))",
        "    + Const('!')",
        "else:",
        "    Const('')",
    ]


def test_a_row_without_the_position_has_no_output_and_a_misshapen_one_is_refused():
    program = flashfill.learn([(["ann@example.org"], "example.org")])
    assert program(["nobody"]) is None
    for row, problem in [("a@b", "list of strings"), (["a", "b"], "1 column"), (["a" * 10_001], "too long")]:
        with pytest.raises(InputError, match=problem):
            program(row)


def test_a_late_example_is_not_ignored():
    rows = [([f"{n}-{n * 7}"], str(n * 7)) for n in range(300)] + [(["51/23"], "51")]
    program = flashfill.learn(iter(rows))
    assert (program(["8-9"]), program(["8/9"])) == ("9", "8")


def test_the_choice_among_positions_can_be_replaced():
    program = flashfill.learn([(["ab cd"], "cd")], choose=lambda options: options[0])
    assert str(program) == "SubStr(v1, CPos(3), CPos(5))"


def test_each_further_example_is_the_first_row_still_wrong():
    rows = examples(WORKED["months"][0] + [("05/06/2007", "05")])
    assert flashfill.examples_needed([rows[0], rows[3]]) == 1
    assert flashfill.examples_needed(rows) == 3
    assert flashfill.examples_needed(rows, most=2) is None
    assert flashfill.examples_needed([(["1"], "one"), (["2"], "two")]) is None


REFUSED = {
    "none": ([], "at least one"),
    "contradiction": ([(["a b"], "a"), (["c"], "c"), (["a b"], "b")], "contradict.*'a' and 'b'"),
    "long-input": ([(["a" * 10**6], "a")], "example 1 is too long.*500"),
    "long-output": ([(["a"], "a" * 201)], "too long.*200"),
    "endless": (itertools.repeat((["a"], "a")), "too many examples"),
    "wide": ([(["a"] * 21, "a")], "21 columns"),
    "uneven": ([(["a"], "a"), (["a", "b"], "a")], "example 2 has 2 column"),
    "bare-string": ([("ab", "a")], r"write \['ab'\]"),
    "number": ([([12], "12")], "list of strings"),
    "not-a-pair": (["ab"], "must be a pair"),
    "sums": ([(["12+30"], "42"), (["5+6"], "11")], "beyond.*12\\+30"),
    "look-up": ([(["March"], "3"), (["June"], "6")], "beyond"),
    "many-kinds": ([([f"a{mark}"], str(n)) for n, mark in enumerate("!#$%&*+")], "6 branches"),
    "repetitive": ([(["a" * 400], "a" * 200)], "steps"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_examples_are_refused_with_the_cause(name):
    rows, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        flashfill.learn(rows)


def test_work_is_counted_in_steps():
    with pytest.raises(InputError, match="in 100 steps"):
        flashfill.learn(examples(WORKED["names"][0]), steps=100)


cells = st.text("abAB12 -,ßİΣé\u0301\u200d中🇫", max_size=7)


@given(st.lists(st.tuples(st.tuples(cells, cells), cells), min_size=1, max_size=4))
def test_whatever_is_learned_fits_its_examples(rows):
    try:
        program = flashfill.learn(rows)
    except InputError as error:
        assert len(rows) > 1 and re.search("contradict|beyond", str(error))
    else:
        assert [(row, program(row)) for row, _ in rows] == rows


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.text("abcÄж12", min_size=1, max_size=4)] * 2), min_size=1, max_size=8))
def test_a_task_within_the_language_is_never_refused(pairs):
    rows = [([f"{a}-{b}"], f"{b.upper()}, {a}") for a, b in pairs]
    program = flashfill.learn(rows)
    assert [(row, program(row)) for row, _ in rows] == rows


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
    found = {CPos(k): [k if k >= 0 else len(t) + 1 + k for t in texts] for k in range(-size - 1, size + 1)}
    for before, after in itertools.product(regexes, regexes):
        places = [sorted({j for _, j in spans(before, t)} & {i for i, _ in spans(after, t)}) for t in texts]
        for n in range(min(map(len, places))):
            for shift in {1: range(-4, 5), 2: [0], 3: [0]}.get(len(before + after), []):
                found[Pos(before, after, n + 1, shift)] = [each[n] + shift for each in places]
                found[Pos(before, after, -n - 1, shift)] = [each[-n - 1] + shift for each in places]
    return {p: tuple(ks) for p, ks in found.items() if all(0 <= k <= len(t) for k, t in zip(ks, texts))}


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
        fitting = [pieces for pieces in atoms if all(map(str.startswith, left, pieces))]
        return (not any(left)) + sum(atoms[p] * ways(tuple(map(str.removeprefix, left, p))) for p in fitting)

    return ways(outputs)


def count_in_version_space(rows):
    def size(label):
        if isinstance(label, SubStrs):
            return len(label.starts.options) * len(label.ends.options) * len(label.cases)
        return 1

    (first, *rest), budget = [Example((Text(text),), output) for text, output in rows], Budget(MAX_STEPS)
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


def test_the_engine_does_not_load_torch():
    script = "import sys, nslab.symbolic.flashfill; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_long_passage_is_copied_within_the_step_limit():
    words = "the of a quick Fox jumps over lazy dogs, and 12 then runs home. to see (UK)".split()
    passages = [" ".join(random.Random(seed).choices(words, k=35)) for seed in range(4)]
    rows = [([f"id{n}: {text} | x"], text.upper()) for n, text in enumerate(passages)]
    assert flashfill.learn(rows[:3])(rows[3][0]) == rows[3][1]


@pytest.mark.parametrize("name", ["names", "telephones", "months"])
def test_bounding_the_cost_finds_as_cheap_a_program_as_the_whole_version_space(name):
    rows = [Example((Text(text),), output) for text, output in WORKED[name][0]]
    budget = Budget(10**8)
    fit, loops = Fitter(rows, budget), propose(rows, budget)
    for a, b in itertools.combinations(range(len(rows)), 2):
        whole, found = intersect(generate(rows[a], loops, budget), rows[b], budget), fit(frozenset((a, b)))
        assert (found and round(found.cost, 6)) == (whole and round(cheapest_path(whole).cost, 6))
