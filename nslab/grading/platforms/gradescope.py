"""Gradescope: writing an autograder's zip, and the program that its `run_autograder` calls."""

import io
import json
import sys
import zipfile
from dataclasses import replace
from importlib import metadata
from pathlib import Path
from typing import Any

from nslab.course.publish.wheel import wheel
from nslab.files import read_text, write_atomically
from nslab.grading.intake.students import Student, recency
from nslab.grading.intake.submission import read_submission
from nslab.grading.intake.uploads import uploads_in
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.runner import Runner
from nslab.grading.scoring.exercises import Outcome, mark
from nslab.grading.scoring.spec import Paper
from nslab.lab.judging import Verdict
from nslab.lab.records import PASSED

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
if [ -f paper.json ]; then cd ..; fi
exec source/venv/bin/python -P -m nslab.grading.platforms.gradescope source/paper.json submission results/results.json
"""


def autograder(paper: Paper) -> bytes:
    """The zip to upload. It holds the hidden tests, and no solution or rubric."""
    name, content = wheel()
    files = {
        "setup.sh": _SETUP.replace("{torch}", metadata.version("torch").partition("+")[0]).encode(),
        "run_autograder": _RUN.encode(),
        "paper.json": replace(paper, questions=[]).to_json().encode(),
        name: content,
    }
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, data in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def results(paper: Paper, folder: Path) -> dict[str, Any]:
    """An unreadable submission gets a message and no score, so that it cannot pass for a 0."""
    with uploads_in(folder) as uploads:
        submission = read_submission(Student("student", uploads=sorted(uploads, key=recency)), paper)
    if submission.unreadable:
        return _plain(f"Not marked. {submission.unreadable}. Hand in the .ipynb file of {paper.name}.")
    runner = Runner(paper, Isolation())
    try:
        outcomes = mark(runner, submission.code)
    finally:
        runner.close()
    tests = [
        {
            "name": f"{task.name}: {test.title}",
            "score": test.points if verdict.status == PASSED else 0,
            "max_score": test.points,
            "status": "passed" if verdict.status == PASSED else "failed",
            "visibility": "after_published" if test.hidden else "visible",
            **_plain(_explained(verdict, outcomes[task.name])),
        }
        for task in paper.tasks
        for test, verdict in zip(task.tests, outcomes[task.name].verdicts)
    ]
    if flags := submission.flags + [flag for outcome in outcomes.values() for flag in outcome.flags]:
        note = {
            "name": "For the instructor",
            "score": 0,
            "max_score": 0,
            "status": "failed",
            "visibility": "hidden",
        }
        tests.append(note | _plain("\n".join(flags)))
    return {"tests": tests, "test_name_format": "text", **_plain(f"Marked {submission.file}.")}


def _plain(text: str) -> dict[str, Any]:
    return {"output": text, "output_format": "text"}


def _explained(verdict: Verdict, outcome: Outcome) -> str:
    details = [f"{label}: {value}" for label, value in verdict.details.items()]
    return "\n".join(
        [verdict.text or verdict.status, *details, *(outcome.errors[:5] * (verdict.status != PASSED))]
    )


if __name__ == "__main__":
    paper_file, submitted, destination = map(Path, sys.argv[1:])
    write_atomically(
        destination, json.dumps(results(Paper.from_json(read_text(paper_file)), submitted), indent=1)
    )
