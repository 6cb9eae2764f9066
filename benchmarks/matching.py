"""Time matching a class to a Canvas export by name, alone and in groups of three, and filling the export in.

python benchmarks/matching.py
"""

import random
import tempfile
import time
from pathlib import Path

from nslab.grading.intake.students import Student
from nslab.grading.marks.grades import Grade
from nslab.grading.marks.sheets import to_csv
from nslab.grading.platforms.destination import Destination, Request
from nslab.grading.scoring.records import StudentRecord

SIZES = (300, 3000, 12000)
GROUP_SIZE = 3
ALPHABETS = ("abdeéfgiklmnoöprstuz", "абвгдеиклмнопрст", "कखगतदनपमरलशसािीु", "山田李王張林陳中村川")


def people(count: int) -> list[tuple[str, str]]:
    """First and last names, with no namesakes."""
    rng = random.Random(0)
    found = []
    for _ in range(count):
        alphabet = rng.choice(ALPHABETS)
        found.append(("".join(rng.choices(alphabet, k=6)), "".join(rng.choices(alphabet, k=8))))
    return found


def seconds_for(count: int, in_groups: bool, folder: Path) -> float:
    names = people(count)
    export = [["Student", "ID", "SIS Login ID", "Section", "a01 (77)"]]
    roster = [["name", "group"]]
    for number, (first, last) in enumerate(names):
        export.append([f"{last}, {first}", str(number + 1), f"user{number}", "A", ""])
        roster.append([f"{first} {last}", f"Team {number // GROUP_SIZE}"])
    (folder / "export.csv").write_bytes(to_csv(export))
    (folder / "roster.csv").write_bytes(to_csv(roster))
    handed_in = names[::GROUP_SIZE] if in_groups else names
    students = [Student(f"{first}_{last}") for first, last in handed_in]
    grades = [Grade(StudentRecord(student, "hw.ipynb"), 9, {"only": 7}) for student in students]

    started = time.process_time()
    request = Request(folder / "export.csv", roster=folder / "roster.csv" if in_groups else None)
    destination = Destination(request, "a01_composition", {})
    for question in (destination.doubts, destination.notes, destination.members):
        question(students)
    filled = destination.fill(grades)
    elapsed = time.process_time() - started
    assert filled and filled.report[0].startswith(f"Filled in {count} of {count} rows")
    return elapsed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for size in SIZES:
            alone = seconds_for(size, False, Path(scratch))
            grouped = seconds_for(size, True, Path(scratch))
            print(f"{size:6} students: {alone:.2f} s alone, {grouped:.2f} s in groups")
