"""The search for proofs: depth first and left to right, as in Prolog."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from nslab.errors import InputError
from nslab.symbolic.logic.arithmetic import ORDERINGS, evaluate
from nslab.symbolic.logic.budget import Budget
from nslab.symbolic.logic.rules import Rule, predicate
from nslab.symbolic.logic.terms import (
    AND,
    COMPARISONS,
    LIST,
    NEGATIONS,
    OR,
    Compound,
    Term,
    arguments,
    conjuncts,
)
from nslab.symbolic.unification import Bindings, bind, substitute, unify

BUILT_IN = {*NEGATIONS, ("member", 2), *((name, 2) for name in COMPARISONS)}

Kind: TypeAlias = Literal["match", "dead end", "answer"]
Agenda: TypeAlias = "tuple[Term | _Refuted, Agenda] | None"
"""The goals still to prove, as a linked list, so that each choice can keep its own at no cost."""
Event: TypeAlias = tuple[Kind, Term | None, Rule | None, Agenda]
"""What happened, to which goal, by which rule, and what is then left to prove."""
_Way: TypeAlias = tuple[Rule | None, Agenda]
"""The rule that meets a goal, unless the goal is built in, and the agenda that it leaves."""


@dataclass(frozen=True)
class _Refuted:
    """Follows the goal inside a negation. Reaching it drops the choices from this one on."""

    choice_index: int


@dataclass
class _Choice:
    """A goal that has been reached, and the ways to meet it that are still untried."""

    goal: Term
    rest: Agenda
    bound: int
    """How many variables were bound when the goal was reached."""
    ways: Iterator[_Way]
    matched: bool = False


class Search:
    """One query's search. `bindings` changes as it goes, so read it before asking for the next event."""

    def __init__(self, candidates: Callable[[Term], Sequence[Rule]], budget: Budget) -> None:
        self.bindings: Bindings = {}
        self._candidates = candidates
        self._budget = budget

    def events(self, query: Term) -> Iterator[Event]:
        """Choices live in a list, not on Python's stack, so that a proof may be of any depth."""
        agenda = _prepend(conjuncts(query), None)
        choices: list[_Choice] = []
        while True:
            if agenda is None:
                yield "answer", None, None, None
            else:
                first, rest = agenda
                if isinstance(first, _Refuted):
                    negation = choices[first.choice_index]
                    del choices[first.choice_index :]
                    self._undo(negation.bound)
                    yield "dead end", negation.goal, None, negation.rest
                else:
                    goal = substitute(first, self.bindings)
                    ways = self._ways(goal, rest, len(choices))
                    choices.append(_Choice(goal, rest, len(self.bindings), ways))

            # Go on from the newest choice that has a way left.
            way = None
            while way is None:
                if not choices:
                    return
                choice = choices[-1]
                self._undo(choice.bound)
                way = next(choice.ways, None)
                if way is None:
                    choices.pop()
                    if not choice.matched:
                        self._undo(choice.bound)
                        yield "dead end", choice.goal, None, choice.rest
            choice.matched = True
            rule, agenda = way
            yield "match", choice.goal, rule, agenda

    def _ways(self, goal: Term, rest: Agenda, choice_index: int) -> Iterator[_Way]:
        """Each way to meet a goal. Its bindings are made as it is yielded."""
        key = predicate(goal)
        name, _ = key
        self._budget.spend(goal)
        if name == AND:
            yield None, _prepend(conjuncts(goal), rest)
        elif name == OR:
            for alternative in arguments(goal):
                yield None, _prepend(conjuncts(alternative), rest)
        elif key in NEGATIONS:
            (negated,) = arguments(goal)
            yield None, _prepend(conjuncts(negated), (_Refuted(choice_index), None))
            yield None, rest  # reached only if the negated goal has no proof
        elif key in BUILT_IN:
            for left, right in _equations(name, *arguments(goal)):
                self._budget.spend(left)
                if self._try_to_bind(left, right):
                    yield None, rest
        else:
            for rule in self._candidates(goal):
                self._budget.spend(goal)
                copy = rule.renamed(self._budget.spent)
                if self._try_to_bind(copy.head, goal):
                    yield rule, _prepend(copy.body, rest)

    def _try_to_bind(self, left: Term, right: Term) -> bool:
        """Unify two terms, or else leave the bindings as they were."""
        bound = len(self.bindings)
        if bind(left, right, self.bindings):
            return True
        self._undo(bound)
        return False

    def _undo(self, bound: int) -> None:
        while len(self.bindings) > bound:
            self.bindings.popitem()  # the newest first


def goals_of(agenda: Agenda) -> Iterator[Term]:
    """The goals on an agenda, the next one first."""
    while agenda:
        first, agenda = agenda
        if not isinstance(first, _Refuted):
            yield first


def _prepend(goals: Sequence[Term], agenda: Agenda) -> Agenda:
    for goal in reversed(goals):
        agenda = (goal, agenda)
    return agenda


def _equations(name: str, left: Term, right: Term) -> list[tuple[Term, Term]]:
    """A built-in goal succeeds once for each of these pairs that unifies."""
    if name == "member":
        if not isinstance(right, Compound) or right.functor != LIST:
            raise InputError(f"the second argument of member must be a list; got {right!r}")
        return [(left, item) for item in right.args]
    if name == "=":
        return [(left, right)]
    if name == "is":
        return [(left, evaluate(right))]
    if name == "\\=":
        holds = unify(left, right) is None
    else:
        compare = ORDERINGS[name]
        holds = compare(evaluate(left), evaluate(right))
    return [(left, left)] if holds else []
