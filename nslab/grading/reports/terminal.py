"""What `nslab grade` tells the instructor while it runs, and at the end."""

from collections import Counter

from nslab.grading.marks.grades import FLAGGED, GRADED, UNREADABLE, Grade
from nslab.grading.spec import AssignmentSpec
from nslab.grading.store import Store

MAX_LISTED_STUDENTS = 15
MAX_LINE_LENGTH = 200


def print_plan(spec: AssignmentSpec, submissions: int, workers: int, scheduler: str | None) -> None:
    where = f"the cluster at {scheduler}" if scheduler else _counted(workers, "worker")
    print(f"{spec.name}: {_counted(submissions, 'submission')}, seed {spec.seed}, on {where}.", flush=True)


def print_no_sandbox(reason: str) -> None:
    print(f"No sandbox: {reason}. Student code runs as you, with your files and network.", flush=True)


def print_absent(count: int) -> None:
    print(f"This download lacks {count} of the last run's students. Their marks and feedback pages are kept.")


def print_summary(grades: list[Grade], store: Store) -> None:
    counts = Counter(grade.status for grade in grades)
    tallies = [f"{counts[status]} {status}" for status in (GRADED, FLAGGED, UNREADABLE)]
    print(", ".join(tallies) + ".")

    troubled = [grade for grade in grades if grade.status == UNREADABLE]
    troubled += [grade for grade in grades if grade.status == FLAGGED]
    for grade in troubled[:MAX_LISTED_STUDENTS]:
        print_safely(f"  {grade.name} ({grade.status}): {grade.remarks}")
    if len(troubled) > MAX_LISTED_STUDENTS:
        print(f"  and {len(troubled) - MAX_LISTED_STUDENTS} more.")

    for backup in store.backups:
        print(f"The earlier version of a sheet is kept as {backup}.")
    print(f"Scores are in {store.out / 'grades.csv'}. Open {store.out / 'class.html'} for the overview.")


def print_safely(line: str) -> None:
    """Students' words reach the terminal without their control characters."""
    printable = "".join(letter if letter.isprintable() else "?" for letter in line)
    print(printable[:MAX_LINE_LENGTH])


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
