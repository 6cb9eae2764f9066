"""Moodle's offline grading worksheet, which is for one assignment, and in the site's language."""

import re

from nslab.grading.intake.students import MOODLE
from nslab.grading.marks.sheets import parse_number
from nslab.grading.platforms.export import Export, first_nonzero_number
from nslab.tables import Table

_PARTICIPANT = re.compile(r"\D{2,}?\s?(?P<id>\d+)")  # such as "Participant 12"
_GRADE_TITLES = ("Grade", "Bewertung", "Note", "Calificación", "Valutazione", "Cijfer", "Nota")
_IDENTITY_COLUMNS = 3  # the identifier, the name and the address come first


class MoodleExport(Export):
    platform = MOODLE
    identity_titles = ("Full name", "Email address")

    @staticmethod
    def fits(table: Table) -> bool:
        titles = [title for title in table.header if title.strip()]
        first_rows = table.rows[:3]
        return len(titles) >= _IDENTITY_COLUMNS and any(_participant_id(table, cells) for cells in first_rows)

    def student_id(self, cells: list[str]) -> str:
        return _participant_id(self.table, cells)

    def likely_columns(self, assignment: str) -> list[int]:
        """The grade's column: by its title, or else as the one before the maximum grade."""
        titled = self.table.column(*_GRADE_TITLES)
        if titled is not None:
            return [titled]
        maximum = self._last_constant_column()
        return [] if maximum is None else [maximum - 1]

    def points_possible(self, column: int) -> float | None:
        maximum = self.table.column("Maximum grade")
        if maximum is None:
            maximum = self._last_constant_column()
        if maximum is None:
            return None
        return first_nonzero_number(cells[maximum] for cells in self.table.rows)

    def _last_constant_column(self) -> int | None:
        """In any language, the maximum grade is the last column with one same number for every student."""
        for column in reversed(range(_IDENTITY_COLUMNS, len(self.table.header))):
            numbers = {parse_number(self.table.rows[row][column]) for row in self.student_rows}
            if len(numbers) == 1 and all(numbers):
                return column
        return None


def _participant_id(table: Table, cells: list[str]) -> str:
    column = table.column("Identifier") or 0  # it is the first, in any language
    match = _PARTICIPANT.fullmatch(cells[column].strip())
    return match["id"] if match else ""
