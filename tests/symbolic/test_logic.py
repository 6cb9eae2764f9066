"""Terms, their reader, unification and search."""

import gzip
import random
import subprocess
import sys
from itertools import islice, product
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab import viz
from nslab.errors import InputError
from nslab.symbolic import (
    Compound,
    Program,
    TooManySteps,
    Var,
    format_term,
    parse_rules,
    parse_term,
    parse_terms,
    substitute,
    subterms,
    term_from_tokens,
    term_to_tokens,
    unify,
    variables,
)
from nslab.symbolic.reader import numbered_terms
from nslab.viz.proofs import search_frames

X, Y, Z = map(Var, "XYZ")
FAMILY = """
    parent(ann, bob). parent(ann, cat). parent(bob, dan).
    ancestor(A, B) :- parent(A, B).
    ancestor(A, C) :- parent(A, B), ancestor(B, C).
"""


def terms(leaves, functors, least=1):
    return st.recursive(
        leaves,
        lambda inner: st.builds(Compound, functors, st.lists(inner, min_size=least, max_size=3)),
        max_leaves=8,
    )


OPERATORS = st.sampled_from(r"f [] , ; :- \+ = \= < >= is + - * / \ : Odd".split())
NUMBERS = st.integers(-99, 99) | st.floats(allow_nan=False, allow_infinity=False)
ANY_TERM = terms(st.text(max_size=4) | OPERATORS | NUMBERS | st.sampled_from([X, Y]), OPERATORS)
SMALL_TERM = terms(st.sampled_from([X, Y, Z, "a"]), st.just("f"))


@pytest.mark.parametrize(
    "text, expected",
    [
        ("f(a, X, 'b c', -2, 3894.0e+3)", Compound("f", ["a", X, "b c", -2, 3894000.0])),
        ("'it''s'('\\'', \"x\").", Compound("it's", ["'", "x"])),
        ("[what, is, ?, '.', []]", Compound("[]", ["what", "is", "?", ".", Compound("[]", [])])),
        ("été(Été) % a comment", Compound("été", [Var("Été")])),
        ("a /* one\ntwo */, b, c", Compound(",", "a b c".split())),
    ],
)
def test_reads_a_term(text, expected):
    assert parse_term(text) == expected


@pytest.mark.parametrize(
    "text, spelled_out",
    [
        (r"a :- b, \+c; d", r"':-'(a, ';'(','(b, '\\+'(c)), d))"),
        (r"\+ (a, b)", r"'\\+'(','(a, b))"),
        ("X is 1-2-3*4", "'is'(X, '-'('-'(1, 2), '*'(3, 4)))"),
        (r"s:dcl\np/ (s:b\np)", r"'/'('\\'(':'(s, dcl), np), '\\'(':'(s, b), np))"),
        ("is(isle) = issue", "'='('is'(isle), issue)"),
    ],
)
def test_operators_bind_as_in_prolog(text, spelled_out):
    assert parse_term(text) == parse_term(spelled_out)


@given(ANY_TERM)
def test_text_and_tokens_read_back(term):
    assert parse_term(format_term(term)) == term
    assert term_from_tokens(term_to_tokens(term)) == term


def test_each_blank_is_a_variable_of_its_own():
    first, second = parse_terms("f(_, _, '_', _A, _A). f(_, _, '_', _A, _A).")
    assert len(variables(first)) == 3 and first == second and str(first) == "f(_, _, '_', _A, _A)"


@pytest.mark.parametrize(
    "text, message",
    [
        pytest.param("a.\nf(a b).", "line 2, column 5", id="comma"),
        pytest.param("a.\n\nf(a", "line 3: the text ends too soon", id="bracket"),
        pytest.param("f(a)", "full stop", id="stop"),
        pytest.param("f('a).", "column 3", id="quote"),
        pytest.param("f(‘a’).", "straight quotes", id="curly"),
        pytest.param("f([H|T]).", "list tails", id="tail"),
        pytest.param("Parent(a).", "Parent is a variable", id="capital"),
        pytest.param("f(1e999).", "too large", id="number"),
        pytest.param("f(" * 5000 + "a" + ")" * 5000 + ".", "150 levels", id="deep"),
    ],
)
def test_broken_text_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_terms(text)


@pytest.mark.parametrize("tokens", ["", "f( a", "f( a ) )", "a b", "f( )", "<unk>", "f( a ) g( b )"])
def test_tokens_that_spell_no_term_are_refused(tokens):
    with pytest.raises(InputError):
        term_from_tokens(tokens.split())


