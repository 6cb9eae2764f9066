"""Time `nslab grade` against `nbgrader autograde` on the same submissions of assignment 1, one worker each.

python benchmarks/grading.py [--students 30] [--large 300] [--skip-nbgrader]
"""

import argparse
import csv
import os
import random
import shutil
import sqlite3
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from nslab.course.build.assignment_notebook import answer_id, generate_assignment
from nslab.course.ipynb import to_text
from nslab.course.source.reading import Source, read_source

ROOT = Path(__file__).resolve().parent.parent
NAME, SEED = "a01_composition", "1"

# For each exercise, a slip that earns part of the credit.
SLIPS = {
    "interpret": (' and node.label != "once"', ""),
    "counterexample": ('("word", c)', '("tree", c)'),
    "hold_out": ("dict.fromkeys(trees)", "trees"),
    "audit": ("for atom in atoms(c)", "for atom in atoms(c) if atom != 'walk' or node.label == 'act'"),
    "relative_attention": ("j[n - m :, None]", "j[:m, None]"),
    "may_follow": ("1 + cost(parts) <= room", "1 + len(parts) <= room"),
    "beam_search": ("while any(", "while all("),
}


def submission(source: Source, student: int) -> str:
    """Each exercise is right (70%), has a slip (20%) or is untouched. No two students' code is the same."""
    rng, notebook = random.Random(student), generate_assignment(source)
    cells = {cell["id"]: cell for cell in notebook["cells"]}
    for exercise in source.exercises:
        slip = exercise.solved.replace(*SLIPS[exercise.name])
        answer = rng.choices([exercise.solved, slip, exercise.stub], [7, 2, 1])[0]
        cells[answer_id(exercise.name)]["source"] = f"{answer}\n\n\nSTUDENT = {student}"
    return to_text(notebook)


def hand_in(folder: Path, students: int) -> Path:
    source = read_source(ROOT / "solutions" / "assignments" / f"{NAME}.py")
    for student in range(students):
        path = folder / f"s{student:03}" / NAME / f"{NAME}.ipynb"
        path.parent.mkdir(parents=True)
        path.write_text(submission(source, student), encoding="utf-8")
    return folder


def timed(*arguments: object, folder: Path) -> tuple[float, float]:
    """Seconds on the clock, and the peak of the whole process tree's proportional memory in MB."""
    command, began, peak = [sys.executable, "-m", *map(str, arguments)], time.perf_counter(), 0
    with (
        tempfile.TemporaryFile() as log,
        psutil.Popen(command, cwd=folder, stdout=log, stderr=log) as process,
    ):
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_full_info().pss for member in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.5)
        log.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{log.read().decode()[-3000:]}")
    return time.perf_counter() - began, peak / 2**20


def with_nslab(scratch: Path, students: int) -> tuple[float, float, dict[str, float]]:
    submitted, out = hand_in(scratch / f"in{students}", students), scratch / f"out{students}"
    flags = ["--out", out, "--seed", SEED, "--workers", 1]
    seconds, memory = timed("nslab", "grade", NAME, submitted, *flags, folder=ROOT)
    with (out / "grades.csv").open(encoding="utf-8-sig") as file:
        return seconds, memory, {row["student"]: float(row["score"]) for row in csv.DictReader(file)}


def with_nbgrader(scratch: Path, students: int) -> tuple[float, float, dict[str, float]]:
    """Only `autograde` is timed; its feedback pages would be a further command."""
    course = scratch / "nbgrader"
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # for `alembic`
    timed("nslab", "release", course, "--nbgrader", "--weeks", 1, "--seed", SEED, folder=ROOT)
    timed("nbgrader", "generate_assignment", NAME, folder=course)
    shutil.copytree(scratch / f"in{students}", course / "submitted")
    seconds, memory = timed("nbgrader", "autograde", NAME, folder=course)
    query = """select student_id, sum(auto_score) from grade join submitted_notebook n on grade.notebook_id = n.id
               join submitted_assignment a on n.assignment_id = a.id group by student_id"""
    with sqlite3.connect(course / "gradebook.db") as database:
        return seconds, memory, dict(database.execute(query))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=30)
    parser.add_argument("--large", type=int, default=300, help="a larger class for nslab alone; 0 for none")
    parser.add_argument("--skip-nbgrader", action="store_true")
    options = parser.parse_args()
    print("| Tool | Submissions | Seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        runs = [("nslab", with_nslab, options.students)]
        runs += [] if options.skip_nbgrader else [("nbgrader", with_nbgrader, options.students)]
        runs += [("nslab", with_nslab, options.large)] if options.large > options.students else []
        results = {}
        for tool, grade, students in runs:
            seconds, memory, scores = results[tool, students] = grade(Path(scratch), students)
            print(f"| {tool} | {students} | {seconds:.1f} | {memory:.0f} |", flush=True)
    if not options.skip_nbgrader:
        (ours, _, scores), (theirs, _, others) = (
            results[tool, options.students] for tool in ("nslab", "nbgrader")
        )
        if scores != others:
            raise SystemExit(f"The scores differ: {sorted(scores.items() ^ others.items())}")
        print(f"\nnslab is {theirs / ours:.1f} times as fast. All {len(scores)} scores agree", end="")
        print(
            f", and take {len(set(scores.values()))} values from {min(scores.values()):g} to {max(scores.values()):g}."
        )


if __name__ == "__main__":
    main()
