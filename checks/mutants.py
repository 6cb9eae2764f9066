"""An exercise's tests reject its solution after any one slip, unless the slip changes nothing that is asked for.

    python checks/mutants.py [NAME...] [--seeds N]

In an assignment, each mutant must lose points, on every seed. In a lab, it must fail the check.
Read each survivor. Either mend the test, or copy the printed line into checks/harmless-mutants.txt.
"""

import os
import resource
import signal
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psutil
from commands import ROOT, choose, parser_of_names
from loaded_exercises import LoadedExercise, loaded_exercises
from mutations import mutants_of

from nslab.course.folder import Course
from nslab.course.source.reading import Source, read_source
from nslab.lab.records import GRADING

HARMLESS = Path(__file__).with_name("harmless-mutants.txt")
CPU_SECONDS = 2.0
SPARE_BYTES = 2 * 2**30


class OutOfTime(BaseException):
    """Not an `Exception`, so that neither a mutant nor the judge catches it."""


def main() -> None:
    parser = parser_of_names(__doc__, default=["a"])
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds the hidden tests are tried on")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be at least 1")

    os.environ[GRADING] = "1"  # the judge then leaves the time limit to us
    warnings.simplefilter("ignore")
    limit_memory()
    sources = Course.at(ROOT).sources()
    harmless = set(HARMLESS.read_text(encoding="utf-8").splitlines())
    totals: Counter[str] = Counter()
    for name in choose(options.names, sources):
        counts = try_mutants(read_source(sources[name]), range(options.seeds), harmless)
        print(f"{name}: {summary(counts)}", flush=True)
        totals += counts
    print(f"In all: {summary(totals)}")
    if totals["surviving"]:
        sys.exit("FAILED: some mutants pass every test")


def summary(counts: Counter[str]) -> str:
    outcomes = [f"{counts[outcome]} {outcome}" for outcome in ("rejected", "harmless", "surviving")]
    return f"{counts.total()} mutants; {', '.join(outcomes)}"


def try_mutants(source: Source, seeds: range, harmless: set[str]) -> Counter[str]:
    """Print the source's survivors, and count the outcomes."""
    counts: Counter[str] = Counter()
    prefix = source.name.partition("_")[0]
    for exercise in loaded_exercises(source):
        name = exercise.source.name
        if not all(accepted(exercise, exercise.source.solved, seed) for seed in seeds):
            sys.exit(f"FAILED: the solution of {name} does not pass in {CPU_SECONDS} s a test")
        for mutant in mutants_of(exercise.source.marked):
            line = f"{prefix} {name}: {mutant.change}  AT {mutant.column} IN  {mutant.line}"
            if not any(accepted(exercise, mutant.code, seed) for seed in seeds):
                counts["rejected"] += 1
            elif line in harmless:
                counts["harmless"] += 1
            else:
                counts["surviving"] += 1
                print(line, flush=True)
    return counts


def accepted(exercise: LoadedExercise, code: str, seed: int) -> bool:
    """Whether the definition in `code` gets full marks, or in a lab passes the check."""
    with exercise.answered(code) as attempt:
        if not exercise.graded_tests:
            return in_time(exercise.passes_check, attempt)
        return all(in_time(exercise.passes, test, attempt, seed) for test in exercise.graded_tests)


def in_time(passes: Callable[..., bool], *arguments: Any) -> bool:
    """The limit is on processor time, so that a busy machine rejects no mutant."""

    def interrupt(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGPROF, interrupt)
    try:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        passed = passes(*arguments)
        signal.setitimer(signal.ITIMER_PROF, 0)
    except OutOfTime:
        return False
    return passed


def limit_memory() -> None:
    """A mutant that doubles a list for ever then gets a `MemoryError`."""
    import torch  # noqa: F401, since it maps much memory that it never uses

    limit = psutil.Process().memory_info().vms + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


if __name__ == "__main__":
    main()
