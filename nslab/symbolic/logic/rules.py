"""Facts and rules."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

from nslab.errors import InputError
from nslab.symbolic.logic.terms import AND, IF, Compound, Term, Var, conjuncts, format_term, variables
from nslab.symbolic.reader import parse_terms
from nslab.symbolic.unification import substitute

Predicate = tuple[str, int]
"""A name, and a number of arguments."""

_copy_numbers = count(-1, -1)  # a search numbers its own copies upwards


@dataclass(frozen=True, repr=False)
class Rule:
    """The head is true if every goal of the body is. A fact is a rule with no body."""

    head: Term
    body: tuple[Term, ...] = ()

    @staticmethod
    def from_term(term: Term) -> "Rule":
        """The rule that `head :- body` states, or the fact that any other term does."""
        if isinstance(term, Compound) and term.functor == IF and len(term.args) == 2:
            head, body = term.args
            return Rule(head, conjuncts(body))
        return Rule(term)

    @cached_property
    def variables(self) -> tuple[Var, ...]:
        return variables(Compound(AND, (self.head, *self.body)))

    def renamed(self, copy: int | None = None) -> "Rule":
        """The same rule with variables that no other copy has. `copy` gives them a number of your own."""
        if not self.variables:
            return self
        if copy is None:
            copy = next(_copy_numbers)
        fresh = {}
        for old in self.variables:
            # In a copy of a copy, the old number joins the name, so that two variables never become one.
            name = f"{old.name}#{old.copy}" if old.copy else old.name
            fresh[old] = Var(name, copy)
        head = substitute(self.head, fresh)
        body = [substitute(goal, fresh) for goal in self.body]
        return Rule(head, tuple(body))

    def __repr__(self) -> str:
        if not self.body:
            return f"{format_term(self.head)}."
        body = Compound(AND, self.body) if len(self.body) > 1 else self.body[0]
        return f"{Compound(IF, (self.head, body))}."


def parse_rules(text: str) -> list[Rule]:
    """Facts and rules, each ending in a full stop."""
    return [Rule.from_term(term) for term in parse_terms(text)]


def predicate(goal: Term) -> Predicate:
    if isinstance(goal, Compound):
        return goal.functor, len(goal.args)
    if isinstance(goal, str):
        return goal, 0
    kind = "variable (it begins with a capital or _)" if isinstance(goal, Var) else type(goal).__name__
    raise InputError(f"a fact or a goal must be an atom or a compound; {goal!r} is a {kind}")
