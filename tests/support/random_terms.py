"""Hypothesis strategies for terms, and a slow twin of `substitute`."""

from hypothesis import strategies as st

from nslab.symbolic import (
    Compound,
    Var,
)

X, Y, Z = map(Var, "XYZ")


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


def replaced(term, values):
    if isinstance(term, Compound):
        return Compound(term.functor, [replaced(arg, values) for arg in term.args])
    return values.get(term, term)
