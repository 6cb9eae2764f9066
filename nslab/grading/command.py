"""`nslab grade`: from a download of submissions to marks, feedback and a filled gradebook."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from nslab.course.folder import Course
from nslab.course.source.reading import Source, read_source
from nslab.errors import InputError, NslabError, require_one_of
from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.intake.students import Student, students_of
from nslab.grading.intake.uploads import uploads_in
from nslab.grading.marks.entered import marks_sheet, merge, read_marks
from nslab.grading.marks.store import Store, opened
from nslab.grading.marks.totals import Grade, counted_questions, grade_of, grades_sheet, marked_work
from nslab.grading.platforms.gradebook import Gradebook
from nslab.grading.reports.pages import Pages
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.scoring.batch import Batch, Entry
from nslab.grading.scoring.pools import cluster_pool, local_pool
from nslab.grading.scoring.spec import Limits, Paper

_SERVER_MB = 500


@dataclass(frozen=True)
class Options:
    out: Path
    course: Path = Path()
    seed: int | None = None
    """By default, one is drawn for the output folder and kept there."""
    limits: Limits = Limits()
    workers: int | None = None
    scheduler: str | None = None
    sandbox: str = "auto"
    fresh: bool = False
    marks: list[Path] = field(default_factory=list)
    gradebook: Path | None = None
    column: str | None = None
    scale: bool = False
    fork: bool = True

    def __post_init__(self) -> None:
        require_one_of("--sandbox", self.sandbox, ("auto", "require", "off"))
        if (self.column or self.scale) and not self.gradebook:
            raise InputError("--column and --scale are about a gradebook; give its file with --gradebook")


def grade(name: str, submissions: Path, options: Options) -> list[Grade]:
    source = read_source(Course.at(options.course).assignment(name))
    gradebook = Gradebook(options.gradebook, source.name, options.column) if options.gradebook else None
    if options.out.resolve() == submissions.resolve():
        raise InputError("--out is the folder of submissions; choose another")
    with uploads_in(submissions, skip=[options.out]) as uploads:
        if not (students := students_of(uploads, source.name)):
            raise InputError(f"{submissions} has no submissions in it")
        with opened(options.out, source.name) as store:
            store.state["seed"] = store.state["seed"] if options.seed is None else options.seed
            paper = Paper.of(source, store.state["seed"], options.limits)
            _merge_sheets(paper, store, students, options.marks, dry=True)  # a bad sheet is refused at once
            store.save()
            entries = _mark(source, paper, store, students, submissions, options)
            _merge_sheets(paper, store, students, options.marks)  # only now, since marking may have gone on
            grades = _write_up(paper, store, entries)
            _report(grades, store)
            if gradebook:
                content, report = gradebook.filled(grades, scale=options.scale)
                store.replace("gradebook.csv", content)
                print(*report, sep="\n  ")
                if paper.questions and not counted_questions(paper, store.state["marks"]):
                    print("  The scores do not include the written answers, which have no marks yet.")
                print(
                    f"If that is as it should be, upload {options.out / 'gradebook.csv'} to {gradebook.platform}."
                )
    return grades


def _mark(
    source: Source, paper: Paper, store: Store, students: list[Student], submissions: Path, options: Options
) -> list[Entry]:
    told: list[str] = []

    def warn(no_sandbox: str) -> None:
        if no_sandbox and options.sandbox == "require":
            raise NslabError(f"--sandbox require, but {no_sandbox}")
        if no_sandbox and not told:
            told.append(no_sandbox)
            print(
                f"No sandbox: {no_sandbox}. Student code runs as you, with your files and network.",
                flush=True,
            )

    secret = (options.course / "solutions", options.course / ".git", submissions, options.out, *options.marks)
    isolation = Isolation(
        options.sandbox != "off", tuple(str(path.resolve()) for path in secret), options.fork
    )
    workers = min(options.workers or _affordable_workers(options.limits), len(students))
    where = (
        f"the cluster at {options.scheduler}"
        if options.scheduler
        else f"{workers} worker{'s' * (workers > 1)}"
    )
    print(
        f"{paper.name}: {len(students)} submission{'s' * (len(students) > 1)}, seed {paper.seed}, on {where}.",
        flush=True,
    )
    cluster = options.scheduler
    with (
        cluster_pool(paper, isolation, cluster) if cluster else local_pool(paper, isolation, workers) as pool
    ):
        batch = Batch(paper, store, pool, options.fresh, warn)
        if not cluster:
            warn(isolation.lack)
        batch.check_solution([CodeCell(exercise.solved) for exercise in source.exercises])
        entries = batch.mark_all(students)
    if batch.reused:
        print(f"{batch.reused} unchanged since an earlier run, and not run again.")
    return entries


def _affordable_workers(limits: Limits) -> int:
    """A core each, as long as all of them could reach the memory limit at once."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores, psutil.virtual_memory().available // ((limits.memory_mb + _SERVER_MB) * 2**20)))


