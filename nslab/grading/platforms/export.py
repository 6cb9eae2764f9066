"""What a gradebook exported from any platform has: a row for each student, and a column to fill."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from nslab.grading.intake.students import Student
from nslab.grading.marks.sheets import parse_number, unescape_formula
from nslab.tables import Table, squeezed


class Export(ABC):
    """Here a row or a column is given by its index."""

    platform: str
    identity_titles: tuple[str, ...]
    """The columns that say who a student is, their name first."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.ids = [self.student_id(cells) for cells in table.rows]
        self.student_rows = [row for row, student_id in enumerate(self.ids) if student_id]

    @abstractmethod
    def student_id(self, cells: list[str]) -> str:
        """Empty for a row that is not a student's, such as Canvas's points possible."""

    @abstractmethod
    def likely_columns(self, assignment: str) -> list[int]:
        """Those that could be meant for an assignment's scores."""

    @abstractmethod
    def points_possible(self, column: int) -> float | None:
        """What the scores in a column are out of, if the export says."""

    def student_name(self, row: int) -> str:
        name_column = self._identity_columns()[0]
        return self.table.rows[row][name_column].strip() or self.ids[row]

    def rows_of(self, student: Student) -> list[int]:
        """By id for a platform's download, since names recur; otherwise by name, id, login or address."""
        if not student.platform:
            name = _name_words(student.name)
            return [row for row in self.student_rows if name in self._aliases(row)]
        if student.platform != self.platform:
            return []
        return [row for row in self.student_rows if self.ids[row].lstrip("0") == student.id.lstrip("0")]

    def _identity_columns(self) -> list[int]:
        columns = [self.table.column(title) for title in self.identity_titles]
        found = [column for column in columns if column is not None]
        return found or [1, 2]  # where Moodle has them, in any language

    def _aliases(self, row: int) -> set[tuple[str, ...]]:
        cells = self.table.rows[row]
        texts = [self.ids[row]]
        for column in self._identity_columns():
            texts.append(unescape_formula(cells[column]))
        texts += [text.partition("@")[0] for text in texts]
        return {_name_words(text) for text in texts} - {()}


def first_nonzero_number(cells: Iterable[str]) -> float | None:
    for cell in cells:
        number = parse_number(cell)
        if number:
            return number
    return None


def _name_words(name: str) -> tuple[str, ...]:
    """`Lovelace, Ada` and `ada_lovelace` are the same name."""
    words = re.findall(r"[^\W_]+", squeezed(name))
    return tuple(sorted(words))
