"""Marks that a person enters: for written answers, and to overrule an exercise's score."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from nslab.errors import InputError
from nslab.grading.intake.students import Student
from nslab.grading.marks.sheets import MAX_SHEET_BYTES, format_points, parse_number, to_csv, unescape_formula
from nslab.grading.scoring.records import StudentRecord
from nslab.grading.spec import AssignmentSpec
from nslab.grading.store import Marks, Store
from nslab.tables import Table, read_table, squeezed

HEADER = ("student", "question", "max_points", "mark", "comment")
ERASE = "none"
"""What a marker types to take a mark away."""

_REQUIRED_COLUMNS = ("student", "question", "mark")


def read_marks(path: Path, spec: AssignmentSpec, students: list[Student], store: Store) -> Marks:
    """What a sheet says. One bad row refuses the whole sheet, so that nothing is half merged."""
    table = read_table(path, _has_required_columns, ", ".join(_REQUIRED_COLUMNS), max_bytes=MAX_SHEET_BYTES)
    known_students = {student.name for student in students} | set(store.shown_work) | set(store.marks)
    max_points = _max_points(spec)
    marks: Marks = {}
    for line, row in zip(table.lines, table.rows):
        typed_mark = _cell(table, row, "mark")
        comment = _cell(table, row, "comment")
        if not typed_mark and not comment:
            continue
        try:
            student = _match_name(_cell(table, row, "student"), known_students, "student")
            question = _match_name(_cell(table, row, "question"), max_points, "question")
            entered: dict[str, Any] = {}
            if typed_mark:
                current_mark = _entered_for(store.marks, student, question).get("mark")
                entered["mark"] = _parse_mark(typed_mark, max_points[question], current_mark)
            if comment:
                entered["comment"] = comment
            _refuse_extra_cells(table, row)
            _add_once(marks, student, question, entered)
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return marks


def merge_marks(known: Marks, new: Marks, *, authoritative: bool) -> list[str]:
    """Take in a sheet, and return a sentence on each mark that it replaced or that was passed over.

    An empty cell erases nothing. A value that was replaced before comes from an old copy of the sheet, so only
    an `authoritative` sheet can bring it back.
    """
    report = []
    for student, questions in new.items():
        students_marks = known.setdefault(student, {})
        for question, fields in questions.items():
            entered = students_marks.setdefault(question, {"mark": None, "comment": ""})
            for field, value in fields.items():
                change = _merge_field(entered, field, value, authoritative)
                if change:
                    report.append(f"{student}, {question}: {change}")
    return report


def tie_marks_to_work(store: Store) -> None:
    """A new mark is for the work that the last run showed to the marker."""
    for student, questions in store.marks.items():
        shown_work = store.shown_work.get(student, {})
        for question, entered in questions.items():
            if question in shown_work:
                entered.setdefault("answer", shown_work[question])


def marks_sheet(spec: AssignmentSpec, records: list[StudentRecord], marks: Marks) -> bytes:
    """A row for each student and written question, in the order of their page; then each overruled score."""
    readable = [record.student.name for record in records if not record.unreadable]
    written_questions = {question.name for question in spec.questions}
    rows = [list(HEADER)]
    for question, max_points in _max_points(spec).items():
        students = [student for student in marks if question in marks[student]]
        if question in written_questions:
            students = list(dict.fromkeys(readable + students))
        for student in students:
            entered = _entered_for(marks, student, question)
            mark = "" if entered.get("mark") is None else format_points(entered["mark"])
            rows.append([student, question, format_points(max_points), mark, entered.get("comment", "")])
    return to_csv(rows)


def _max_points(spec: AssignmentSpec) -> dict[str, float]:
    """For all that a sheet's `question` may name: the written questions, and then the exercises."""
    questions = {question.name: question.points for question in spec.questions}
    exercises = {exercise.name: exercise.points for exercise in spec.exercises}
    return questions | exercises


def _entered_for(marks: Marks, student: str, question: str) -> dict[str, Any]:
    return marks.get(student, {}).get(question, {})


def _has_required_columns(table: Table) -> bool:
    return all(table.column(title) is not None for title in _REQUIRED_COLUMNS)


def _cell(table: Table, row: list[str], title: str) -> str:
    column = table.column(title)
    return "" if column is None else unescape_formula(row[column]).strip()


def _match_name(typed: str, names: Collection[str], kind: str) -> str:
    """Spreadsheets trim spaces and turn 007 into 7. Such a name is accepted if only one could have become it."""
    if typed in names:
        return typed
    alike = [name for name in names if squeezed(name).lstrip("0") == squeezed(typed).lstrip("0")]
    if len(alike) != 1:
        raise InputError(f"there is no {kind} {typed!r}; write it as in marks.csv, and save as CSV UTF-8")
    return alike[0]


def _parse_mark(typed: str, max_points: float, current_mark: float | None) -> float | None:
    """None erases the mark. The current mark is accepted even if the question is now worth less."""
    if squeezed(typed) == ERASE:
        return None
    mark = parse_number(typed)
    if mark is not None and (0 <= mark <= max_points or mark == current_mark):
        return mark
    raise InputError(f"the mark {typed!r} is not a number from 0 to {format_points(max_points)}")


def _refuse_extra_cells(table: Table, row: list[str]) -> None:
    extra_cells = row[len(table.header) :]
    if any(cell.strip() for cell in extra_cells):
        raise InputError("more cells than the header has; put quotes round a mark or comment with a comma")


def _add_once(marks: Marks, student: str, question: str, entered: dict[str, Any]) -> None:
    """A sheet may repeat a row, but not contradict it."""
    students_marks = marks.setdefault(student, {})
    if question in students_marks and students_marks[question] != entered:
        raise InputError(f"an earlier row gives {student} another mark for {question}; delete one")
    students_marks[question] = entered


def _merge_field(entered: dict[str, Any], field: str, value: Any, authoritative: bool) -> str:
    """Set the `mark` or the `comment`. Returns what the instructor should be told, if anything."""
    earlier_values = entered.setdefault(f"earlier_{field}s", [])
    current = entered[field]
    if value == current:
        return ""
    if value in earlier_values and not authoritative:
        return f"kept {_described(field, current)}, and not the earlier {_described(field, value)}"
    entered[field] = value
    entered.pop("answer", None)  # the marker has looked again
    if current in (None, ""):
        return ""
    earlier_values.append(current)
    return f"{_described(field, current)} is replaced by {_described(field, value)}"


def _described(field: str, value: Any) -> str:
    if field == "comment":
        return f"comment {value[:40]!r}"
    return ERASE if value is None else format_points(value)
