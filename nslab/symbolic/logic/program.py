"""Programs: facts and rules, indexed, and the three ways to put a query to them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from nslab.errors import InputError
from nslab.symbolic.logic.budget import MAX_STEPS, MAX_TRACED_STEPS, Budget
from nslab.symbolic.logic.rules import Predicate, Rule, parse_rules, predicate
from nslab.symbolic.logic.search import BUILT_IN, Kind, Search, goals_of
from nslab.symbolic.logic.terms import AND, OR, Compound, Term, Var, arguments, variables
from nslab.symbolic.reader import parse_term
from nslab.symbolic.unification import Bindings, substitute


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


class Program:
    """Facts and rules, in order: text, or rules and terms."""

    def __init__(self, rules: str | Iterable[Rule | Term]) -> None:
        given = parse_rules(rules) if isinstance(rules, str) else rules
        self.rules = tuple(rule if isinstance(rule, Rule) else Rule.from_term(rule) for rule in given)
        self._defined: dict[Predicate, list[Rule]] = {}
        self._indexes: dict[tuple[Predicate, int], dict[Term, list[Rule]] | None] = {}
        for rule in self.rules:
            key = predicate(rule.head)
            name, _ = key
            if key in BUILT_IN or name in (AND, OR):
                raise InputError(f"{name!r} is built in, so it cannot be defined: {rule}")
            self._defined.setdefault(key, []).append(rule)

    def __repr__(self) -> str:
        facts = sum(1 for rule in self.rules if not rule.body)
        return f"<Program: {facts:,} facts, {len(self.rules) - facts:,} rules>"

    def solve(self, query: str | Term, *, max_steps: int = MAX_STEPS) -> Iterator[dict[str, Term]]:
        """For each proof, as it is found, the values of the query's variables by name."""
        term = parse_term(query) if isinstance(query, str) else query
        search = Search(self.candidates, Budget(max_steps))
        asked = variables(term)
        return (_values(asked, search.bindings) for kind, *_ in search.events(term) if kind == "answer")

    def ask(self, query: str | Term, *, max_steps: int = MAX_STEPS) -> list[dict[str, Term]]:
        """The distinct answers. A true query with no variables has one, which is empty."""
        answers = self.solve(query, max_steps=max_steps)
        distinct = {tuple(answer.items()): answer for answer in answers}
        return list(distinct.values())

    def trace(self, query: str | Term, *, max_steps: int = MAX_TRACED_STEPS) -> Iterator[Step]:
        """The same search, an event at a time."""
        term = parse_term(query) if isinstance(query, str) else query
        search = Search(self.candidates, Budget(max_steps))
        asked = variables(term)
        for kind, goal, rule, agenda in search.events(term):
            remaining = tuple(substitute(waiting, search.bindings) for waiting in goals_of(agenda))
            yield Step(kind, goal, rule, remaining, _values(asked, search.bindings))

    def candidates(self, goal: Term) -> Sequence[Rule]:
        """The rules that might match a goal, in order, narrowed by its most telling known argument."""
        key = predicate(goal)
        if key not in self._defined:
            raise self._undefined(*key)
        fewest: Sequence[Rule] = self._defined[key]
        for position, argument in enumerate(arguments(goal)):
            if not _is_ground(argument):
                continue
            index = self._index(key, position)
            if index is None:
                continue
            matching = index.get(argument, ())
            if len(matching) < len(fewest):
                fewest = matching
        return fewest

    def _undefined(self, name: str, arity: int) -> InputError:
        wanted = f"{name}/{arity}"
        known = [f"{other}/{other_arity}" for other, other_arity in self._defined]
        close = get_close_matches(wanted, known, 1)
        suggestion = f"; did you mean {close[0]}?" if close else ""
        return InputError(f"no fact or rule defines {wanted}{suggestion}")

    def _index(self, key: Predicate, position: int) -> dict[Term, list[Rule]] | None:
        """A predicate's rules by one argument, unless some head has a variable there."""
        if (key, position) not in self._indexes:
            index = defaultdict(list)
            for rule in self._defined[key]:
                argument = arguments(rule.head)[position]
                index[argument].append(rule)
            self._indexes[key, position] = index if all(map(_is_ground, index)) else None
        return self._indexes[key, position]


def _is_ground(term: Term) -> bool:
    if isinstance(term, Compound):
        return term.ground
    return not isinstance(term, Var)


def _values(asked: Sequence[Var], bindings: Bindings) -> dict[str, Term]:
    """By name, each variable that is bound and does not begin with `_`."""
    values = {}
    for variable in asked:
        if variable in bindings and not variable.name.startswith("_"):
            values[repr(variable)] = substitute(variable, bindings)
    return values
