"""Marks that a person enters: for written answers, and to overrule an exercise's automatic score."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from nslab.errors import InputError
from nslab.grading.marks.sheets import MAX_SHEET_BYTES, from_text, number, shown, to_csv
from nslab.grading.scoring.batch import Entry
from nslab.grading.scoring.spec import Paper
from nslab.tables import read_table, squeezed

Marks = dict[str, dict[str, dict[str, Any]]]
"""By student and question: `mark` (or None), `comment`, their earlier values, and the `answer`'s digest."""

HEADER = ("student", "question", "max_points", "mark", "comment")
_REQUIRED = ("student", "question", "mark")
ERASE = "none"


def read_marks(path: Path, paper: Paper, students: Collection[str], known: Marks) -> Marks:
    """What a sheet says. One bad row refuses the whole sheet, so that nothing is half merged."""
    sheet = read_table(
        path,
        lambda sheet: None not in map(sheet.column, _REQUIRED),
        ", ".join(_REQUIRED),
        max_bytes=MAX_SHEET_BYTES,
    )
    columns = [sheet.column(name) for name in (*_REQUIRED, "comment")]
    most = _most_points(paper)
    marks: Marks = {}
    for line, row in zip(sheet.lines, sheet.rows):
        name, asked, written, comment = ("" if c is None else from_text(row[c]).strip() for c in columns)
        if not written and not comment:
            continue
        place = f"{path}, line {line}"
        student, question = _who(name, {*students, *known}, place), _who(asked, most, place, "question")
        mark = number(written)
        unchanged = mark is not None and mark == known.get(student, {}).get(question, {}).get("mark")
        if (
            squeezed(written) not in ("", ERASE)
            and not unchanged
            and (mark is None or not 0 <= mark <= most[question])
        ):
            raise InputError(
                f"{place}: the mark {written!r} is not a number from 0 to {shown(most[question])}"
            )
        if any(cell.strip() for cell in row[len(sheet.header) :]):
            raise InputError(
                f"{place}: more cells than the header has; put quotes round a mark or comment with a comma"
            )
        entered = ({"mark": mark} if written else {}) | ({"comment": comment} if comment else {})
        if marks.setdefault(student, {}).setdefault(question, entered) != entered:
            raise InputError(
                f"{place}: an earlier row gives {student} another mark for {question}; delete one"
            )
    return marks


def merge(known: Marks, entered: Marks, *, authoritative: bool) -> list[str]:
    """Take in a sheet, and return a sentence on each mark that it replaced or that was passed over.

    An empty cell erases nothing. A value that was replaced before comes from an old copy of the sheet, so only
    an `authoritative` sheet can bring it back.
    """
    report = []
    for student, questions in entered.items():
        for question, new in questions.items():
            old = known.setdefault(student, {}).setdefault(question, {"mark": None, "comment": ""})
            for field, value in new.items():
                replaced = old.setdefault(f"earlier_{field}s", [])
                if value == old[field]:
                    continue
                before, after = (_described(field, version) for version in (old[field], value))
                if value in replaced and not authoritative:
                    report.append(f"{student}, {question}: kept {before}, and not the earlier {after}")
                    continue
                if old[field] not in (None, ""):
                    replaced.append(old[field])
                    report.append(f"{student}, {question}: {before} is replaced by {after}")
                old[field] = value
                old.pop("answer", None)  # the marker has looked again
    return report


def _described(field: str, value: Any) -> str:
    return f"comment {value[:40]!r}" if field == "comment" else ERASE if value is None else shown(value)


def marks_sheet(paper: Paper, entries: list[Entry], marks: Marks) -> bytes:
    """A row for each student and question, in the order of the page of written answers."""

    def rows() -> Iterator[list[str]]:
        yield list(HEADER)
        everyone = [entry.student.name for entry in entries if not entry.unreadable]
        for question, most in _most_points(paper).items():
            is_written = any(question == other.name for other in paper.questions)
            marked = [student for student in marks if question in marks[student]]
            for student in dict.fromkeys(everyone + marked if is_written else marked):
                entered = marks.get(student, {}).get(question, {})
                mark = "" if entered.get("mark") is None else shown(entered["mark"])
                yield [student, question, shown(most), mark, entered.get("comment", "")]

    return to_csv(rows())


def _most_points(paper: Paper) -> dict[str, float]:
    return {question.name: question.points for question in paper.questions} | {
        t.name: t.points for t in paper.tasks
    }


def _who(written: str, names: Collection[str], place: str, what: str = "student") -> str:
    """Spreadsheets trim spaces and turn 007 into 7. Such a name is accepted if only one could have become it."""
    if written in names:
        return written
    alike = [name for name in names if squeezed(name).lstrip("0") == squeezed(written).lstrip("0")]
    if len(alike) != 1:
        raise InputError(
            f"{place}: there is no {what} {written!r}; write it as in marks.csv, and save as CSV UTF-8"
        )
    return alike[0]
