"""From a student's uploads to the one notebook that is graded, or the reason why there is none."""

import re
import sys
from dataclasses import dataclass, field

from nslab.course.build.assignment_notebook import answer_id
from nslab.course.publish.colab import LIBRARY_TITLE
from nslab.errors import InputError
from nslab.grading.answers.cells import SubmittedCell
from nslab.grading.answers.code_answers import CodeCell, SubmittedCode
from nslab.grading.intake.notebook import read_uploaded_notebook
from nslab.grading.intake.students import Student
from nslab.grading.intake.uploads import Upload, recency, uploads_inside
from nslab.grading.spec import AssignmentSpec

MAX_CELLS = 2000
MAX_STATEMENTS = 5000
MAX_CODE_CHARACTERS = 1_000_000
MAX_NOTEBOOKS = 20
MAX_REPORTED_FILES = 3

_DOCUMENT = re.compile(r"\.(pdf|docx?|odt|rtf|txt|md|html|png|jpe?g)$", re.I)
_PYTHON_VERSION = re.compile(r"(?P<major>\d{1,3})\.(?P<minor>\d{1,3})")


@dataclass
class Submission:
    file: str = ""
    cells: list[SubmittedCell] = field(default_factory=list)
    code: list[CodeCell] = field(default_factory=list)
    newer_python: str = ""
    """The version that the student used, if it is newer than the grader's."""
    attempted: bool = False
    documents: list[str] = field(default_factory=list)
    """Other uploads that could hold written answers."""
    unreadable: str = ""
    """Why there is no notebook to grade, if there is none."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Rejected:
    """An upload that is not a notebook of this assignment."""

    file: str
    reason: str


def read_submission(student: Student, spec: AssignmentSpec) -> Submission:
    """The latest upload that is this assignment with work in it."""
    notebooks, rejected = _read_uploads(student, spec)
    notes = ["late"] if student.late else []
    if not notebooks:
        return Submission(unreadable=_why_unreadable(rejected), notes=notes)
    attempted = [notebook for notebook in notebooks if notebook.attempted]
    candidates = attempted or notebooks
    chosen = candidates[0]
    chosen.notes += notes
    _remark_on_other_notebooks(chosen, candidates, len(notebooks))
    _remark_on_rejected(chosen, rejected)
    return chosen


def _read_uploads(student: Student, spec: AssignmentSpec) -> tuple[list[Submission], list[_Rejected]]:
    """The latest first. A zip is opened, but not a zip inside it."""
    notebooks: list[Submission] = []
    rejected: list[_Rejected] = []
    pending = [(upload, False) for upload in student.uploads]
    notebooks_read = 0
    while pending and notebooks_read < MAX_NOTEBOOKS:
        upload, is_from_zip = pending.pop()
        name = upload.name.lower()
        if name.endswith(".ipynb"):
            notebooks_read += 1
        try:
            if name.endswith(".zip") and not is_from_zip:
                contents = sorted(uploads_inside(upload), key=recency)
                pending += [(inner, True) for inner in contents]
            else:
                notebooks.append(_submission_in(upload, spec))
        except InputError as error:
            rejected.append(_Rejected(upload.name, str(error)))
    return notebooks, rejected


def _why_unreadable(rejected: list[_Rejected]) -> str:
    notebooks_first = sorted(rejected, key=lambda upload: ".ipynb" not in upload.file.lower())
    reasons = [upload.reason for upload in notebooks_first[:MAX_REPORTED_FILES]]
    return "; ".join(reasons) or "no notebook"


def _remark_on_other_notebooks(chosen: Submission, candidates: list[Submission], count: int) -> None:
    if count == 1:
        return
    remark = f"{count} uploads; marked {chosen.file}, the latest with work in it"
    if any(other.code != chosen.code for other in candidates):
        chosen.flags.append(remark)
    else:
        chosen.notes.append(remark)


def _remark_on_rejected(chosen: Submission, rejected: list[_Rejected]) -> None:
    chosen.documents = [upload.file for upload in rejected if _DOCUMENT.search(upload.file)]
    bad_notebooks = [upload for upload in rejected if upload.file.lower().endswith(".ipynb")]
    for upload in bad_notebooks[:MAX_REPORTED_FILES]:
        chosen.flags.append(f"also uploaded {upload.reason}")


def _submission_in(upload: Upload, spec: AssignmentSpec) -> Submission:
    """Raises `InputError` for a file that is no notebook, is too large, or is of another assignment."""
    notebook = read_uploaded_notebook(upload)
    cells = [cell for cell in notebook.cells if not cell.source.startswith(LIBRARY_TITLE)]
    code_cells = _code_cells(cells, spec)
    characters = sum(len(cell.source) for cell in code_cells)
    if len(cells) > MAX_CELLS or characters > MAX_CODE_CHARACTERS:
        raise InputError(
            f"{upload.name}: over the limit of {MAX_CELLS:,} cells or {MAX_CODE_CHARACTERS:,} characters of code"
        )
    code = SubmittedCode(spec, code_cells)
    if code.statement_count > MAX_STATEMENTS:
        raise InputError(f"{upload.name}: over the limit of {MAX_STATEMENTS:,} statements")

    present = [exercise for exercise in spec.exercises if code.has(exercise)]
    _refuse_other_assignment(upload, notebook.assignment, len(present), spec)
    answers = (code.answer(exercise) for exercise in spec.exercises)
    submission = Submission(
        upload.name,
        cells,
        code_cells,
        newer_python=_if_newer_than_ours(notebook.python_version),
        attempted=any(answer.candidate_programs or answer.syntax_error for answer in answers),
    )
    if not present:
        submission.flags.append("none of the exercises is in the notebook")
    return submission


def _code_cells(cells: list[SubmittedCell], spec: AssignmentSpec) -> list[CodeCell]:
    """An exercise's cell counts whatever its type, since one stray key turns it into markdown."""
    answer_ids = [answer_id(exercise.name) for exercise in spec.exercises]
    code_cells = []
    for cell in cells:
        if cell.is_code or any(cell.has_id(wanted) for wanted in answer_ids):
            code_cells.append(CodeCell(cell.source, cell.grade_id, cell.cell_id))
    return code_cells


def _refuse_other_assignment(
    upload: Upload, named: str, exercises_present: int, spec: AssignmentSpec
) -> None:
    """A notebook that names another assignment needs most of this one's exercises; one that names none, any."""
    if named == spec.name:
        return
    if named and exercises_present <= len(spec.exercises) // 2:
        raise InputError(f"{upload.name}: this is {named[:60]}, not {spec.name}")
    if not exercises_present:
        raise InputError(f"{upload.name}: has none of the exercises of {spec.name}")


def _if_newer_than_ours(python_version: str) -> str:
    """Like "3.14", or "" for a version that is not newer than the grader's."""
    version = _PYTHON_VERSION.match(python_version)
    if version and (int(version["major"]), int(version["minor"])) > sys.version_info[:2]:
        return version[0]
    return ""