def _merge_sheets(
    paper: Paper, store: Store, students: list[Student], others: list[Path], dry: bool = False
) -> None:
    """The folder's own sheet is always read, so that writing it again loses nothing."""
    own, names = store.out / "marks.csv", [student.name for student in students]
    for path in [*([own] if own.exists() else []), *others]:
        entered = read_marks(path, paper, [*names, *store.state.get("students", [])], store.state["marks"])
        if not dry:
            for line in merge(store.state["marks"], entered, authoritative=path.resolve() == own.resolve()):
                _say(f"{path.name}: {line}")


def _write_up(paper: Paper, store: Store, entries: list[Entry]) -> list[Grade]:
    marks, shown = store.state["marks"], store.state.setdefault("students", {})
    for student, questions in marks.items():  # a new mark is for the work that the last run showed
        for name, entered in questions.items():
            if name in shown.get(student, {}):
                entered.setdefault("answer", shown[student][name])
    counted, present = counted_questions(paper, marks), {entry.student.name for entry in entries}
    if absent := {*store.state.get("class", [])} - present:
        print(
            f"This download lacks {len(absent)} of the last run's students. Their marks and feedback pages are kept."
        )
    pages, grades = Pages(paper, store, (entry.student.name for entry in entries)), []
    for entry in entries:
        outcomes = {} if entry.unreadable else entry.outcomes(store)
        grades.append(grade_of(entry, outcomes, paper, marks, counted))
        pages.add(grades[-1], outcomes)
        if not entry.unreadable:
            shown[entry.student.name] = {
                name: marked_work(entry, name) for name in [*outcomes, *entry.answers]
            }
    store.save()
    store.replace("marks.csv", marks_sheet(paper, entries, marks))
    store.replace("grades.csv", grades_sheet(paper, grades, counted), keep_old=bool(absent))
    store.state["class"] = sorted(present)
    store.save()
    pages.finish(grades, counted)
    return grades


def _report(grades: list[Grade], store: Store) -> None:
    statuses = Counter(grade.status for grade in grades)
    print(", ".join(f"{statuses[status]} {status}" for status in ("graded", "flagged", "unreadable")) + ".")
    troubled = [grade for grade in grades if grade.status != "graded"]
    for grade in sorted(troubled, key=lambda grade: grade.status == "flagged")[:15]:
        _say(f"  {grade.entry.student.name} ({grade.status}): {grade.remarks}")
    if len(troubled) > 15:
        print(f"  and {len(troubled) - 15} more.")
    for backup in store.backups:
        print(f"The earlier version of a sheet is kept as {backup}.")
    print(f"Scores are in {store.out / 'grades.csv'}. Open {store.out / 'class.html'} for the overview.")


def _say(line: str) -> None:
    """Students' words reach the terminal without their control characters."""
    print("".join(letter if letter.isprintable() else "?" for letter in line)[:200])