def test_the_deepest_term_can_be_used():
    text = "f(" * 150 + "X" + ")" * 150
    term = parse_term(text)
    assert str(term) == text and {term} == {term_from_tokens(term_to_tokens(term))}
    assert substitute(term, {X: "a"}) == parse_term(text.replace("X", "a"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_directives_and_windows_line_ends(tmp_path, encoding):
    path = tmp_path / "terms.pl.gz"
    path.write_bytes(
        gzip.compress(":- op(601, xfx, (\\)).\r\n:- a('. ').\r\n\r\nf(é).  \r\ng.".encode(encoding))
    )
    assert numbered_terms(path) == [(4, Compound("f", ["é"])), (5, "g")]


def test_reads_real_ccg_derivations(mirror):
    _, derivations = zip(*numbered_terms(mirror / "texttheater/xlci/data/dev.deu-eng.src.gold.parse.tags"))
    assert [d.args[0] for d in derivations] == list(range(1, 51))
    words = [t.args[1] for t in subterms(derivations[0]) if getattr(t, "functor", "") == "t"]
    assert words == "Can I have something to eat ?".split()


def robinson(a, b):
    """The common instance of two terms, by rewriting their first disagreement until there is none."""
    for left, right in zip(subterms(a), subterms(b)):
        if isinstance(left, Compound) and isinstance(right, Compound) and len(left.args) == len(right.args):
            continue
        if left != right:
            variable, value = (left, right) if isinstance(left, Var) else (right, left)
            if not isinstance(variable, Var) or variable in variables(value):
                return None
            return robinson(replaced(a, {variable: value}), replaced(b, {variable: value}))
    return a


def replaced(term, values):
    if isinstance(term, Compound):
        return Compound(term.functor, [replaced(arg, values) for arg in term.args])
    return values.get(term, term)


def canonical(term):
    return replaced(term, {v: Var("V", i) for i, v in enumerate(variables(term))})


@given(st.lists(SMALL_TERM, min_size=4, max_size=4))
def test_unify_agrees_with_robinson(parts):
    for a, b in [parts[:2], (Compound("f", parts[:2]), Compound("f", parts[2:]))]:
        bindings, expected = unify(a, b), robinson(a, b)
        assert (bindings is None) == (expected is None)
        if bindings is not None:
            assert substitute(a, bindings) == substitute(b, bindings)
            assert canonical(substitute(a, bindings)) == canonical(expected)


def test_unify_respects_and_keeps_the_given_bindings():
    before = {X: Y}
    assert unify(X, "a", before) == {X: Y, Y: "a"} and before == {X: Y}
    assert unify(Y, Compound("f", [X]), before) is None
    assert unify("X", X) == {X: "X"} and unify("1", 1) is None and unify("a", "a") == {}
    assert unify(parse_term("f(a)"), parse_term("g(a)")) is None


def test_circular_bindings_are_refused():
    with pytest.raises(InputError, match="circle"):
        substitute(X, {X: Y, Y: X})
    with pytest.raises(InputError, match="levels"):
        substitute(X, {X: Compound("f", [X])})


def test_terms_that_double_are_unified_at_once_and_not_written_out():
    def doubling(v):
        return ", ".join(f"{v}{i}" for i in range(1, 61)), ", ".join(f"f({v}{i}, {v}{i})" for i in range(60))

    (xs, fs), (ys, gs) = doubling("X"), doubling("Y")
    bindings = unify(parse_term(f"p({xs}, {ys}, X60)"), parse_term(f"p({fs}, {gs}, Y60)"))
    with pytest.raises(InputError, match="100,000 parts"):
        substitute(Var("X60"), bindings)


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
    assert list(program.solve("parent(ann, _)")) == [{}, {}] and program.ask("parent(ann, _)") == [{}]


@pytest.mark.parametrize("seed", range(12))
def test_search_agrees_with_trying_every_assignment(seed):
    draw, things = random.Random(seed), "abc"
    text = "".join(f"p0({a}, {b}). " for a, b in draw.sample(list(product(things, things)), 4))
    for level in (1, 1, 2, 2):
        goals = [
            f"p{draw.randrange(level)}({a}, {b})"
            for a, b in (draw.sample(v, 2) for v in ["XZ", "YZ", "XYZa"])
        ]
        negation = draw.choice(["", "\\+ "])
        text += f"p{level}(X, Y) :- {goals[0]}, {goals[1]}, {negation}{goals[2]}. "
    true = set()
    for rule, values in product(parse_rules(text), list(product(things, repeat=3))):
        head, *body = (replaced(goal, dict(zip([X, Y, Z], values))) for goal in (rule.head, *rule.body))
        if all(g.args[0] not in true if g.functor == "\\+" else g in true for g in body):
            true.add(head)
    program = Program(text)
    assert {
        Compound(p, [a["X"], a["Y"]]) for p in ("p0", "p1", "p2") for a in program.ask(f"{p}(X, Y)")
    } == true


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


def test_frames_follow_the_search_and_keep_text_as_text():
    frames = search_frames(Program("p('<b>&'). p(c). q(c)."), "p(X), q(X)")
    assert [caption.split()[0] for _, caption in frames] == "The The The Back The No No".split()
    texts = [list(ElementTree.fromstring(drawing.svg).itertext()) for drawing, _ in frames]
    assert "X = '<b>&'" in texts[1] and texts[-1][-1] == "X = c"
    assert viz.Stepper(frames).slider.max == 6
    with pytest.raises(TooManySteps):
        search_frames(Program("p :- p."), "p")
    with pytest.raises(InputError, match="too long to draw"):
        search_frames(Program("p. " * 41), "p")


def test_loads_no_torch():
    script = (
        "import sys, nslab.symbolic, nslab.data.geoquery, nslab.data.clutrr; print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
