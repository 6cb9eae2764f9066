"""From examples to a program."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from nslab.errors import InputError
from nslab.symbolic.flashfill.conditionals import (
    Group,
    Switch,
    Tests,
    cheapest_tests,
    find_switch,
    lookalikes,
)
from nslab.symbolic.flashfill.fitting import Fitter
from nslab.symbolic.flashfill.language import Concat, Guard, Pos, Position, Program, SubStr, check_cells
from nslab.symbolic.flashfill.limits import (
    MAX_BRANCHES,
    MAX_COLUMNS,
    MAX_EXAMPLES,
    MAX_INPUT,
    MAX_OUTPUT,
    MAX_STEPS,
    Budget,
)
from nslab.symbolic.flashfill.paths import Path
from nslab.symbolic.flashfill.ranking import Chooser, cheapest, is_delimiter
from nslab.symbolic.flashfill.text import Text
from nslab.symbolic.flashfill.version_space import Example

Given = tuple[Sequence[str], str]
"""The cells of a row, and the output wanted."""
_Table = dict[tuple[str, ...], str]
"""The output wanted for each row."""

_BEYOND = "these examples are beyond FlashFill's language"
_FIRST_EXAMPLES = 6
"""So many examples are searched at first. A later one joins them only if the program gets it wrong."""


def learn(examples: Iterable[Given], *, choose: Chooser = cheapest, steps: int = MAX_STEPS) -> Program:
    """The best-ranked program that fits every example, or an `InputError` that says why there is none.

    `choose` picks one from positions that agree on all the examples. `steps` bounds the work.
    """
    table = _checked_table(examples)
    columns = len(next(iter(table)))
    budget = Budget(steps)
    steps_to_check = sum(10 + sum(map(len, cells)) for cells in table)
    searched = dict(islice(table.items(), _FIRST_EXAMPLES))
    while True:
        program = _program(_search(searched, budget), columns, choose)
        budget.spend(steps_to_check)
        others = (example for example in table.items() if example[0] not in searched)
        wrong = _first_wrong(program, others)
        if wrong is None:
            return program
        cells, output = wrong
        searched[tuple(cells)] = output


def examples_needed(rows: Sequence[Given], *, most: int = 3, choose: Chooser = cheapest) -> int | None:
    """Teach as a user does, giving the first row that is still wrong, until every row is right.

    Returns the number of examples given, or None if `most` are too few or the learner refuses them.
    """
    examples = list(rows[:1])
    _checked_table(examples)
    while len(examples) <= most:
        try:
            program = learn(examples, choose=choose)
        except InputError:
            return None
        wrong = _first_wrong(program, rows)
        if wrong is None:
            return len(examples)
        examples.append(wrong)
    return None


def _first_wrong(program: Program, examples: Iterable[Given]) -> Given | None:
    for cells, output in examples:
        if program(cells) != output:
            return cells, output
    return None


def _checked_table(examples: Iterable[Given]) -> _Table:
    table: _Table = {}
    for number, example in enumerate(examples, 1):
        if number > MAX_EXAMPLES:
            raise InputError(f"there are too many examples: the limit is {MAX_EXAMPLES:,}")
        cells, output = _checked_example(example, f"example {number}")
        if number == 1:
            columns = len(cells)
        if len(cells) != columns:
            raise InputError(f"example {number} has {len(cells)} column(s), but example 1 has {columns}")
        earlier = table.setdefault(cells, output)
        if earlier != output:
            raise InputError(
                f"the examples contradict each other: {list(cells)} gives both {earlier!r} and {output!r}"
            )
    if not table:
        raise InputError("give at least one example")
    return table


def _checked_example(example: Given, name: str) -> tuple[tuple[str, ...], str]:
    if not isinstance(example, tuple | list) or len(example) != 2 or not isinstance(example[1], str):
        raise InputError(f'{name} must be a pair such as (["Ada Lovelace"], "A. L."); got {example!r:.60}')
    inputs, output = example
    cells = check_cells(inputs, name, MAX_INPUT)
    if len(output) > MAX_OUTPUT:
        raise InputError(
            f"{name} is too long: its output has {len(output):,} characters, and the limit is {MAX_OUTPUT}"
        )
    if len(cells) > MAX_COLUMNS:
        raise InputError(f"{name} has {len(cells)} columns, and the limit is {MAX_COLUMNS}")
    return cells, output


def _search(table: _Table, budget: Budget) -> Switch:
    """One concatenation for all the examples, or else branches."""
    rows = [tuple(map(Text, cells)) for cells in table]
    examples = [Example(row, output) for row, output in zip(rows, table.values())]
    count = len(examples)
    fit = Fitter(examples, budget)
    whole = fit(frozenset(range(count)))
    if whole is not None and (count == 1 or not whole.cuts):
        return Switch.always(whole)

    tests = cheapest_tests(rows, budget)
    if whole is not None:
        switch = _switch_without_cuts(whole, count, tests, fit, budget)
        return Switch.always(whole) if switch is None else switch

    for group in lookalikes(count, tests):
        if fit(group) is None:
            raise budget.exhausted() if fit.gave_up else _inseparable(table, group)
    switch = find_switch(count, tests, fit, budget)
    if switch is not None:
        return switch
    if fit.gave_up:
        raise budget.exhausted()
    raise InputError(
        f"{_BEYOND}: no program of up to {MAX_BRANCHES} branches was found; give rows of fewer kinds"
    )


def _switch_without_cuts(whole: Path, count: int, tests: Tests, fit: Fitter, budget: Budget) -> Switch | None:
    """Branches that copy whole tokens, and have no constant letters or digits that `whole` does not.

    A program that cuts through a word or a number may fit by coincidence, as "the last two characters" fits
    the months of 01/21/2001 and 22.02.2002. Such branches are then likelier.
    """

    def fit_without_cuts(group: Group) -> Path | None:
        path = fit(group)
        if path is not None and not path.cuts and path.constants <= whole.constants:
            return path
        return None

    if any(fit_without_cuts(group) is None for group in lookalikes(count, tests)):
        return None
    return find_switch(count, tests, fit_without_cuts, budget)


def _inseparable(table: _Table, group: Group) -> InputError:
    """The error for examples that no concatenation fits and no test tells apart."""
    pairs = []
    for index, (cells, output) in enumerate(table.items()):
        if index in group:
            pairs.append(f"{list(cells)} -> {output!r}")
    if len(pairs) > 4:
        pairs[4:] = ["..."]
    return InputError(
        f"{_BEYOND}: no one way of copying and joining gives {', '.join(pairs)}, "
        "and no test tells their inputs apart. Look for a typing error; it cannot calculate or look things up"
    )


def _program(switch: Switch, columns: int, choose: Chooser) -> Program:
    """Choose each branch's positions, and then choose them again in the light of the other branches'."""
    guards = [guard for guard, _ in switch.branches]
    bodies = [path.concat(choose) for _, path in switch.branches]
    if len(bodies) > 1:
        for index, (guard, path) in enumerate(switch.branches):
            others = bodies[:index] + bodies[index + 1 :]
            bodies[index] = path.concat(choose, _favoured(guard, others))
    return Program(tuple(zip(guards, bodies)), columns)


def _favoured(guard: Guard, others: Sequence[Concat]) -> Callable[[Position], bool]:
    """Branches mostly do one job on different formats.

    So a branch prefers positions that the others use, or that name a delimiter which its guard has found.
    """
    used = set()
    for body in others:
        for atom in body.atoms:
            if isinstance(atom, SubStr):
                used |= {atom.start, atom.end}
    delimiters = {match.token for match in guard if is_delimiter(match.token) and not match.negated}

    def is_favoured(position: Position) -> bool:
        if position in used:
            return True
        if not isinstance(position, Pos) or position.shift:
            return False
        return any(token in delimiters for token in position.before + position.after)

    return is_favoured
