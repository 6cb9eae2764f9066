"""`nslab grade`: from a download of submissions to grades, feedback and a filled gradebook."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from nslab.course.folder import Course
from nslab.course.source.reading import Source, read_source
from nslab.errors import InputError, NslabError, require_one_of
from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.intake.students import Student, students_of
from nslab.grading.intake.uploads import uploads_in
from nslab.grading.marks.entered import marks_sheet, merge_marks, read_marks, tie_marks_to_work
from nslab.grading.marks.grades import Grade, counted_questions, grade_of, grades_sheet
from nslab.grading.platforms.gradebook import Gradebook
from nslab.grading.reports import terminal
from nslab.grading.reports.pages import Pages
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.scoring.batch import Batch
from nslab.grading.scoring.pools import Pool, affordable_workers, cluster_pool, local_pool
from nslab.grading.scoring.records import StudentRecord
from nslab.grading.spec import AssignmentSpec, Limits
from nslab.grading.store import Store, open_store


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
        students = students_of(uploads, source.name)
        if not students:
            raise InputError(f"{submissions} has no submissions in it")
        with open_store(options.out, source.name) as store:
            if options.seed is not None:
                store.seed = options.seed
            spec = AssignmentSpec.of(source, store.seed, options.limits)
            _refuse_bad_sheets(spec, store, students, options)
            store.save()
            records = _score_class(source, spec, store, students, submissions, options)
            _merge_sheets(spec, store, students, options)  # read again, since marking may have gone on
            grades = _write_grades(spec, store, records)
            terminal.print_summary(grades, store)
            if gradebook:
                _write_gradebook(gradebook, spec, store, grades, options.scale)
    return grades


def _score_class(
    source: Source,
    spec: AssignmentSpec,
    store: Store,
    students: list[Student],
    submissions: Path,
    options: Options,
) -> list[StudentRecord]:
    isolation = _isolation(submissions, options)
    sandbox_policy = _SandboxPolicy(required=options.sandbox == "require")
    workers = min(options.workers or affordable_workers(options.limits), len(students))
    terminal.print_plan(spec, len(students), workers, options.scheduler)
    with _pool(spec, isolation, workers, options.scheduler) as pool:
        if not options.scheduler:  # a cluster's workers each say so with their results
            sandbox_policy.apply(isolation.no_sandbox_reason)
        batch = Batch(spec, store, pool, fresh=options.fresh, check_sandbox=sandbox_policy.apply)
        batch.check_solution([CodeCell(exercise.solved) for exercise in source.exercises])
        records = batch.score_all(students)
    if batch.reused:
        print(f"{batch.reused} unchanged since an earlier run, and not run again.")
    return records


def _isolation(submissions: Path, options: Options) -> Isolation:
    private = [
        options.course / "solutions",
        options.course / ".git",
        submissions,
        options.out,
        *options.marks,
    ]
    hidden_paths = tuple(str(path.resolve()) for path in private)
    return Isolation(sandbox=options.sandbox != "off", hidden_paths=hidden_paths, fork=options.fork)


def _pool(
    spec: AssignmentSpec, isolation: Isolation, workers: int, scheduler: str | None
) -> AbstractContextManager[Pool]:
    if scheduler:
        return cluster_pool(spec, isolation, scheduler)
    return local_pool(spec, isolation, workers)


@dataclass
class _SandboxPolicy:
    """Without a sandbox, grading stops if one is required, and otherwise warns once."""

    required: bool
    warned: bool = False

    def apply(self, no_sandbox_reason: str) -> None:
        if not no_sandbox_reason:
            return
        if self.required:
            raise NslabError(f"--sandbox require, but {no_sandbox_reason}")
        if not self.warned:
            self.warned = True
            terminal.print_no_sandbox(no_sandbox_reason)


def _sheet_paths(store: Store, options: Options) -> list[Path]:
    """The folder's own sheet is always read, so that writing it again loses nothing."""
    own = store.out / "marks.csv"
    return [own, *options.marks] if own.exists() else options.marks


def _refuse_bad_sheets(spec: AssignmentSpec, store: Store, students: list[Student], options: Options) -> None:
    for path in _sheet_paths(store, options):
        read_marks(path, spec, students, store)


def _merge_sheets(spec: AssignmentSpec, store: Store, students: list[Student], options: Options) -> None:
    for path in _sheet_paths(store, options):
        entered = read_marks(path, spec, students, store)
        is_own_sheet = path.resolve() == (store.out / "marks.csv").resolve()
        for change in merge_marks(store.marks, entered, authoritative=is_own_sheet):
            terminal.print_safely(f"{path.name}: {change}")


def _write_grades(spec: AssignmentSpec, store: Store, records: list[StudentRecord]) -> list[Grade]:
    """Work out each grade, and write the pages and the sheets."""
    tie_marks_to_work(store)
    counted = counted_questions(spec, store.marks)
    names = [record.student.name for record in records]
    absent = set(store.last_class) - set(names)
    if absent:
        terminal.print_absent(len(absent))

    pages = Pages(spec, store, names)
    grades = []
    for record in records:
        outcomes = record.outcomes(store)
        student_grade = grade_of(record, outcomes, spec, store.marks, counted)
        grades.append(student_grade)
        pages.write_feedback(student_grade, outcomes)
        if not record.unreadable:
            parts = [*outcomes, *record.answer_digests]
            store.shown_work[record.student.name] = {part: record.work_digest(part) for part in parts}
    store.save()

    store.write_sheet("marks.csv", marks_sheet(spec, records, store.marks))
    store.write_sheet("grades.csv", grades_sheet(spec, grades, counted), back_up=bool(absent))
    store.last_class = sorted(set(names))
    store.save()
    pages.write_overviews(grades, counted)
    return grades


def _write_gradebook(
    gradebook: Gradebook, spec: AssignmentSpec, store: Store, grades: list[Grade], scale: bool
) -> None:
    content, report = gradebook.filled(grades, scale=scale)
    store.write_sheet("gradebook.csv", content)
    if spec.questions and not counted_questions(spec, store.marks):
        report.append("The scores do not include the written answers, which have no marks yet.")
    print(*report, sep="\n  ")
    print(f"If that is as it should be, upload {store.out / 'gradebook.csv'} to {gradebook.export.platform}.")
