"""Answering queries from facts and rules, depth first and left to right, as Prolog does."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal, TypeAlias

from nslab.errors import InputError
from nslab.symbolic.logic.arithmetic import ORDERINGS, evaluate
from nslab.symbolic.logic.rules import Predicate, Rule, parse_rules, predicate
from nslab.symbolic.logic.terms import (
    AND,
    COMPARISONS,
    LIST,
    NEGATIONS,
    OR,
    Compound,
    Term,
    Var,
    conjuncts,
    variables,
)
from nslab.symbolic.reader import parse_term
from nslab.symbolic.unification import Bindings, bind, substitute, unify

MAX_STEPS = 200_000
MAX_TRACED_STEPS = 1_000

_BUILT_IN = {*NEGATIONS, ("member", 2), *((name, 2) for name in COMPARISONS)}

Kind: TypeAlias = Literal["match", "dead end", "answer"]
_Agenda: TypeAlias = "tuple[Term | _Refuted, _Agenda] | None"
"""The goals still to prove, as a linked list, so that each choice can keep its own at no cost."""


class TooManySteps(InputError):
    """A query was stopped at its limit of steps."""


class Budget:
    """Counts steps. A step is one attempt to match; a large goal counts as several."""

    def __init__(self, steps: int) -> None:
        if not isinstance(steps, int) or steps < 1:
            raise InputError(f"max_steps must be a whole number, 1 or more; got {steps!r}")
        self.limit, self.spent = steps, 0

    def spend(self, goal: Term) -> None:
        self.spent += 1 + (goal.size // 50 if isinstance(goal, Compound) else 0)
        if self.spent > self.limit:
            raise TooManySteps(
                f"stopped after {self.limit:,} steps, at the goal {str(goal)[:80]}. Look for a rule that calls "
                "itself before it has narrowed anything down, or goals that share no variable; or raise max_steps"
            )


@dataclass(frozen=True)
class Step:
    """One event in a search: a goal was matched, a goal could not be met, or no goal was left."""

    kind: Kind
    goal: Term | None
    rule: Rule | None
    """What the goal matched, unless the goal is built in."""
    remaining: tuple[Term, ...]
    bindings: dict[str, Term]
    """The query's variables that have a value so far."""


@dataclass(frozen=True)
class _Refuted:
    """Follows the goal inside a negation. Reaching it drops the choices from this one on."""

    choice: int


@dataclass
class _Choice:
    goal: Term
    rest: _Agenda
    bound: int
    """How many variables were bound when the goal was reached."""
    ways: Iterator[tuple[Rule | None, _Agenda]]
    matched: bool = False


