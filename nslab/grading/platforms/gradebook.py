"""Filling in the gradebook that an instructor exported from Canvas or Moodle."""

import re
from collections import defaultdict
from pathlib import Path

from nslab.errors import InputError
from nslab.grading.marks.grades import Grade
from nslab.grading.marks.sheets import MAX_SHEET_BYTES, format_points, parse_number, to_csv
from nslab.grading.platforms.canvas import CanvasExport
from nslab.grading.platforms.export import Export
from nslab.grading.platforms.moodle import MoodleExport
from nslab.tables import Table, read_table, squeezed

_WANTED_HEADER = (
    "Canvas's `Student` and `ID`, or Moodle's `Identifier`; export it again, from the grading page"
)
_ASSIGNMENT_ID = re.compile(r" ?\(\d+\)$")  # which Canvas adds to a title


class Gradebook:
    """Reading it finds the column to fill, so that a wrong file is refused before any code is run."""

    def __init__(self, path: Path, assignment: str, column_title: str | None) -> None:
        self.path = path
        self.table = read_table(path, _is_an_export, _WANTED_HEADER, max_bytes=MAX_SHEET_BYTES)
        self.export: Export = (
            CanvasExport(self.table) if CanvasExport.fits(self.table) else MoodleExport(self.table)
        )
        self.column = self._column_titled(column_title) if column_title else self._likely_column(assignment)

    def filled(self, grades: list[Grade], *, scale: bool) -> tuple[bytes, list[str]]:
        """The sheet with the scores in it, and what the instructor should know before uploading it."""
        possible = self.export.points_possible(self.column)
        if scale and not possible:
            raise InputError(f"{self.path} does not say how many points are possible; leave out --scale")
        grades_by_row, report = self._match_rows(grades)
        decimal_mark = self._decimal_mark()

        rows = [list(cells) for cells in self.table.rows]
        filled_count = 0
        for row in self.export.student_rows:
            name = self.export.student_name(row)
            reason = self._reason_to_leave(row, grades_by_row[row])
            if reason:
                report.append(f"{name}: left as it was ({reason})")
                continue
            score = _score_to_enter(grades_by_row[row][0], out_of=possible if scale else None)
            before = rows[row][self.column]
            after = format_points(score).replace(".", decimal_mark)
            rows[row][self.column] = after
            filled_count += 1
            if before.strip() not in ("", "-") and parse_number(before) != score:
                report.append(f"{name}: {before} is replaced by {after}")

        if possible and grades and not scale and possible != grades[0].max_score:
            report.append(
                f"The scores are out of {format_points(grades[0].max_score)}, but the gradebook's column is "
                f"out of {format_points(possible)}. --scale would convert them."
            )
        title = self.table.header[self.column]
        summary = f"Filled in {filled_count} of {len(self.export.student_rows)} rows, under {title!r}."
        delimiter = ";" if self.table.delimiter == ";" else ","  # neither platform takes tabs
        return to_csv([self.table.header, *rows], delimiter), [summary, *report]

    def _match_rows(self, grades: list[Grade]) -> tuple[dict[int, list[Grade]], list[str]]:
        """The grades that match each row and no other; and a line on each of the rest."""
        grades_by_row = defaultdict(list)
        unmatched = []
        for grade in grades:
            rows = self.export.rows_of(grade.record.student)
            if len(rows) == 1:
                grades_by_row[rows[0]].append(grade)
            else:
                unmatched.append(f"{grade.name}: matches {len(rows) or 'no'} rows of the gradebook")
        return grades_by_row, unmatched

    def _reason_to_leave(self, row: int, grades: list[Grade]) -> str:
        """Why a student's row is not to be filled in, or ""."""
        if not grades:
            return "no submission"
        if len(grades) > 1:
            return f"it matches {' and '.join(grade.name for grade in grades)}"
        cells = self.table.rows[row]
        if squeezed(cells[self.column]) in ("ex", "excused"):
            return "excused"
        changeable = self.table.column("Grade can be changed")
        if changeable is not None and squeezed(cells[changeable]) == "no":
            return "locked in Moodle"
        return grades[0].hold_reason

    def _decimal_mark(self) -> str:
        cells = [cell for row in self.table.rows for cell in row]
        has_decimal_commas = any(re.fullmatch(r"\d+,\d+", cell) for cell in cells)
        return "," if has_decimal_commas and self.table.delimiter == ";" else "."

    def _column_titled(self, wanted: str) -> int:
        """The column with that title, with or without its id; or else the one whose title begins so."""
        wanted = squeezed(wanted)
        beginning = re.compile(rf"{re.escape(wanted)}\b")
        whole_matches = []
        partial_matches = []
        for column, title in enumerate(map(squeezed, self.table.header)):
            if wanted in (title, _ASSIGNMENT_ID.sub("", title)):
                whole_matches.append(column)
            elif beginning.match(title):
                partial_matches.append(column)
        columns = whole_matches or partial_matches
        if len(columns) != 1:
            raise InputError(
                f"{self.path}: --column must name exactly one of: {', '.join(self.table.header)}"
            )
        return columns[0]

    def _likely_column(self, assignment: str) -> int:
        columns = self.export.likely_columns(assignment)
        if len(columns) != 1:
            titles = [self.table.header[column] for column in columns]
            choices = ", ".join(titles or self.table.header)
            raise InputError(
                f"{self.path}: say which column is {assignment}'s, with --column; it has {choices}"
            )
        return columns[0]


def _is_an_export(table: Table) -> bool:
    return CanvasExport.fits(table) or MoodleExport.fits(table)


def _score_to_enter(grade: Grade, out_of: float | None) -> float:
    score = grade.score or 0
    if out_of is not None:
        score *= out_of / grade.max_score
    return round(score, 2)
