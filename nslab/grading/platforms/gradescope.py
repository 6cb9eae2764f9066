"""Gradescope: writing an autograder's zip, and the program that its `run_autograder` calls."""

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
from nslab.files import read_text, write_atomically
from nslab.grading.intake.students import Student
from nslab.grading.intake.submission import read_submission
from nslab.grading.intake.uploads import recency, uploads_in
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.runner import Runner
from nslab.grading.scoring.exercises import score_exercises
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec, Limits
from nslab.lab.judging import Verdict
from nslab.lab.records import PASSED
from nslab.library import software

MAX_SHOWN_ERRORS = 5

_SETUP = """\
#!/usr/bin/env bash
# Gradescope runs this once, to build its image.
set -euo pipefail
cd "$(dirname "$0")"
python=python3
if ! python3 -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))'; then
  apt-get update
  if python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then python=python3; else python=python3.11; fi
  DEBIAN_FRONTEND=noninteractive apt-get install -y "$python" "$python-venv"
fi
"$python" -m venv venv
venv/bin/python -m pip install --no-cache-dir ./nslab-*.whl psutil "torch=={torch}"
"""

_RUN = """\
#!/usr/bin/env bash
# Gradescope puts this beside source/, submission/ and results/, and runs it on each submission.
set -euo pipefail
cd "$(dirname "$0")"
if [ -f spec.json ]; then cd ..; fi
exec source/venv/bin/python -P -m nslab.grading.platforms.gradescope source/spec.json submission results/results.json
"""


def autograders(sources: Iterable[Path], seed: int, limits: Limits) -> dict[str, str | bytes]:
    """For each assignment's source, the zip to upload, by its file name."""
    specs = [AssignmentSpec.of(read_source(path), seed, limits) for path in sources]
    return {f"{spec.name}.zip": _autograder(spec) for spec in specs}


def _autograder(spec: AssignmentSpec) -> bytes:
    """It holds the hidden tests, and no solution or rubric."""
    wheel_name, wheel_content = wheel()
    files = {
        "setup.sh": _SETUP.replace("{torch}", software()["torch"]).encode(),
        "run_autograder": _RUN.encode(),
        "spec.json": replace(spec, questions=[]).to_json().encode(),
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


def results(spec: AssignmentSpec, folder: Path) -> dict[str, Any]:
    """An unreadable submission gets a message and no score, so that it cannot pass for a 0."""
    with uploads_in(folder) as uploads:
        student = Student("student", uploads=sorted(uploads, key=recency))
        submission = read_submission(student, spec)
    if submission.unreadable:
        return _output(f"Not marked. {submission.unreadable}. Hand in the .ipynb file of {spec.name}.")
    with closing(Runner(spec, Isolation(sandbox=False))) as runner:
        outcomes = score_exercises(runner, submission.code, spec.seed)

    tests = []
    flags = list(submission.flags)
    for exercise in spec.exercises:
        outcome = outcomes[exercise.name]
        flags += outcome.flags
        for test, verdict in zip(exercise.tests, outcome.verdicts):
            tests.append(_test_result(exercise.name, test, verdict, outcome))
    if flags:
        tests.append(_note_for_instructor(flags))
    return {"tests": tests, "test_name_format": "text", **_output(f"Marked {submission.file}.")}


def _test_result(exercise: str, test: SourceTest, verdict: Verdict, outcome: Outcome) -> dict[str, Any]:
    passed = verdict.status == PASSED
    lines = [verdict.text or verdict.status]
    lines += [f"{label}: {value}" for label, value in verdict.details.items()]
    if not passed:
        lines += outcome.errors[:MAX_SHOWN_ERRORS]
    return {
        "name": f"{exercise}: {test.title}",
        "score": test.points if passed else 0,
        "max_score": test.points,
        "status": "passed" if passed else "failed",
        "visibility": "after_published" if test.hidden else "visible",
        **_output("\n".join(lines)),
    }


def _note_for_instructor(flags: list[str]) -> dict[str, Any]:
    """It takes the form of a test that is worth nothing, and that students never see."""
    return {
        "name": "For the instructor",
        "score": 0,
        "max_score": 0,
        "status": "failed",
        "visibility": "hidden",
        **_output("\n".join(flags)),
    }


def _output(text: str) -> dict[str, Any]:
    return {"output": text, "output_format": "text"}


def main(spec_file: Path, submission_folder: Path, results_file: Path) -> None:
    spec = AssignmentSpec.from_json(read_text(spec_file))
    write_atomically(results_file, json.dumps(results(spec, submission_folder), indent=1))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
