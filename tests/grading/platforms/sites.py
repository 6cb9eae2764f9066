"""Small models of Canvas and Moodle: what each exports, and what its importer does with a sheet.

They follow Canvas's `lib/gradebook_exporter.rb` and `lib/gradebook_importer.rb`, and Moodle's
`mod/assign/gradingtable.php` and `mod/assign/feedback/offline`.
"""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta


def saved(rows, delimiter=",", encoding="utf-8", before="", ending="\r\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return (before + file.getvalue()).encode(encoding)


def rows_in(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


@dataclass
class Canvas:
    students: dict
    """From the id to the sortable name."""
    assignments: dict
    """From the id to the title and the points."""
    grades: dict = field(default_factory=dict)
    """By the student's id and the assignment's: a number, or "EX"."""
    unassigned: set = field(default_factory=set)

    def export(self):
        titles = [f"{title} ({id})" for id, (title, _) in self.assignments.items()]
        points = [f"{points:.2f}" for _, points in self.assignments.values()]
        rows = [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", *titles, "Final Score"],
            ["", "", "", "", "", *["Manual Posting" for _ in titles], ""],
            ["    Points Possible", "", "", "", "", *points, "(read only)"],
        ]
        for id, name in self.students.items():
            cells = [self._cell(id, assignment) for assignment in self.assignments]
            rows.append([name, str(id), f"00{id}42", f"user{id}", "A", *cells, "75.00"])
        return rows

    def _cell(self, student, assignment):
        if (student, assignment) in self.unassigned:
            return "N/A"
        grade = self.grades.get((student, assignment), "")
        return grade if isinstance(grade, str) else f"{grade:.2f}"

    def upload(self, content):
        header, *rows = rows_in(content)
        assert len(header) > 3 and "Student" in header[0] and "ID" in header[1], "Invalid header row"
        for column in range(header.index("Section") + 1, len(header)):
            if header[column] == "Final Score":
                continue
            assignment = int(re.fullmatch(r".* \((\d+)\)", header[column])[1])
            title, _ = self.assignments[assignment]
            for row in rows:
                if "Points Possible" in row[0]:
                    self.assignments[assignment] = (title, float(row[column]))
                elif row[1]:
                    self._set((int(row[1]), assignment), row[column].strip())

    def _set(self, key, cell):
        assert key[0] in self.students
        if key in self.unassigned:
            return
        if cell:
            self.grades[key] = cell if cell == "EX" else float(cell)
        else:
            self.grades.pop(key, None)


@dataclass
class Participant:
    name: str
    group: str = ""
    status: str = "Submitted for grading"
    grade: float | None = None
    comment: str = ""
    modified: datetime | None = None
    locked: bool = False


ENGLISH = {
    "Identifier": "Identifier",
    "Grade": "Grade",
    "Modified": "Last modified (grade)",
    "Comments": "Feedback comments",
    "Participant": "Participant ",
    "others": ["Full name", "Email address", "Status", "Group", "Maximum grade", "Grade can be changed", "Last modified (submission)"],
    "decimal": ".",
}  # fmt: skip
FINNISH = {
    "Identifier": "Tunniste",
    "Grade": "Arvosana",
    "Modified": "Viimeksi muokattu (arvosana)",
    "Comments": "Palautekommentit",
    "Participant": "Osallistuja",
    "others": ["Koko nimi", "Sähköpostiosoite", "Tila", "Ryhmä", "Maksimiarvosana", "Arvosanaa voi muuttaa", "Viimeksi muokattu (palautus)"],
    "decimal": ",",
}  # fmt: skip
_TIME = "%A, %d %B %Y, %I:%M %p"


@dataclass
class Moodle:
    participants: dict
    maximum: float = 9
    language: dict = field(default_factory=ENGLISH.copy)
    blind: bool = False
    now: datetime = datetime(2026, 10, 5, 9)

    def export(self):
        words = self.language
        name, address, status, group, maximum, changeable, submitted = words["others"]
        rows = [[words["Identifier"], name, address, status, group, words["Grade"], maximum, changeable, submitted, words["Modified"], words["Comments"]]]  # fmt: skip
        for id, person in self.participants.items():
            who = [
                f"{words['Participant']}{id}",
                person.name,
                f"user{id}@example.org",
                person.status,
                person.group,
            ]
            grades = [
                self._number(person.grade),
                self._number(self.maximum),
                "No" if person.locked else "Yes",
            ]
            modified = person.modified.strftime(_TIME) if person.modified else "-"
            rows.append([*who, *grades, "Sunday, 4 October 2026, 11:58 PM", modified, person.comment])
        dropped = {1, 2} if self.blind else set()
        if not any(person.group for person in self.participants.values()):
            dropped.add(4)
        return [[cell for column, cell in enumerate(row) if column not in dropped] for row in rows]

    def _number(self, number):
        return "" if number is None else f"{number:.2f}".replace(".", self.language["decimal"])

    def upload(self, content):
        self.now += timedelta(hours=1)
        words = self.language
        header, *rows = rows_in(content)
        assert {words["Identifier"], words["Grade"], words["Modified"]} <= set(header), "Invalid grade import"
        for row in (dict(zip(header, cells)) for cells in rows):
            person = self.participants[int(row[words["Identifier"]].removeprefix(words["Participant"]))]
            typed_time = row[words["Modified"]]
            time = datetime.min if typed_time == "-" else datetime.strptime(typed_time, _TIME)
            if person.modified and person.modified > time + timedelta(minutes=1):
                continue
            person.comment = row.get(words["Comments"], person.comment)
            typed = row[words["Grade"]].replace(words["decimal"], ".")
            if (
                typed
                and float(typed) != person.grade
                and not person.locked
                and 0 <= float(typed) <= self.maximum
            ):
                person.grade = float(typed)
                person.modified = self.now

    def grades(self):
        return {id: person.grade for id, person in self.participants.items() if person.grade is not None}
