"""GeoQuery's database, and the vocabulary that its logical forms use."""

from collections.abc import Iterable
from functools import cached_property

from nslab.errors import InputError
from nslab.symbolic.logic.budget import MAX_STEPS
from nslab.symbolic.logic.execution import execute
from nslab.symbolic.logic.program import Program
from nslab.symbolic.logic.rules import Predicate, Rule, parse_rules, predicate
from nslab.symbolic.logic.terms import AND, LIST, Compound, Term, Var, format_term
from nslab.symbolic.reader import parse_term
from nslab.symbolic.unification import substitute

COLUMNS = {
    "country": "name number number",
    "state": "name name name number number number name name name name",
    "city": "name name name number",
    "river": "name number list",
    "lake": "name number list",
    "road": "name list",
    "border": "name name list",
    "highlow": "name name name number name number",
    "mountain": "name name name number",
}
"""The kinds of fact, and what each of their arguments is."""

# Each rule uses only the facts and the predicates above it.
DEFINITIONS = """
    country(countryid(C)) :- country(C, _, _).
    state(stateid(S)) :- state(S, _, _, _, _, _, _, _, _, _).
    city(cityid(C, Code)) :- city(_, Code, C, _).
    river(riverid(R)) :- river(R, _, _).
    lake(lakeid(L)) :- lake(L, _, _).
    mountain(mountainid(M)) :- mountain(_, _, M, _).
    capital(stateid(S), cityid(C, Code)) :- state(S, Code, C, _, _, _, _, _, _, _).
    capital(C) :- capital(_, C).
    high_point(stateid(S), placeid(P)) :- highlow(S, _, P, _, _, _).
    low_point(stateid(S), placeid(P)) :- highlow(S, _, _, _, P, _).
    place(P) :- high_point(_, P); low_point(_, P).
    next_to(stateid(S), stateid(T)) :- border(S, _, States), member(T, States).

    traverse(riverid(R), stateid(S)) :- river(R, _, States), member(S, States).
    traverse(R, C) :- country(C), river(R).
    loc(cityid(C, Code), stateid(S)) :- city(S, Code, C, _).
    loc(lakeid(L), stateid(S)) :- lake(L, _, States), member(S, States).
    loc(mountainid(M), stateid(S)) :- mountain(S, _, M, _).
    loc(X, S) :- traverse(X, S); capital(S, X); high_point(S, X); low_point(S, X).
    loc(X, C) :- country(C), (state(X); city(X); capital(X); lake(X); mountain(X); place(X)).

    population(countryid(C), N) :- country(C, N, _).
    population(stateid(S), N) :- state(S, _, _, N, _, _, _, _, _, _).
    population(cityid(C, Code), N) :- city(_, Code, C, N).
    area(countryid(C), N) :- country(C, _, N).
    area(stateid(S), N) :- state(S, _, _, _, N, _, _, _, _, _).
    area(lakeid(L), N) :- lake(L, N, _).
    len(riverid(R), N) :- river(R, N, _).
    elevation(placeid(P), N) :- highlow(_, _, P, N, _, _); highlow(_, _, _, _, P, N).
    elevation(mountainid(M), N) :- mountain(_, _, M, N).
    density(X, D) :- area(X, A), A > 0, population(X, N), D is N / A.
    size(X, N) :- area(X, N); len(X, N); elevation(X, N); city(X), population(X, N).
    major(X) :- city(X), population(X, N), N > 150000; len(X, N), N > 750.
"""


class Geobase:
    """Facts about states, cities, rivers and the rest, on which GeoQuery's logical forms can be run."""

    def __init__(self, facts: Iterable[Term]) -> None:
        self.facts = tuple(map(checked_fact, facts))

    def __repr__(self) -> str:
        return f"<Geobase: {len(self.facts):,} facts>"

    def execute(self, form: str | Term, *, max_steps: int = MAX_STEPS) -> frozenset[Term]:
        """The values of A in `answer(A, Goal)`. A form that cannot be run raises `InputError`."""
        term = parse_term(form) if isinstance(form, str) else form
        return execute(term, self.program, max_steps)

    @cached_property
    def program(self) -> Program:
        """The facts, and every fact that follows from them by `DEFINITIONS`."""
        definitions = parse_rules(DEFINITIONS)
        placeholders = _placeholders(definitions)
        known = dict.fromkeys(map(Rule, self.facts))  # a set that keeps its order
        for rule in definitions:
            program = Program([*known, *placeholders.values()])
            max_steps = MAX_STEPS + 100 * len(known)
            for answer in program.solve(Compound(AND, rule.body), max_steps=max_steps):
                bindings = {Var(name): value for name, value in answer.items()}
                fact = Rule(substitute(rule.head, bindings))
                known[fact] = None
        with_facts = {predicate(rule.head) for rule in known}
        still_needed = [rule for key, rule in placeholders.items() if key not in with_facts]
        return Program([*known, *still_needed])


def _placeholders(definitions: Iterable[Rule]) -> dict[Predicate, Rule]:
    """For each predicate, a rule that never succeeds. It makes the predicate known even with no facts."""
    predicates = [(name, len(columns.split())) for name, columns in COLUMNS.items()]
    predicates += [predicate(rule.head) for rule in definitions]
    never = parse_term("0 > 1")
    placeholders = {}
    for name, arity in predicates:
        head = Compound(name, [""] * arity)
        placeholders[name, arity] = Rule(head, (never,))
    return placeholders


def checked_fact(fact: Term) -> Compound:
    """The fact, if it is of one of the kinds in `COLUMNS`."""
    if not isinstance(fact, Compound) or fact.functor not in COLUMNS:
        raise InputError(f"expected a fact about one of {', '.join(COLUMNS)}; got {format_term(fact)[:60]}")
    columns = COLUMNS[fact.functor].split()
    if list(map(_kind, fact.args)) != columns:
        raise InputError(f"expected {fact.functor}({', '.join(columns)}); got {format_term(fact)[:60]}")
    return fact


def _kind(term: Term) -> str:
    """The kind of column that can hold a term."""
    match term:
        case str():
            return "name"
        case int() | float():
            return "number"
        case Compound(functor, items) if functor == LIST and all(isinstance(item, str) for item in items):
            return "list"
    return "other"
