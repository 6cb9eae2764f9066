"""Running GeoQuery's logical forms on a table of facts.

A conjunction means the same in any order, so the goal with the fewest candidates is always taken next.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from nslab.errors import InputError
from nslab.symbolic.logic.rules import predicate
from nslab.symbolic.logic.search import Budget, Program
from nslab.symbolic.logic.terms import NEGATIONS, Compound, Term, Var, conjuncts, format_term, variables
from nslab.symbolic.unification import Bindings, substitute, unify, walk

MAX_PARTS = 500

SUPERLATIVES = {
    ("largest", 2): ("size", max),
    ("smallest", 2): ("size", min),
    ("highest", 2): ("elevation", max),
    ("lowest", 2): ("elevation", min),
    ("longest", 2): ("len", max),
    ("shortest", 2): ("len", min),
    ("most", 3): ("", max),
    ("fewest", 3): ("", min),
}
COMPARATIVES = {
    ("higher", 2): ("elevation", 1),
    ("lower", 2): ("elevation", -1),
    ("longer", 2): ("len", 1),
    ("shorter", 2): ("len", -1),
}
_TOTALS = (("count", 3), ("sum", 3))
_CONST = ("const", 2)


def execute(form: Term, facts: Program, max_steps: int) -> frozenset[Term]:
    """The values of A in `answer(A, Goal)`."""
    if not isinstance(form, Compound) or predicate(form) != ("answer", 2):
        raise InputError(f"a logical form looks like answer(A, Goal); got {format_term(form)[:60]}")
    if form.size > MAX_PARTS:
        raise InputError(f"a logical form may have at most {MAX_PARTS} parts")
    wanted, goal = form.args
    run = _Execution(facts, Budget(max_steps))
    run.check(goal)
    return frozenset(_value(wanted, bindings) for bindings in run.solve(conjuncts(goal), {}))


class _Execution:
    def __init__(self, facts: Program, budget: Budget) -> None:
        self.facts, self.budget = facts, budget
        self._winners: dict[Term, list[Term]] = {}

    def check(self, conjunction: Term) -> None:
        """Refuse an unknown predicate, even one that the search would never reach."""
        for goal in conjuncts(conjunction):
            key = predicate(goal)
            if key in SUPERLATIVES or key in NEGATIONS:
                self.check(_args(goal)[-1])
            elif key in _TOTALS:
                self.check(_args(goal)[1])
            elif key not in COMPARATIVES and key != _CONST:
                self.facts.candidates(goal)

    def solve(self, goals: Sequence[Term], bindings: Bindings) -> Iterator[Bindings]:
        if not goals:
            yield bindings
            return
        current = [substitute(goal, bindings) for goal in goals]
        index = min(range(len(goals)), key=lambda i: self._cost(goals[i], current[i]))
        rest = [*goals[:index], *goals[index + 1 :]]
        for extended in self._meet(goals[index], current[index], bindings):
            yield from self.solve(rest, extended)

    def _cost(self, written: Term, goal: Term) -> tuple[int, int]:
        """Comparisons, totals and negations wait, in that order, for the other goals to bind what they can."""
        self.budget.spend(goal)
        key = predicate(goal)
        if key in SUPERLATIVES:
            return 0, len(self._best(written))
        if key in COMPARATIVES:
            return (1, 0) if variables(goal) else (0, 0)
        if key in _TOTALS or key in NEGATIONS:
            return 2 + (key in NEGATIONS), 0
        return 0, 0 if key == _CONST else len(self.facts.candidates(goal))

    def _meet(self, written: Term, goal: Term, bindings: Bindings) -> Iterator[Bindings]:
        key, args = predicate(goal), _args(goal)
        pairs: Sequence[tuple[Term, Term]]
        if key in NEGATIONS:
            refuted = any(True for _ in self.solve(conjuncts(_args(written)[0]), bindings))
            pairs = [] if refuted else [(0, 0)]
        elif key == _CONST:
            pairs = [(args[0], args[1])]
        elif key in _TOTALS:
            pairs = [(args[2], self._total(key[0], args[0], _args(written)[1], bindings))]
        elif key in SUPERLATIVES:
            pairs = [(_args(written)[-1], winner) for winner in self._best(written)]
        elif key in COMPARATIVES:
            measure, sign = COMPARATIVES[key]
            for first, a in self._measured(args[0], measure, bindings):
                yield from (
                    b for second, b in self._measured(args[1], measure, a) if sign * (first - second) > 0
                )
            return
        else:
            pairs = [(goal, rule.head) for rule in self.facts.candidates(goal) if not rule.body]
        for left, right in pairs:
            self.budget.spend(goal)
            if (extended := unify(left, right, bindings)) is not None:
                yield extended

    def _measured(self, thing: Term, measure: str, bindings: Bindings) -> Iterator[tuple[float, Bindings]]:
        """Each measurement of a thing. The size of a number is that number."""
        thing = substitute(thing, bindings)
        if measure == "size" and isinstance(thing, int | float):
            yield thing, bindings
            return
        for rule in self.facts.candidates(Compound(measure, (thing, Var("N")))):
            self.budget.spend(rule.head)
            measured, number = _args(rule.head)
            if isinstance(number, int | float) and (extended := unify(thing, measured, bindings)) is not None:
                yield number, extended

    def _best(self, superlative: Term) -> list[Term]:
        """The winning instances of a superlative's goal, which is solved by itself. Ties all win."""
        if superlative not in self._winners:
            measure, best = SUPERLATIVES[predicate(superlative)]
            thing, *counted, goal = _args(superlative)
            solutions = list(self.solve(conjuncts(goal), {}))
            if counted:
                groups = defaultdict(set)
                for bindings in solutions:
                    groups[_value(thing, bindings)].add(_value(counted[0], bindings))
                scored = [(float(len(groups[_value(thing, b)])), b) for b in solutions]
            else:
                if any(isinstance(walk(thing, bindings), Var) for bindings in solutions):
                    raise _undetermined(thing)
                scored = [pair for b in solutions for pair in self._measured(thing, measure, b)]
            top = best((score for score, _ in scored), default=None)
            winners = (substitute(goal, bindings) for score, bindings in scored if score == top)
            self._winners[superlative] = list(dict.fromkeys(winners))
        return self._winners[superlative]

    def _total(self, kind: str, thing: Term, goal: Term, bindings: Bindings) -> float:
        """`count` counts distinct values. `sum` adds one value for each distinct solution."""
        values = {substitute(goal, b): _value(thing, b) for b in self.solve(conjuncts(goal), bindings)}
        if kind == "count":
            return len(set(values.values()))
        numbers = [value for value in values.values() if isinstance(value, int | float)]
        if len(numbers) < len(values):
            raise InputError(f"sum needs numbers, and {thing} is not one")
        return math.fsum(numbers)


def _args(goal: Term) -> tuple[Term, ...]:
    return goal.args if isinstance(goal, Compound) else ()


def _value(term: Term, bindings: Bindings) -> Term:
    value = substitute(term, bindings)
    if variables(value):
        raise _undetermined(term)
    return value


def _undetermined(term: Term) -> InputError:
    return InputError(f"the logical form does not say what {term} is")
