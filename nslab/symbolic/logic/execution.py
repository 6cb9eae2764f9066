"""Running GeoQuery's logical forms on a table of facts.

A conjunction means the same in any order, so the goal with the fewest candidates is always taken next.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from nslab.errors import InputError
from nslab.symbolic.logic.budget import Budget
from nslab.symbolic.logic.program import Program
from nslab.symbolic.logic.rules import Predicate, predicate
from nslab.symbolic.logic.terms import (
    NEGATIONS,
    Compound,
    Term,
    Var,
    arguments,
    conjuncts,
    format_term,
    variables,
)
from nslab.symbolic.unification import Bindings, substitute, unify, walk

MAX_PARTS = 500

SUPERLATIVES = {
    ("largest", 2): ("size", max),
    ("smallest", 2): ("size", min),
    ("highest", 2): ("elevation", max),
    ("lowest", 2): ("elevation", min),
    ("longest", 2): ("len", max),
    ("shortest", 2): ("len", min),
    ("most", 3): ("count", max),
    ("fewest", 3): ("count", min),
}
"""What each one measures, and how it picks the best."""
COMPARATIVES = {
    ("higher", 2): ("elevation", 1),
    ("lower", 2): ("elevation", -1),
    ("longer", 2): ("len", 1),
    ("shorter", 2): ("len", -1),
}
"""What each one measures, and the sign of the first thing's measure less the second's."""
_TOTALS = (("count", 3), ("sum", 3))
_CONST = ("const", 2)
_ALWAYS = (0, 0)
"""An equation that holds, and binds nothing."""

_Scored = tuple[float, Bindings]


def execute(form: Term, facts: Program, max_steps: int) -> frozenset[Term]:
    """The values of A in `answer(A, Goal)`."""
    if not isinstance(form, Compound) or predicate(form) != ("answer", 2):
        raise InputError(f"a logical form looks like answer(A, Goal); got {format_term(form)[:60]}")
    if form.size > MAX_PARTS:
        raise InputError(f"a logical form may have at most {MAX_PARTS} parts")
    wanted, goal = form.args
    execution = _Execution(facts, Budget(max_steps))
    execution.check(goal)
    solutions = execution.solve(conjuncts(goal), {})
    return frozenset(_value(wanted, bindings) for bindings in solutions)


class _Execution:
    """One run of a form. `written` is a goal as the form has it, and `goal` the same with its bindings put in."""

    def __init__(self, facts: Program, budget: Budget) -> None:
        self.facts = facts
        self.budget = budget
        self._known_winners: dict[Term, list[Term]] = {}

    def check(self, conjunction: Term) -> None:
        """Refuse an unknown predicate, even one that the search would never reach."""
        for goal in conjuncts(conjunction):
            key = predicate(goal)
            if key in SUPERLATIVES or key in NEGATIONS:
                *_, inner = arguments(goal)
                self.check(inner)
            elif key in _TOTALS:
                _, inner, _ = arguments(goal)
                self.check(inner)
            elif key not in COMPARATIVES and key != _CONST:
                self.facts.candidates(goal)

    def solve(self, goals: Sequence[Term], bindings: Bindings) -> Iterator[Bindings]:
        if not goals:
            yield bindings
            return
        current = [substitute(goal, bindings) for goal in goals]
        costs = [self._cost(written, goal) for written, goal in zip(goals, current)]
        index = costs.index(min(costs))
        rest = [*goals[:index], *goals[index + 1 :]]
        for extended in self._meet(goals[index], current[index], bindings):
            yield from self.solve(rest, extended)

    def _cost(self, written: Term, goal: Term) -> tuple[int, int]:
        """A goal's turn, and its number of candidates.

        Comparisons, totals and negations wait, in that order, for the other goals to bind what they can.
        """
        self.budget.spend(goal)
        key = predicate(goal)
        if key in SUPERLATIVES:
            return 0, len(self._winners(written))
        if key in COMPARATIVES:
            return (1, 0) if variables(goal) else (0, 0)
        if key in _TOTALS:
            return 2, 0
        if key in NEGATIONS:
            return 3, 0
        if key == _CONST:
            return 0, 0
        return 0, len(self.facts.candidates(goal))

    def _meet(self, written: Term, goal: Term, bindings: Bindings) -> Iterator[Bindings]:
        """Each extension of the bindings that makes one goal true."""
        key = predicate(goal)
        if key in COMPARATIVES:
            yield from self._compare(goal, bindings)
            return
        for left, right in self._equations(key, written, goal, bindings):
            self.budget.spend(goal)
            extended = unify(left, right, bindings)
            if extended is not None:
                yield extended

    def _equations(
        self, key: Predicate, written: Term, goal: Term, bindings: Bindings
    ) -> Sequence[tuple[Term, Term]]:
        """A goal succeeds once for each of these pairs that unifies."""
        if key in NEGATIONS:
            (negated,) = arguments(written)
            counterexample = next(self.solve(conjuncts(negated), bindings), None)
            return [_ALWAYS] if counterexample is None else []
        if key == _CONST:
            variable, name = arguments(goal)
            return [(variable, name)]
        if key in _TOTALS:
            kind, _ = key
            thing, _, result = arguments(goal)
            _, inner, _ = arguments(written)
            return [(result, self._total(kind, thing, inner, bindings))]
        if key in SUPERLATIVES:
            *_, inner = arguments(written)
            return [(inner, winner) for winner in self._winners(written)]
        return [(goal, rule.head) for rule in self.facts.candidates(goal) if not rule.body]

    def _compare(self, comparative: Term, bindings: Bindings) -> Iterator[Bindings]:
        measure, sign = COMPARATIVES[predicate(comparative)]
        one, other = arguments(comparative)
        for first, with_one in self._measurements(one, measure, bindings):
            for second, with_both in self._measurements(other, measure, with_one):
                if sign * (first - second) > 0:
                    yield with_both

    def _measurements(self, thing: Term, measure: str, bindings: Bindings) -> Iterator[_Scored]:
        """Each measurement of a thing. The size of a number is that number."""
        thing = substitute(thing, bindings)
        if measure == "size" and isinstance(thing, int | float):
            yield thing, bindings
            return
        for rule in self.facts.candidates(Compound(measure, (thing, Var("N")))):
            self.budget.spend(rule.head)
            measured, number = arguments(rule.head)
            if isinstance(number, int | float):
                extended = unify(thing, measured, bindings)
                if extended is not None:
                    yield number, extended

    def _winners(self, superlative: Term) -> list[Term]:
        """The winning instances of a superlative's goal, which is solved by itself. Ties all win."""
        if superlative not in self._known_winners:
            measure, best = SUPERLATIVES[predicate(superlative)]
            thing, *counted, goal = arguments(superlative)
            solutions = list(self.solve(conjuncts(goal), {}))
            if measure == "count":
                scored = _score_by_count(thing, counted[0], solutions)
            else:
                scored = self._score_by_measure(thing, measure, solutions)
            top = best((score for score, _ in scored), default=None)
            winners = [substitute(goal, bindings) for score, bindings in scored if score == top]
            self._known_winners[superlative] = list(dict.fromkeys(winners))
        return self._known_winners[superlative]

    def _score_by_measure(self, thing: Term, measure: str, solutions: list[Bindings]) -> list[_Scored]:
        if any(isinstance(walk(thing, bindings), Var) for bindings in solutions):
            raise _undetermined(thing)
        scored: list[_Scored] = []
        for bindings in solutions:
            scored += self._measurements(thing, measure, bindings)
        return scored

    def _total(self, kind: str, thing: Term, goal: Term, bindings: Bindings) -> float:
        """`count` counts distinct values. `sum` adds one value for each distinct solution."""
        values = {}
        for solution in self.solve(conjuncts(goal), bindings):
            instance = substitute(goal, solution)
            values[instance] = _value(thing, solution)
        if kind == "count":
            return len(set(values.values()))
        numbers = [value for value in values.values() if isinstance(value, int | float)]
        if len(numbers) < len(values):
            raise InputError(f"sum needs numbers, and {thing} is not one")
        return math.fsum(numbers)


def _score_by_count(thing: Term, counted: Term, solutions: list[Bindings]) -> list[_Scored]:
    """Each solution scores the number of distinct values of `counted` that go with its thing."""
    partners = defaultdict(set)
    for bindings in solutions:
        partners[_value(thing, bindings)].add(_value(counted, bindings))
    return [(len(partners[_value(thing, bindings)]), bindings) for bindings in solutions]


def _value(term: Term, bindings: Bindings) -> Term:
    value = substitute(term, bindings)
    if variables(value):
        raise _undetermined(term)
    return value


def _undetermined(term: Term) -> InputError:
    return InputError(f"the logical form does not say what {term} is")
