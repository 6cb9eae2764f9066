"""Filling in the gradebook that an instructor exported from Canvas or Moodle."""

import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from nslab.errors import InputError
from nslab.grading.intake.students import Student
from nslab.grading.marks.sheets import MAX_SHEET_BYTES, from_text, number, shown, to_csv
from nslab.grading.marks.totals import Grade
from nslab.tables import Table, read_table, squeezed

_CANVAS_ASSIGNMENT = re.compile(r".+\(\d+\)")
_PARTICIPANT = re.compile(r"\D{2,}?\s?(\d+)")  # "Participant 12", in the site's language
_MOODLE_GRADE = ("Grade", "Bewertung", "Note", "Calificación", "Valutazione", "Cijfer", "Nota")
_IDENTITY = {
    "Canvas": ("Student", "ID", "SIS User ID", "SIS Login ID"),
    "Moodle": ("Full name", "Email address"),
}


def _is_canvas(sheet: Table) -> bool:
    return None not in (sheet.column("Student"), sheet.column("ID"))


def _is_an_export(sheet: Table) -> bool:
    identifiers = [row[sheet.column("Identifier") or 0].strip() for row in sheet.rows[:3]]
    titles = sum(bool(title.strip()) for title in sheet.header)
    return _is_canvas(sheet) or (titles > 2 and any(map(_PARTICIPANT.fullmatch, identifiers)))


