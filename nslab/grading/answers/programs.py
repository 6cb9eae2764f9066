"""Choosing the statements of a student's notebook to run before an answer is tested."""

import builtins
from collections.abc import Sequence

from nslab.grading.answers.statements import Statement, statements_of
from nslab.grading.spec import AssignmentSpec

Program = list[Statement]
ParsedCells = Sequence[Sequence[Statement]]


class ProgramBuilder:
    def __init__(self, spec: AssignmentSpec) -> None:
        self._stubs = {exercise.stub for exercise in spec.exercises}
        self._given = set(spec.given)
        self._handed_out = {*spec.given, *spec.experiments}
        given = [statements_of(code)[0] for code in spec.given]
        self._given_names = {name for statement in given for name in statement.binds}
        self._given_data = _data_names(given) - {"lab"}
        self._exercises = {exercise.name for exercise in spec.exercises}

    def is_own(self, statement: Statement) -> bool:
        """Whether the student wrote or changed it."""
        return statement.code not in self._handed_out

    def candidate_programs(
        self, name: str, cells_above: ParsedCells, cells_below: ParsedCells
    ) -> list[Program]:
        """First only what the answer needs, by name; then all that the student wrote above it; then also what
        they wrote further down that bears on it, run after the answer and run before it. Some may be the same.

        The answer, which defines `name`, is in `cells_above`.
        """
        above = self._without_stubs(cells_above)
        below = self._without_stubs(cells_below)
        needed, needed_below = self._dependencies(name, above, below)
        hoisted = [statement for statement in below if statement in needed_below]
        ordered = _in_running_order(name, above, hoisted)
        needed.update(statement for statement in ordered if statement.is_always_needed)

        def own_or_needed(statements: Program) -> Program:
            return [
                statement
                for statement in statements
                if statement in needed or self.is_own(statement) or statement.code in self._given
            ]

        programs = [[statement for statement in ordered if statement in needed]]
        left_out = [statement for statement in ordered if self.is_own(statement) and statement not in needed]
        if not all(statement.is_import or statement.is_definition for statement in left_out):
            programs.append(own_or_needed(ordered))

        related = self.related(name, cells_above, cells_below)
        needed.update(related)
        later = [statement for statement in below if statement in related and name not in statement.binds]
        if later != hoisted:
            programs.append(own_or_needed(ordered + later))
            programs.append(own_or_needed(_in_running_order(name, above, later)))
        return programs

    def related(self, name: str, cells_above: ParsedCells, cells_below: ParsedCells) -> set[Statement]:
        """The statements that define a name which the answer leads to, or that could fill one of its tables."""
        below = [statement for statement in self._without_stubs(cells_below) if name not in statement.binds]
        statements = [
            statement
            for statement in self._without_stubs(cells_above) + below
            if statement.code not in self._given
        ]
        data = self._given_data | _data_names(statements)
        related: set[Statement] = set()
        wanted = {name}
        fillers: set[str] = set()  # functions that use such a table
        while True:
            fillable = (wanted & data) | fillers
            found = [
                statement
                for statement in statements
                if statement not in related
                and (
                    (statement.binds | statement.sets_when_called) & wanted
                    or (self.is_own(statement) and self._may_fill(statement, fillable))
                    or statement.is_always_needed
                )
            ]
            if not found:
                return related
            related.update(found)
            for statement in found:
                wanted |= statement.uses
            for statement in related:
                if statement.is_definition and (statement.uses & data | statement.sets_when_called) & wanted:
                    fillers |= statement.binds - self._exercises

    def _may_fill(self, statement: Statement, fillable: set[str]) -> bool:
        return bool(statement.uses & fillable) and not statement.binds & self._exercises

    def _without_stubs(self, cells: ParsedCells) -> Program:
        statements = [statement for cell in cells for statement in cell]
        return [statement for statement in statements if statement.code not in self._stubs]

    def _dependencies(
        self, name: str, above: Program, below: Program
    ) -> tuple[set[Statement], set[Statement]]:
        """The statements that bind `name` or a name that it leads to; and those of them found only below."""
        needed: set[Statement] = set()
        needed_below: set[Statement] = set()
        seen = {name}
        pending = [name]
        while pending:
            wanted = pending.pop()
            binders = _binders_of(wanted, above)
            if not binders and wanted not in self._given_names and not hasattr(builtins, wanted):
                # A helper or an import further down, which the student had run out of order.
                binders = _binders_of(wanted, below)[:1]
                needed_below.update(binders)
            needed.update(binders)
            for statement in binders:
                if statement.code not in self._given:  # given code is not run again, so it needs nothing
                    new_names = statement.uses - seen
                    seen |= new_names
                    pending += new_names
        return needed, needed_below


def _binders_of(name: str, statements: Program) -> Program:
    return [statement for statement in statements if name in statement.binds]


def _in_running_order(name: str, above: Program, hoisted: Program) -> Program:
    """Imports from further down go first, and helpers from there just before the answer."""
    imports = [statement for statement in hoisted if statement.is_import]
    helpers = [statement for statement in hoisted if not statement.is_import]
    answer_at = max(index for index, statement in enumerate(above) if name in statement.binds)
    return imports + above[:answer_at] + helpers + above[answer_at:]


def _data_names(statements: Program) -> set[str]:
    """Those bound to anything but a function or a module, which a later statement could change in place."""
    return {
        name
        for statement in statements
        if not statement.is_import and not statement.code.startswith("def ")
        for name in statement.binds
    }


def with_solutions(program: Program, name: str, others: list[str], spec: AssignmentSpec) -> Program | None:
    """The program for the exercise `name`, with the solutions of `others` in place of the student's answers.

    None if one of those solutions needs the exercise itself, and so would only be called in a circle.
    """
    solutions = {other: statements_of(code)[0] for other, code in spec.solutions.items()}
    replaced: set[str] = set()
    pending = list(others)
    while pending:
        other = pending.pop()
        if other == name:
            return None
        if other not in replaced:
            replaced.add(other)
            pending += solutions[other].uses & solutions.keys()
    kept = [statement for statement in program if name in statement.binds or not statement.binds & replaced]
    return [solution for other, solution in solutions.items() if other in replaced] + kept
