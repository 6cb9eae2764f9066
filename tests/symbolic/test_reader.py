"""Terms as text and as tokens."""

import gzip

import pytest
from hypothesis import given

from nslab.errors import InputError
from nslab.symbolic import (
    Compound,
    Var,
    format_term,
    parse_term,
    parse_terms,
    substitute,
    subterms,
    term_from_tokens,
    term_to_tokens,
    variables,
)
from nslab.symbolic.reader import numbered_terms
from tests.support.random_terms import ANY_TERM, X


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
    assert len(variables(first)) == 3
    assert first == second
    assert str(first) == "f(_, _, '_', _A, _A)"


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
        pytest.param("f(1e-999).", "too small", id="tiny"),
        pytest.param("f(" * 5000 + "a" + ")" * 5000 + ".", "150 levels", id="deep"),
    ],
)
def test_broken_text_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        parse_terms(text)


@pytest.mark.parametrize(
    "text, message",
    [
        (":- dynamic f/1\nf(a).\ng.", "line 2, column 1: .* full stop"),
        (":- op(601, xfx, (/))\nf(a).\ng.", "line 2, column 1: .* full stop"),
        (":- op(601, xfx,\nf(a).\ng.", "line 2, column 5: .* bracket"),
        (":- main\nf(a).", "line 2, column 1: .* full stop"),
        ("p(X).\n    :- q(X).", "line 2: ':- q' has no head"),
        ("wet. :- rains.", "line 1: ':- rains' has no head"),
        ("f(a).\n:- include('more.pl').", "line 2: directives are not run"),
        (":- [more].", "directives are not run"),
        (":- assertz(f(a)).", "directives are not run"),
    ],
)
def test_a_directive_that_would_lose_a_clause_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_terms(text)


@pytest.mark.parametrize(
    "between",
    [
        ":- dynamic p/1, q/2.\n",
        ":- module(geo, [p/1, q/2]). :- ensure_loaded(library('lists')).\n",
        ":- op(700, xfx, =..). :- op(200, fy, ===>).\n",
        ":- op(1, % it's low\n xfx, a).\n",
        ':- initialization(write("it\'s. ")).\n',
        "% an old Mac ends a line so\r",
    ],
)
def test_declarations_and_comments_end_where_they_should(between):
    assert parse_terms(f"before. {between}f('a'). after.") == ["before", Compound("f", ["a"]), "after"]


@pytest.mark.parametrize("tokens", ["a % b", "a /* b */", "f( a ) % g( b )"])
def test_no_token_is_lost_in_a_comment(tokens):
    with pytest.raises(InputError, match="begins a comment"):
        term_from_tokens(tokens.split())


def test_a_quoted_token_begins_no_comment():
    assert term_from_tokens(["'/*'(", "'%'", ")"]) == Compound("/*", ["%"])


@pytest.mark.parametrize("tokens", ["", "f( a", "f( a ) )", "a b", "f( )", "<unk>", "f( a ) g( b )"])
def test_tokens_that_spell_no_term_are_refused(tokens):
    with pytest.raises(InputError):
        term_from_tokens(tokens.split())


def test_the_deepest_term_can_be_used():
    text = "f(" * 150 + "X" + ")" * 150
    term = parse_term(text)
    assert str(term) == text
    assert {term} == {term_from_tokens(term_to_tokens(term))}
    assert substitute(term, {X: "a"}) == parse_term(text.replace("X", "a"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_with_directives_and_windows_line_ends(tmp_path, encoding):
    path = tmp_path / "terms.pl.gz"
    path.write_bytes(
        gzip.compress(":- op(601, xfx, (\\)).\r\n:- a('. ').\r\n\r\nf(é).  \r\ng.".encode(encoding))
    )
    assert numbered_terms(path) == [(4, Compound("f", ["é"])), (5, "g")]


@pytest.mark.slow
def test_reads_real_ccg_derivations(mirror):
    _, derivations = zip(*numbered_terms(mirror / "texttheater/xlci/data/dev.deu-eng.src.gold.parse.tags"))
    assert [d.args[0] for d in derivations] == list(range(1, 51))
    words = [t.args[1] for t in subterms(derivations[0]) if getattr(t, "functor", "") == "t"]
    assert words == "Can I have something to eat ?".split()
