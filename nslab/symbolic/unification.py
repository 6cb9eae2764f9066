"""Unification (Robinson 1965): the least that must be assumed to make two terms the same."""

from collections.abc import Mapping
from typing import TypeAlias

from nslab.errors import InputError
from nslab.symbolic.logic.terms import MAX_DEPTH, Compound, Term, Var, too_large

Bindings: TypeAlias = dict[Var, Term]
"""What each variable stands for. A value may hold variables that are bound in turn."""


def walk(term: Term, bindings: Mapping[Var, Term]) -> Term:
    """Follow a variable's bindings, to a free variable or to a term that is not a variable."""
    hops = 0
    while type(term) is Var and term in bindings:
        term = bindings[term]
        hops += 1
        if hops > len(bindings):
            raise InputError(f"the bindings go round in a circle: {term} is bound to itself")
    return term


def substitute(term: Term, bindings: Mapping[Var, Term]) -> Term:
    """The term with every bound variable replaced, at any depth."""
    return _substitute(term, bindings, MAX_DEPTH, {})


def _substitute(term: Term, bindings: Mapping[Var, Term], levels_left: int, done: dict[int, Term]) -> Term:
    term = walk(term, bindings)
    if type(term) is not Compound or term.ground:
        return term
    if not levels_left:
        raise too_large()
    if id(term) not in done:  # bindings can share a part exponentially often
        args = [_substitute(arg, bindings, levels_left - 1, done) for arg in term.args]
        done[id(term)] = Compound(term.functor, args)
    return done[id(term)]


def unify(a: Term, b: Term, bindings: Mapping[Var, Term] | None = None) -> Bindings | None:
    """New bindings that extend the given ones and make `a` and `b` the same, or None if there are none.

    Success may be an empty dictionary, so test the result with `is None`.
    """
    extended = dict(bindings or {})
    return extended if bind(a, b, extended) else None


def bind(a: Term, b: Term, bindings: Bindings) -> bool:
    """`unify` in place. After a failure, the caller must take back the bindings that were added."""
    pending = [(a, b)]
    seen = set()  # a pair of shared parts is unified once
    while pending:
        a, b = pending.pop()
        a = walk(a, bindings)
        b = walk(b, bindings)
        if type(b) is Var and type(a) is not Var:
            a, b = b, a
        if type(a) is Var:
            if a == b:
                continue
            if type(b) is Compound and not b.ground and _occurs(a, b, bindings):
                return False
            bindings[a] = b
        elif type(a) is Compound and type(b) is Compound:
            if a.functor != b.functor or len(a.args) != len(b.args):
                return False
            if a is not b and (id(a), id(b)) not in seen:
                seen.add((id(a), id(b)))
                pending += zip(a.args[::-1], b.args[::-1])  # so that the first pair is taken first
        elif a != b:
            return False
    return True


def _occurs(variable: Var, term: Term, bindings: Bindings) -> bool:
    pending = [term]
    seen = set()
    while pending:
        term = walk(pending.pop(), bindings)
        if type(term) is not Compound:
            if term == variable:
                return True
        elif not term.ground and id(term) not in seen:
            seen.add(id(term))
            pending += term.args
    return False
