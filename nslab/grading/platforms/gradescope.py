"""Gradescope: an autograder's zip, and the program that its `run_autograder` calls.

Each submission gets a container of its own, which counts as the sandbox. Gradescope cannot hold a grade and requires
a score, so a result in doubt is marked provisional for the student, and lists its reasons for the instructor.
"""

import io
import json
import stat
import sys
import zipfile
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from nslab.course.publish.wheel import wheel
from nslab.course.source.points import SourceTest
from nslab.course.source.reading import read_source
from nslab.errors import InputError, NslabError
from nslab.files import read_text, write_atomically
from nslab.grading.answers.code_answers import CodeCell, code_digest
from nslab.grading.digests import digest
from nslab.grading.folder.seeds import SEEDS
from nslab.grading.intake.students import Student
from nslab.grading.intake.submission import Submission, read_submission
from nslab.grading.intake.uploads import recency, uploads_in
from nslab.grading.marks.sheets import format_points
from nslab.grading.platforms import gradescope_scripts
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.runner import Runner
from nslab.grading.scoring.exercises import score_exercises
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec, ExerciseSpec, Limits
from nslab.lab.judging import Verdict
from nslab.lab.records import PASSED

MAX_SHOWN_ERRORS = 5
TO_LOOK_AT = "To look at"
_SOLUTIONS_FLAGS = "solutions-flags.json"


def autograders(sources: Iterable[Path], seed: int, limits: Limits) -> dict[str, str | bytes]:
    """For each assignment's source, the zip to upload, by its file name."""
    specs = [AssignmentSpec.of(read_source(path), seed, limits) for path in sources]
    return {f"{spec.name}.zip": _autograder(spec) for spec in specs}


def _autograder(spec: AssignmentSpec) -> bytes:
    """It holds the hidden tests, and no solution or rubric."""
    wheel_name, wheel_content = wheel()
    broke_off = _not_marked("The grader broke off, perhaps for lack of memory. Tell your instructor")
    files = {
        "setup.sh": gradescope_scripts.setup().encode(),
        "run_autograder": gradescope_scripts.RUN.encode(),
        "spec.json": replace(spec, questions=[]).to_json().encode(),
        _SOLUTIONS_FLAGS: json.dumps(_check_solution(spec)).encode(),
        "broke-off.json": json.dumps(broke_off).encode(),
        wheel_name: wheel_content,
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            mode = 0o755 if content.startswith(b"#!") else 0o644
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | mode) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def _check_solution(spec: AssignmentSpec) -> list[str]:
    """It must earn full marks. Returns the flags that it raises, which are no reason to doubt a student."""
    outcomes = _score(spec, [CodeCell(solution) for solution in spec.solutions.values()], spec.seed)
    for exercise in spec.exercises:
        if outcomes[exercise.name].score != exercise.points:
            raise NslabError(
                f"{spec.name}: the solution of {exercise.name} fails its own test with --seed {spec.seed}; "
                "mend the assignment, or raise --timeout or --memory"
            )
    return [flag for outcome in outcomes.values() for flag in outcome.flags]


def _score(spec: AssignmentSpec, cells: list[CodeCell], seed: int) -> dict[str, Outcome]:
    """What a limit or a crash stopped is tried a second time."""
    with closing(Runner(spec, Isolation(sandbox=False))) as runner:
        outcomes = score_exercises(runner, cells, seed)
        if any(outcome.stopped for outcome in outcomes.values()):
            outcomes = score_exercises(runner, cells, seed, outcomes)
    return outcomes


