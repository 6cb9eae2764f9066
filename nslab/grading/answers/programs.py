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
        self._given_names = {name for code in spec.given for name in statements_of(code)[0].binds}

    def is_own(self, statement: Statement) -> bool:
        """Whether the student wrote or changed it."""
        return statement.code not in self._handed_out

    def candidate_programs(
        self, name: str, cells_above: ParsedCells, cells_below: ParsedCells
    ) -> list[Program]:
        """First only what the answer needs, by name; then, if that is less, all that the student wrote.

        The answer, which defines `name`, is in `cells_above`.
        """
        above = self._without_stubs(cells_above)
        below = self._without_stubs(cells_below)
        needed, needed_below = self._dependencies(name, above, below)
        hoisted = [statement for statement in below if statement in needed_below]
        ordered = _in_running_order(name, above, hoisted)
        needed.update(statement for statement in ordered if statement.is_always_needed)

        minimal = [statement for statement in ordered if statement in needed]
        left_out = [statement for statement in ordered if self.is_own(statement) and statement not in needed]
        if all(statement.is_import or statement.is_definition for statement in left_out):
            return [minimal]
        complete = [
            statement
            for statement in ordered
            if statement in needed or self.is_own(statement) or statement.code in self._given
        ]
        return [minimal, complete]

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
