"""Canvas's exported gradebook, which has a column for each assignment."""

import re

from nslab.grading.intake.students import CANVAS
from nslab.grading.platforms.export import Export, first_nonzero_number
from nslab.tables import Table

_ASSIGNMENT_TITLE = re.compile(r".+\(\d+\)")  # such as "Homework 1 (77)"


class CanvasExport(Export):
    platform = CANVAS
    identity_titles = ("Student", "ID", "SIS User ID", "SIS Login ID")

    @staticmethod
    def fits(table: Table) -> bool:
        return table.column("Student") is not None and table.column("ID") is not None

    def student_id(self, cells: list[str]) -> str:
        typed = cells[self.table.column("ID") or 0].strip()
        return re.sub(r"[.,]0+$", "", typed)  # a spreadsheet may have turned 11 into 11.0

    def likely_columns(self, assignment: str) -> list[int]:
        """The assignments that are titled like this one, or failing that all of them."""
        header = self.table.header
        assignments = [
            column for column, title in enumerate(header) if _ASSIGNMENT_TITLE.fullmatch(title.strip())
        ]
        pattern = _title_pattern(assignment)
        titled_alike = [column for column in assignments if pattern.search(header[column])]
        return titled_alike or assignments

    def points_possible(self, column: int) -> float | None:
        other_rows = [cells for cells, student_id in zip(self.table.rows, self.ids) if not student_id]
        return first_nonzero_number(cells[column] for cells in other_rows)


def _title_pattern(assignment: str) -> re.Pattern[str]:
    """For `a01_composition`, it finds `a01`, `Assignment 1`, `Homework 01` and `HW1`."""
    prefix = assignment.partition("_")[0]
    spellings = [re.escape(prefix)]
    for digits in re.findall(r"\d+", prefix):
        spellings.append(rf"(assignment|homework|hw) ?0*{int(digits)}")
    return re.compile(rf"\b({'|'.join(spellings)})(\b|_)", re.I)