class Program:
    """Facts and rules, in order: text, or rules and terms."""

    def __init__(self, rules: str | Iterable[Rule | Term]) -> None:
        given = parse_rules(rules) if isinstance(rules, str) else rules
        self.rules = tuple(rule if isinstance(rule, Rule) else Rule.from_term(rule) for rule in given)
        self._defined: dict[Predicate, list[Rule]] = {}
        self._indexes: dict[tuple[Predicate, int], dict[Term, list[Rule]] | None] = {}
        for rule in self.rules:
            key = predicate(rule.head)
            if key in _BUILT_IN or key[0] in (AND, OR):
                raise InputError(f"{key[0]!r} is built in, so it cannot be defined: {rule}")
            self._defined.setdefault(key, []).append(rule)

    def __repr__(self) -> str:
        facts = sum(not rule.body for rule in self.rules)
        return f"<Program: {facts:,} facts, {len(self.rules) - facts:,} rules>"

    def solve(self, query: str | Term, *, max_steps: int = MAX_STEPS) -> Iterator[dict[str, Term]]:
        """For each proof, as it is found, the values of the query's variables by name."""
        term = parse_term(query) if isinstance(query, str) else query
        bindings: Bindings = {}
        events, asked = self._search(term, bindings, Budget(max_steps)), variables(term)
        return (_values(asked, bindings) for kind, *_ in events if kind == "answer")

    def ask(self, query: str | Term, *, max_steps: int = MAX_STEPS) -> list[dict[str, Term]]:
        """The distinct answers. A true query with no variables has one, which is empty."""
        return list({tuple(a.items()): a for a in self.solve(query, max_steps=max_steps)}.values())

    def trace(self, query: str | Term, *, max_steps: int = MAX_TRACED_STEPS) -> Iterator[Step]:
        """The same search, an event at a time."""
        term = parse_term(query) if isinstance(query, str) else query
        bindings: Bindings = {}
        for kind, goal, rule, agenda in self._search(term, bindings, Budget(max_steps)):
            remaining = []
            while agenda:
                item, agenda = agenda
                if not isinstance(item, _Refuted):
                    remaining.append(substitute(item, bindings))
            yield Step(kind, goal, rule, tuple(remaining), _values(variables(term), bindings))

    def candidates(self, goal: Term) -> Sequence[Rule]:
        """The rules that might match a goal, in order, narrowed by its most telling known argument."""
        key = predicate(goal)
        if key not in self._defined:
            known = [f"{name}/{arity}" for name, arity in self._defined]
            close = "".join(f"; did you mean {n}?" for n in get_close_matches("{}/{}".format(*key), known, 1))
            raise InputError(f"no fact or rule defines {key[0]}/{key[1]}{close}")
        fewest: Sequence[Rule] = self._defined[key]
        for position, arg in enumerate(goal.args if isinstance(goal, Compound) else ()):
            if _is_ground(arg) and (index := self._index(key, position)) is not None:
                fewest = min(fewest, index.get(arg, ()), key=len)
        return fewest

    def _index(self, key: Predicate, position: int) -> dict[Term, list[Rule]] | None:
        """A predicate's rules by one argument, unless some head has a variable there."""
        if (key, position) not in self._indexes:
            index = defaultdict(list)
            for rule in self._defined[key]:
                assert isinstance(rule.head, Compound)
                index[rule.head.args[position]].append(rule)
            self._indexes[key, position] = index if all(map(_is_ground, index)) else None
        return self._indexes[key, position]

    def _search(
        self, query: Term, bindings: Bindings, budget: Budget
    ) -> Iterator[tuple[Kind, Term | None, Rule | None, _Agenda]]:
        """Choices live in a list, not on Python's stack, so that a proof may be of any depth."""
        agenda, choices = _before(conjuncts(query), None), list[_Choice]()
        while True:
            if agenda is None:
                yield "answer", None, None, None
            elif isinstance(agenda[0], _Refuted):
                negation = choices[agenda[0].choice]
                del choices[agenda[0].choice :]
                _undo(bindings, negation.bound)
                yield "dead end", negation.goal, None, negation.rest
            else:
                goal = substitute(agenda[0], bindings)
                ways = self._ways(goal, agenda[1], bindings, budget, len(choices))
                choices.append(_Choice(goal, agenda[1], len(bindings), ways))
            while choices:
                choice = choices[-1]
                _undo(bindings, choice.bound)
                if way := next(choice.ways, None):
                    choice.matched, (rule, agenda) = True, way
                    yield "match", choice.goal, rule, agenda
                    break
                if not choices.pop().matched:
                    _undo(bindings, choice.bound)
                    yield "dead end", choice.goal, None, choice.rest
            else:
                return

    def _ways(
        self, goal: Term, rest: _Agenda, bindings: Bindings, budget: Budget, choice: int
    ) -> Iterator[tuple[Rule | None, _Agenda]]:
        """Each way to meet a goal, with the agenda that it leaves. It binds in place."""
        key, args = predicate(goal), goal.args if isinstance(goal, Compound) else ()
        budget.spend(goal)
        if key[0] in (AND, OR):
            yield from ((None, _before(conjuncts(way), rest)) for way in (args if key[0] == OR else [goal]))
        elif key in NEGATIONS:
            yield None, _before(conjuncts(args[0]), (_Refuted(choice), None))
            yield None, rest
        elif key in _BUILT_IN:
            for a, b in _equations(key[0], *args):
                budget.spend(a)
                if _attempt(a, b, bindings):
                    yield None, rest
        else:
            for rule in self.candidates(goal):
                budget.spend(goal)
                copy = rule.renamed(budget.spent)
                if _attempt(copy.head, goal, bindings):
                    yield rule, _before(copy.body, rest)


def _equations(name: str, left: Term, right: Term) -> list[tuple[Term, Term]]:
    """A built-in goal succeeds once for each of these pairs that unifies."""
    if name == "member":
        if not isinstance(right, Compound) or right.functor != LIST:
            raise InputError(f"the second argument of member must be a list; got {right!r}")
        return [(left, item) for item in right.args]
    if name in ("=", "is"):
        return [(left, evaluate(right) if name == "is" else right)]
    holds = unify(left, right) is None if name == "\\=" else ORDERINGS[name](evaluate(left), evaluate(right))
    return [(left, left)] if holds else []


def _attempt(a: Term, b: Term, bindings: Bindings) -> bool:
    bound = len(bindings)
    if not (matched := bind(a, b, bindings)):
        _undo(bindings, bound)
    return matched


def _undo(bindings: Bindings, bound: int) -> None:
    while len(bindings) > bound:
        bindings.popitem()  # the newest first


def _before(goals: Sequence[Term], agenda: _Agenda) -> _Agenda:
    for goal in reversed(goals):
        agenda = (goal, agenda)
    return agenda


def _is_ground(term: Term) -> bool:
    return term.ground if isinstance(term, Compound) else not isinstance(term, Var)


def _values(asked: Sequence[Var], bindings: Bindings) -> dict[str, Term]:
    return {repr(v): substitute(v, bindings) for v in asked if v in bindings and not v.name.startswith("_")}
