"""Rules and queries, against trying every assignment."""

import random
from itertools import islice, product

import pytest

from nslab.errors import InputError
from nslab.symbolic import (
    Compound,
    Program,
    TooManySteps,
    parse_rules,
)
from tests.support.random_terms import X, Y, Z, replaced

FAMILY = """
    parent(ann, bob). parent(ann, cat). parent(bob, dan).
    ancestor(A, B) :- parent(A, B).
    ancestor(A, C) :- parent(A, B), ancestor(B, C).
"""


def test_a_renamed_rule_shares_no_variable():
    (rule,) = parse_rules("p(X, _) :- q(X, Y).")
    copies = [rule, rule.renamed(), rule.renamed(), rule.renamed(1), rule.renamed(1).renamed(1)]
    assert len({v for copy in copies for v in copy.variables}) == 15
    assert all(copy.head.args[0] == copy.body[0].args[0] for copy in copies)


@pytest.mark.parametrize(
    "query, expected",
    [
        ("ancestor(ann, X)", ["bob", "cat", "dan"]),
        ("ancestor(X, dan)", ["bob", "ann"]),
        (r"parent(_, X), \+ parent(X, _)", ["cat", "dan"]),
        (r"parent(_, X), not(\+ parent(X, _))", ["bob"]),
        (r"parent(_P, bob), parent(_P, X), X \= bob", ["cat"]),
        ("parent(X, dan); parent(X, cat), X = ann", ["bob", "ann"]),
        ("member(_N, [1, 2, 3]), _N >= 2, X is _N * _N - 1 / 2", [3.5, 8.5]),
        ("X = f(X)", []),
    ],
)
def test_answers_come_in_prologs_order(query, expected):
    assert Program(FAMILY).ask(query) == [{"X": value} for value in expected]


def test_solve_gives_a_result_for_each_proof_and_ask_drops_repeats():
    program = Program(FAMILY)
    assert list(program.solve("parent(ann, _)")) == [{}, {}]
    assert program.ask("parent(ann, _)") == [{}]


@pytest.mark.parametrize("seed", range(12))
def test_search_agrees_with_trying_every_assignment(seed):
    draw = random.Random(seed)
    things = "abc"
    text = "".join(f"p0({a}, {b}). " for a, b in draw.sample(list(product(things, things)), 4))
    for level in (1, 1, 2, 2):
        goals = []
        for choices in ["XZ", "YZ", "XYZa"]:
            a, b = draw.sample(choices, 2)
            goals.append(f"p{draw.randrange(level)}({a}, {b})")
        negation = draw.choice(["", "\\+ "])
        text += f"p{level}(X, Y) :- {goals[0]}, {goals[1]}, {negation}{goals[2]}. "
    true = set()
    for rule, values in product(parse_rules(text), list(product(things, repeat=3))):
        head, *body = (replaced(goal, dict(zip([X, Y, Z], values))) for goal in (rule.head, *rule.body))
        if all(g.args[0] not in true if g.functor == "\\+" else g in true for g in body):
            true.add(head)
    program = Program(text)
    proved = set()
    for name in ("p0", "p1", "p2"):
        proved |= {Compound(name, [answer["X"], answer["Y"]]) for answer in program.ask(f"{name}(X, Y)")}
    assert proved == true


@pytest.mark.slow
def test_a_proof_may_be_deeper_than_pythons_stack():
    assert Program("down(0). down(N) :- N > 0, M is N - 1, down(M).").ask("down(3000)") == [{}]


@pytest.mark.parametrize(
    "rules",
    [
        "p :- p.",
        "p :- p, p.",
        r"p :- \+ p.",
        "p :- d(A), d(B), d(C), d(D), d(E), d(F), A > 9. d(1). d(2). d(3). d(4).",
    ],
    ids=["loop", "growing", "negation", "product"],
)
def test_an_endless_or_huge_search_is_stopped(rules):
    with pytest.raises(TooManySteps, match="after 2,000 steps"):
        Program(rules).ask("p", max_steps=2000)


def test_answers_are_found_lazily():
    answers = Program("n(z). n(s(N)) :- n(N).").solve("n(X)")
    assert [str(a["X"]) for a in islice(answers, 3)] == ["z", "s(z)", "s(s(z))"]


@pytest.mark.parametrize(
    "rules, query, message",
    [
        ("parent(a, b).", "parnet(X, Y)", "did you mean parent/2"),
        ("parent(a, b).", "parent(X)", "defines parent/1"),
        ("", "X > 1", "X has no value"),
        ("", "X is a + 1", "a is not a number"),
        ("", "X is 1 / 0", "divides by zero"),
        ("", "member(X, a)", "must be a list"),
        ("", "X", "is a variable"),
        ("a = b.", "a", "built in"),
        ("p(N) :- M is N * N, p(M).", "p(2)", "larger than"),
        ("p(X) :- p(f(X)).", "p(a)", "150 levels"),
        ("p(X) :- p(f(X, X)).", "p(a)", "100,000 parts"),
    ],
)
def test_a_faulty_program_is_explained(rules, query, message):
    with pytest.raises(InputError, match=message):
        Program(rules).ask(query)


def test_a_trace_shows_each_match_dead_end_and_answer():
    steps = list(Program(FAMILY).trace("parent(ann, X), parent(X, Y)"))
    assert [(s.kind, str(s.goal), str(s.rule), str(s.remaining), s.bindings) for s in steps] == [
        ("match", "parent(ann, X)", "parent(ann, bob).", "(parent(bob, Y),)", {"X": "bob"}),
        ("match", "parent(bob, Y)", "parent(bob, dan).", "()", {"X": "bob", "Y": "dan"}),
        ("answer", "None", "None", "()", {"X": "bob", "Y": "dan"}),
        ("match", "parent(ann, X)", "parent(ann, cat).", "(parent(cat, Y),)", {"X": "cat"}),
        ("dead end", "parent(cat, Y)", "None", "()", {"X": "cat"}),
    ]


def test_a_dead_end_keeps_the_goals_that_were_waiting():
    for goal in ["parent(dan, _)", r"\+ parent(bob, dan)"]:
        *_, last = Program(FAMILY).trace(f"{goal}, X = 1")
        assert (last.kind, str(last.goal), str(last.remaining)) == ("dead end", goal, "(X = 1,)")
