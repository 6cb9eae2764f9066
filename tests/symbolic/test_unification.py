"""Unification, against Robinson's own algorithm."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.symbolic import (
    Compound,
    Var,
    parse_term,
    substitute,
    subterms,
    unify,
    variables,
)
from tests.support.random_terms import SMALL_TERM, X, Y, replaced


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


def canonical(term):
    return replaced(term, {v: Var("V", i) for i, v in enumerate(variables(term))})


@given(st.lists(SMALL_TERM, min_size=4, max_size=4))
def test_unify_agrees_with_robinson(parts):
    for a, b in [parts[:2], (Compound("f", parts[:2]), Compound("f", parts[2:]))]:
        bindings = unify(a, b)
        expected = robinson(a, b)
        assert (bindings is None) == (expected is None)
        if bindings is not None:
            assert substitute(a, bindings) == substitute(b, bindings)
            assert canonical(substitute(a, bindings)) == canonical(expected)


def test_unify_respects_and_keeps_the_given_bindings():
    before = {X: Y}
    assert unify(X, "a", before) == {X: Y, Y: "a"}
    assert before == {X: Y}
    assert unify(Y, Compound("f", [X]), before) is None
    assert unify("X", X) == {X: "X"}
    assert unify("1", 1) is None
    assert unify("a", "a") == {}
    assert unify(parse_term("f(a)"), parse_term("g(a)")) is None


def test_circular_bindings_are_refused():
    with pytest.raises(InputError, match="circle"):
        substitute(X, {X: Y, Y: X})
    with pytest.raises(InputError, match="levels"):
        substitute(X, {X: Compound("f", [X])})


def test_terms_that_double_are_unified_at_once_and_not_written_out():
    def doubling(v):
        return ", ".join(f"{v}{i}" for i in range(1, 61)), ", ".join(f"f({v}{i}, {v}{i})" for i in range(60))

    (xs, fs) = doubling("X")
    (ys, gs) = doubling("Y")
    bindings = unify(parse_term(f"p({xs}, {ys}, X60)"), parse_term(f"p({fs}, {gs}, Y60)"))
    with pytest.raises(InputError, match="100,000 parts"):
        substitute(Var("X60"), bindings)