class Gradebook:
    """Reading it finds the column to fill, so that a wrong file is refused before any marking."""

    def __init__(self, path: Path, assignment: str, column: str | None) -> None:
        wanted = (
            "Canvas's `Student` and `ID`, or Moodle's `Identifier`; export it again, from the grading page"
        )
        self.path = path
        self.sheet = read_table(path, _is_an_export, wanted, max_bytes=MAX_SHEET_BYTES)
        self.platform = "Canvas" if _is_canvas(self.sheet) else "Moodle"
        self.ids = [self._id(row) for row in self.sheet.rows]
        self.column = self._named(column) if column else self._guess(assignment)

    def filled(self, grades: list[Grade], *, scale: bool) -> tuple[bytes, list[str]]:
        """The sheet with the scores in it, and what the instructor should know before uploading it."""
        rows, possible, report = copy.deepcopy(self.sheet.rows), self._possible(), []
        if scale and not possible:
            raise InputError(f"{self.path} does not say how many points are possible; leave out --scale")
        claims, count = defaultdict(list), 0
        for grade in grades:
            found = self._rows_of(grade.entry.student)
            if len(found) == 1:
                claims[found[0]].append(grade)
            else:
                report.append(
                    f"{grade.entry.student.name}: matches {len(found) or 'no'} rows of the gradebook"
                )
        comma = self.sheet.delimiter == ";" and any(
            re.fullmatch(r"\d+,\d+", cell) for row in rows for cell in row
        )
        for index, row in enumerate(rows):
            if reason := self._reason_to_leave(index, claims[index]):
                report.append(f"{self._name(row)}: left as it was ({reason})")
            elif claims[index]:
                grade, count = claims[index][0], count + 1
                score = (grade.score or 0) * ((possible or 0) / grade.max_score if scale else 1)
                before, row[self.column] = (
                    row[self.column],
                    shown(round(score, 2)).replace(".", "," if comma else "."),
                )
                if before.strip() not in ("", "-") and number(before) != round(score, 2):
                    report.append(f"{self._name(row)}: {before} is replaced by {row[self.column]}")
        if possible and grades and not scale and possible != grades[0].max_score:
            report.append(
                f"The scores are out of {shown(grades[0].max_score)}, but the gradebook's column is out of "
                f"{shown(possible)}. --scale would convert them."
            )
        summary = (
            f"Filled in {count} of {sum(map(bool, self.ids))} rows, under {self.sheet.header[self.column]!r}."
        )
        delimiter = ";" if self.sheet.delimiter == ";" else ","  # neither platform takes tabs
        return to_csv([self.sheet.header, *rows], delimiter), [summary, *report]

    def _reason_to_leave(self, index: int, claims: list[Grade]) -> str:
        if not claims:
            return "no submission" if self.ids[index] else ""
        if len(claims) > 1:
            return f"it matches {' and '.join(grade.entry.student.name for grade in claims)}"
        if squeezed(self.sheet.rows[index][self.column]) in ("ex", "excused"):
            return "excused"
        unlocked = self.sheet.column("Grade can be changed")
        if unlocked is not None and squeezed(self.sheet.rows[index][unlocked]) == "no":
            return "locked in Moodle"
        if claims[0].outdated:
            return "changed since it was marked"
        return (
            "" if claims[0].complete else "unreadable" if claims[0].entry.unreadable else "not fully marked"
        )

    def _id(self, row: list[str]) -> str:
        """Empty for a row that is not a student's, such as Canvas's points possible."""
        if self.platform == "Canvas":
            return re.sub(r"[.,]0+$", "", row[self.sheet.column("ID") or 0].strip())
        match = _PARTICIPANT.fullmatch(row[self.sheet.column("Identifier") or 0].strip())
        return match[1] if match else ""

    def _name(self, row: list[str]) -> str:
        return row[self._identity()[0]].strip() or self._id(row)

    def _identity(self) -> list[int]:
        """The columns that say who a student is, their name first."""
        named = [self.sheet.column(title) for title in _IDENTITY[self.platform]]
        return [column for column in named if column is not None] or [1, 2]

    def _rows_of(self, student: Student) -> list[int]:
        """By id for a platform's download, since names recur; otherwise by name, id, login or address."""
        if student.platform:
            same = student.platform == self.platform
            return [
                i
                for i, id_ in enumerate(self.ids)
                if same and id_ and id_.lstrip("0") == student.id.lstrip("0")
            ]
        return [i for i, id_ in enumerate(self.ids) if id_ and _words(student.name) in set(self._aliases(i))]

    def _aliases(self, index: int) -> Iterator[tuple[str, ...]]:
        row = self.sheet.rows[index]
        for text in [self.ids[index], *(from_text(row[column]) for column in self._identity())]:
            yield from filter(None, [_words(text), _words(text.partition("@")[0])])

    def _named(self, column: str) -> int:
        titles = [squeezed(title) for title in self.sheet.header]
        exact = [
            i
            for i, title in enumerate(titles)
            if squeezed(column) in (title, re.sub(r" ?\(\d+\)$", "", title))
        ]
        exact = exact or [
            i for i, title in enumerate(titles) if re.match(rf"{re.escape(squeezed(column))}\b", title)
        ]
        if len(exact) != 1:
            raise InputError(
                f"{self.path}: --column must name exactly one of: {', '.join(self.sheet.header)}"
            )
        return exact[0]

    def _guess(self, assignment: str) -> int:
        header = self.sheet.header
        if self.platform == "Moodle":
            named, most = self.sheet.column(*_MOODLE_GRADE), self._maximum_column()
            found = [named] if named is not None else [most - 1] if most else []
        else:
            found = [i for i, title in enumerate(header) if _CANVAS_ASSIGNMENT.fullmatch(title.strip())]
            prefix = assignment.partition("_")[0]
            titles = [
                re.escape(prefix),
                *(rf"(assignment|homework|hw) ?0*{int(n)}" for n in re.findall(r"\d+", prefix)),
            ]
            named_ones = [i for i in found if re.search(rf"\b({'|'.join(titles)})(\b|_)", header[i], re.I)]
            found = named_ones or found
        if len(found) != 1:
            choices = ", ".join(header[i] for i in found or range(len(header)))
            raise InputError(
                f"{self.path}: say which column is {assignment}'s, with --column; it has {choices}"
            )
        return found[0]

    def _maximum_column(self) -> int | None:
        """In any language, Moodle's maximum grade is the last column with one same number in every row."""
        rows = [row for row, id_ in zip(self.sheet.rows, self.ids) if id_]
        columns = range(len(self.sheet.header) - 1, 2, -1)
        return next(
            (i for i in columns if len({number(row[i]) for row in rows}) == 1 and number(rows[0][i])), None
        )

    def _possible(self) -> float | None:
        if self.platform == "Moodle":
            most = self.sheet.column("Maximum grade")
            most = self._maximum_column() if most is None else most
            return (
                None
                if most is None
                else next(filter(None, (number(row[most]) for row in self.sheet.rows)), None)
            )
        rows = [row for row, id_ in zip(self.sheet.rows, self.ids) if not id_]
        return next(filter(None, (number(row[self.column]) for row in rows)), None)


def _words(name: str) -> tuple[str, ...]:
    """`Lovelace, Ada` and `ada_lovelace` are the same name."""
    return tuple(sorted(re.findall(r"[^\W_]+", squeezed(name))))
