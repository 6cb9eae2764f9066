"""Learning programs from examples."""

import itertools
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.symbolic import flashfill
from tests.support.flashfill_cases import OTHERS, WORKED, examples

TASKS = WORKED | OTHERS


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_learned_from_its_rows_and_is_right_on_new_ones(name):
    shown, new = TASKS[name]
    program = flashfill.learn(examples(shown))
    assert [(cells, program(cells)) for cells, _ in examples(shown + new)] == examples(shown + new)


def test_fractions_are_also_learned_without_the_trailing_space():
    shown, new = WORKED["fractions"]
    shown = [(text, output.strip()) for text, output in shown]
    new = [(text, output.strip()) for text, output in new]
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
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_examples_are_refused_with_the_cause(name):
    rows, cause = REFUSED[name]
    with pytest.raises(InputError, match=cause):
        flashfill.learn(rows)


@pytest.mark.slow
def test_a_repetitive_example_runs_out_of_steps():
    with pytest.raises(InputError, match="steps"):
        flashfill.learn([(["a" * 400], "a" * 200)])


def test_work_is_counted_in_steps():
    with pytest.raises(InputError, match="in 100 steps"):
        flashfill.learn(examples(WORKED["names"][0]), steps=100)


cells = st.text("abAB12 -,ßİΣé\u0301\u200d中🇫", max_size=7)


@given(st.lists(st.tuples(st.tuples(cells, cells), cells), min_size=1, max_size=4))
def test_whatever_is_learned_fits_its_examples(rows):
    try:
        program = flashfill.learn(rows)
    except InputError as error:
        assert len(rows) > 1
        assert re.search("contradict|beyond", str(error))
    else:
        assert [(row, program(row)) for row, _ in rows] == rows


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.text("abcÄж12", min_size=1, max_size=4)] * 2), min_size=1, max_size=8))
def test_a_task_within_the_language_is_never_refused(pairs):
    rows = [([f"{a}-{b}"], f"{b.upper()}, {a}") for a, b in pairs]
    program = flashfill.learn(rows)
    assert [(row, program(row)) for row, _ in rows] == rows


@pytest.mark.slow
def test_a_long_passage_is_copied_within_the_step_limit():
    words = "the of a quick Fox jumps over lazy dogs, and 12 then runs home. to see (UK)".split()
    passages = [" ".join(random.Random(seed).choices(words, k=35)) for seed in range(4)]
    rows = [([f"id{n}: {text} | x"], text.upper()) for n, text in enumerate(passages)]
    assert flashfill.learn(rows[:3])(rows[3][0]) == rows[3][1]
