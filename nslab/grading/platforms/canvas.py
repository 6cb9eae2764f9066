"""Canvas's exported gradebook, which has a column for each assignment.

Its importer takes every cell that differs from the live grade for a change, a blank too, and applies the row of
points possible. So the upload has one assignment's column, and only the rows that get a score.
"""

import math
import re
from pathlib import Path

from nslab.errors import InputError
from nslab.grading.intake.students import CANVAS
from nslab.grading.marks.sheets import parse_number
from nslab.grading.platforms.export import Export, Row, cell_at, why_not_replaceable, without_repeats
from nslab.tables import Table, squeezed

_NAME_TITLES = ("Student", "LastName", "FirstName")
_ALIAS_TITLES = ("SIS User ID", "SIS Login ID", "Integration ID")
_IDENTITY_TITLES = (*_NAME_TITLES, "ID", *_ALIAS_TITLES, "Root Account", "Section")
_TOTAL_TITLE = re.compile(r"(Current|Final|Override) (Score|Points|Grade)")  # Canvas translates none of these
_ASSIGNMENT_ID = re.compile(r"\s*\((?P<id>\d+)\)\s*$")  # as in "Homework 1 (77)"
_USER_ID = re.compile(r"(?P<id>\d+)([.,]0+)?")  # a spreadsheet may have turned 11 into 11.0


def is_export(table: Table) -> bool:
    return table.column(*_NAME_TITLES) is not None and table.column("ID") is not None


def read_export(path: Path, table: Table, assignment: str, wanted: str | None, known: str | None) -> Export:
    """The column is the one that is `wanted`, or that an earlier export made `known`, or that is titled alike."""
    if wanted:
        column = _column_titled(path, table, wanted)
    elif known:
        column = _same_column(path, table, known, assignment)
    else:
        column = _likely_column(path, table, assignment)
    rows = {}
    possible = None
    for line, cells in zip(table.lines, table.rows):
        row = _row(path, line, table, cells, column)
        if row:
            rows[line] = row
        elif "points possible" in squeezed(_name(table, cells)):
            possible = _points_possible(path, line, cell_at(cells, column))
    title = cell_at(table.header, column)
    return Export(CANVAS, ["Student", "ID", "Section"], title, without_repeats(path, rows), possible)


def assignment_id(title: str) -> str:
    match = _ASSIGNMENT_ID.search(title)
    return match["id"] if match else ""


def is_titled(title: str, wanted: str) -> bool:
    """Wholly, with or without the assignment's id."""
    return squeezed(wanted) in (squeezed(title), squeezed(_ASSIGNMENT_ID.sub("", title)))


def title_begins(title: str, wanted: str) -> bool:
    return bool(re.match(rf"{re.escape(squeezed(wanted))}(?!\w|[.,]\d)", squeezed(title)))


def _row(path: Path, line: int, table: Table, cells: list[str], column: int) -> Row | None:
    """None for a row that is not a student's, such as the points possible."""
    typed_id = cell_at(cells, table.column("ID"))
    if not typed_id:
        return None
    match = _USER_ID.fullmatch(typed_id)
    if not match:
        raise InputError(f"{path}, line {line}: {typed_id!r} is not a Canvas ID; export the gradebook again")
    user_id = str(int(match["id"]))
    name = _name(table, cells)
    aliases = [cell_at(cells, table.column(title)) for title in _ALIAS_TITLES]
    grade = cell_at(cells, column)
    return Row(
        user_id,
        name,
        aliases=[alias for alias in aliases if alias],
        cells=[name, user_id, cell_at(cells, table.column("Section"))],
        grade=grade,
        closed=why_not_replaceable(grade),
    )


def _name(table: Table, cells: list[str]) -> str:
    """`Lee, Ada`, from one column or from two."""
    whole = table.column("Student")
    if whole is not None:
        return cell_at(cells, whole)
    parts = [cell_at(cells, table.column(title)) for title in ("LastName", "FirstName")]
    return ", ".join(part for part in parts if part)


def _points_possible(path: Path, line: int, cell: str) -> float | None:
    points = parse_number(cell, at_most=math.inf)
    if points is None and parse_number(cell) is not None:
        raise InputError(
            f"{path}, line {line}: the points possible, {cell!r}, could be either of two numbers; "
            "write them with two decimals, as Canvas does"
        )
    return points or None


def _fillable_columns(table: Table) -> list[int]:
    identity = {squeezed(title) for title in _IDENTITY_TITLES}
    return [
        column
        for column, title in enumerate(table.header)
        if title.strip() and squeezed(title) not in identity and not _TOTAL_TITLE.search(title)
    ]


def _choices(table: Table) -> str:
    return ", ".join(table.header[column].strip() for column in _fillable_columns(table)) or "no assignment"


def _column_titled(path: Path, table: Table, wanted: str) -> int:
    fillable = _fillable_columns(table)
    whole_matches = [column for column in fillable if is_titled(table.header[column], wanted)]
    columns = whole_matches or [column for column in fillable if title_begins(table.header[column], wanted)]
    if len(columns) != 1:
        raise InputError(f"{path}: --column must name exactly one of: {_choices(table)}")
    return columns[0]


def _same_column(path: Path, table: Table, known: str, assignment: str) -> int:
    """By its id, since an assignment can be renamed, and next year's course has the same titles."""
    known_id = assignment_id(known)
    for column in _fillable_columns(table):
        title = table.header[column]
        if (assignment_id(title) == known_id) if known_id else is_titled(title, known):
            return column
    raise InputError(
        f"{path} has no column {known!r}, where this folder's grades go. Is it another course's? "
        f"To send {assignment}'s grades elsewhere, name the column with --column; it has {_choices(table)}"
    )


def _likely_column(path: Path, table: Table, assignment: str) -> int:
    """`Reading assignment 1` may be other work, so such a title is taken only while its column is empty."""
    pattern = _title_pattern(assignment)
    columns = []
    for column in _fillable_columns(table):
        title = _ASSIGNMENT_ID.sub("", table.header[column].strip())
        if pattern.match(title) or (pattern.search(title) and not _holds_scores(table, column)):
            columns.append(column)
    if len(columns) != 1:
        raise InputError(
            f"{path}: say which column is {assignment}'s, with --column; it has {_choices(table)}"
        )
    return columns[0]


def _holds_scores(table: Table, column: int) -> bool:
    id_column = table.column("ID")
    student_rows = [cells for cells in table.rows if cell_at(cells, id_column)]
    return any(parse_number(cells[column]) is not None for cells in student_rows)


def _title_pattern(assignment: str) -> re.Pattern[str]:
    """For `a01_composition`, it finds `a01`, `Assignment 1`, `Homework 01` and `HW1`; for `01b_…`, `Lab 1b`."""
    prefix = assignment.partition("_")[0]
    spellings = [re.escape(prefix)]
    if re.fullmatch(r"a\d+", prefix):
        spellings.append(rf"(assignment|homework|hw)\s*#?0*{int(prefix[1:])}")
    elif re.fullmatch(r"\d+[a-z]", prefix):
        spellings.append(rf"lab\s*0*{prefix.lstrip('0')}")
    return re.compile(rf"\b({'|'.join(spellings)})(?![^\W_]|[.,]\d)", re.I)
