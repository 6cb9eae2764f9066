"""Dividing the examples among branches, when no one concatenation serves them all."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from nslab.symbolic.flashfill.language import Guard, Match
from nslab.symbolic.flashfill.limits import MAX_BRANCHES, Budget
from nslab.symbolic.flashfill.paths import Path
from nslab.symbolic.flashfill.ranking import BRANCH_COST, match_cost
from nslab.symbolic.flashfill.text import TOKEN_CLASSES, Row

Group = frozenset[int]
"""Examples, by their indices."""
Tests = dict[Group, Match]
"""Tests, each under the group of examples that pass it."""

_GROUPS_TRIED = 4
"""How many of the largest groups are tried as each branch."""


class Switch(NamedTuple):
    """Branches to try in order. The last has no guard."""

    cost: float
    branches: tuple[tuple[Guard, Path], ...]

    @staticmethod
    def always(path: Path) -> "Switch":
        return Switch(path.cost, (((), path),))


def cheapest_tests(rows: Sequence[Row], budget: Budget) -> Tests:
    """The cheapest test for each group of rows that one test picks out."""
    tests: Tests = {}
    for match in sorted(_telling_matches(rows), key=match_cost):
        budget.spend(len(rows))
        passing = frozenset(index for index, row in enumerate(rows) if match.holds(row))
        tests.setdefault(passing, match)
    return tests


def _telling_matches(rows: Sequence[Row]) -> Iterator[Match]:
    """Tests that some rows pass and others fail. None names a word, so a program cannot be a table of examples."""
    for column, texts in enumerate(zip(*rows)):
        tokens = list(TOKEN_CLASSES)
        for text in texts:
            tokens += text.symbols
        for token in dict.fromkeys(tokens):
            counts = sorted({len(text.matches((token,))) for text in texts})
            for count in counts[:-1]:
                yield Match(column, token, count + 1)
                yield Match(column, token, count + 1, negated=True)


def lookalikes(count: int, tests: Tests) -> list[Group]:
    """The groups within which no test tells one row from another."""
    groups: dict[tuple[bool, ...], list[int]] = {}
    for index in range(count):
        results = tuple(index in passing for passing in tests)
        groups.setdefault(results, []).append(index)
    return [frozenset(group) for group in groups.values()]


def find_switch(
    count: int, tests: Tests, fit: Callable[[Group], Path | None], budget: Budget
) -> Switch | None:
    """Cheap branches that cover the examples. `fit` gives a group's concatenation, if it has one."""

    @cache
    def solve(group: Group, max_branches: int) -> Switch | None:
        whole = fit(group)
        if whole is not None:
            return Switch.always(whole)
        if max_branches == 1:
            return None
        guards = _guards(group, tests, budget)
        largest_first = sorted(guards, key=lambda part: (-len(part), _guard_cost(guards[part])))
        options = []
        tried = 0
        for part in largest_first:
            body = fit(part)
            if body is None:
                continue
            rest = solve(group - part, max_branches - 1)
            if rest is not None:
                guard = guards[part]
                cost = BRANCH_COST + _guard_cost(guard) + body.cost + rest.cost
                options.append(Switch(cost, ((guard, body), *rest.branches)))
            tried += 1
            if tried == _GROUPS_TRIED:
                break
        return min(options, key=lambda option: option.cost, default=None)

    return solve(frozenset(range(count)), MAX_BRANCHES)


def _guard_cost(guard: Guard) -> float:
    return sum(map(match_cost, guard))


def _guards(group: Group, tests: Tests, budget: Budget) -> dict[Group, Guard]:
    """Guards for parts of a group: one test, two tests, and as many as single out each row and its lookalikes."""
    within_group: Tests = {}
    for passing, match in tests.items():
        within_group.setdefault(passing & group, match)
    budget.spend(len(tests) + 2 * len(within_group) ** 2)

    options: list[tuple[Group, Guard]] = [(part, (match,)) for part, match in within_group.items()]
    for one, other in combinations(within_group, 2):
        options.append((one & other, (within_group[one], within_group[other])))
    options += [_single_out(index, group, within_group) for index in sorted(group)]

    guards: dict[Group, Guard] = {}
    for part, guard in sorted(options, key=lambda option: _guard_cost(option[1])):
        if part and part != group:
            guards.setdefault(part, guard)
    return guards


def _single_out(index: int, group: Group, tests: Tests) -> tuple[Group, Guard]:
    """The smallest part of a group that holds this row and that a guard picks out, and that guard."""
    part = group
    guard = []
    for passing, match in tests.items():
        if index in passing and not part <= passing:
            part &= passing
            guard.append(match)
    return part, tuple(guard)