def results(spec: AssignmentSpec, folder: Path, solutions_flags: list[str]) -> dict[str, Any]:
    try:
        with uploads_in(folder) as uploads:
            submission = read_submission(Student("student", uploads=sorted(uploads, key=recency)), spec)
    except InputError as error:
        submission = Submission(unreadable=str(error))
    if submission.unreadable:
        return _not_marked(f"{submission.unreadable}. Hand in the .ipynb file of {spec.name}")
    seed = _seed_for(spec, submission.code)
    outcomes = _score(spec, submission.code, seed)

    tests = []
    doubts = list(submission.flags)
    doubted = []
    for exercise in spec.exercises:
        outcome = outcomes[exercise.name]
        flags = [flag for flag in outcome.flags if flag not in solutions_flags]
        flags += _differs_from_home(exercise, outcome, submission)
        # A doubt about full marks can only be that they were not earned.
        is_withheld = bool(flags) and outcome.score == exercise.points
        for test, verdict in zip(exercise.tests, outcome.verdicts):
            tests.append(_test_result(exercise.name, test, verdict, outcome, is_withheld))
        if is_withheld:
            flags.append(
                f"{exercise.name}: passes, but its {format_points(exercise.points)} points are withheld"
            )
        if flags:
            doubted.append(exercise.name)
        doubts += flags
    if all(outcome.unattempted for outcome in outcomes.values()):
        doubts.append("no exercise is attempted")

    summary = f"Marked {submission.file}."
    if doubts:
        tests.insert(0, _note_for_instructor(doubts))
        summary += (
            f" This score is provisional until your instructor has looked at {', '.join(doubted) or 'it'}."
        )
    return {"tests": tests, "test_name_format": "text", "extra_data": {"seed": seed}, **_output(summary)}


def _seed_for(spec: AssignmentSpec, cells: list[CodeCell]) -> int:
    """Changed code meets other inputs than any feedback has shown. The same code gets the same score again."""
    return int(digest(spec.seed, code_digest(cells)), 16) % SEEDS


def _differs_from_home(exercise: ExerciseSpec, outcome: Outcome, submission: Submission) -> list[str]:
    if outcome.syntax_error and submission.newer_python:
        return [f"{exercise.name}: a syntax error here, but written in Python {submission.newer_python}"]
    if exercise.name in submission.passed_at_home and outcome.verdicts[0].status != PASSED:
        return [f"{exercise.name}: the notebook shows its visible test as passed, but here it is not"]
    return []


def _test_result(
    exercise: str, test: SourceTest, verdict: Verdict, outcome: Outcome, is_withheld: bool
) -> dict[str, Any]:
    counts = verdict.status == PASSED and not is_withheld
    lines = [verdict.text or verdict.status]
    lines += [f"{label}: {value}" for label, value in verdict.details.items()]
    if is_withheld:
        lines.append("Its points are withheld until your instructor has looked at the answer.")
    elif not counts:
        lines += outcome.errors[:MAX_SHOWN_ERRORS]
    return {
        "name": f"{exercise}: {test.title}",
        "score": test.points if counts else 0,
        "max_score": test.points,
        "status": "passed" if counts else "failed",
        "visibility": "after_published" if test.hidden else "visible",
        **_output("\n".join(lines)),
    }


def _not_marked(why: str) -> dict[str, Any]:
    message = f"Not marked. {why}. The 0 is no mark: Gradescope needs a number."
    return {"score": 0, "tests": [_note_for_instructor([message])], **_output(message)}


def _note_for_instructor(doubts: list[str]) -> dict[str, Any]:
    """It takes the form of a test that is worth nothing, and that students never see."""
    return {
        "name": TO_LOOK_AT,
        "score": 0,
        "max_score": 0,
        "status": "failed",
        "visibility": "hidden",
        **_output("\n".join(doubts)),
    }


def _output(text: str) -> dict[str, Any]:
    return {"output": text, "output_format": "text"}


def main(source_folder: Path, submission_folder: Path, results_file: Path) -> None:
    spec = AssignmentSpec.from_json(read_text(source_folder / "spec.json"))
    solutions_flags = json.loads(read_text(source_folder / _SOLUTIONS_FLAGS))
    write_atomically(results_file, json.dumps(results(spec, submission_folder, solutions_flags), indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
