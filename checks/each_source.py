"""Try something on each of the course's sources, in a process of its own. Needs `fork`, so not on Windows."""

import contextlib
import importlib
import io
import multiprocessing
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from commands import ROOT, choose, parser_of_names

_SLOW_IMPORTS = (
    "torch._dynamo",
    "matplotlib.pyplot",
    "pandas",
    "ipywidgets",
    "sklearn.linear_model",
    "nslab.lab",
    "nslab.models",
)


class Report(NamedTuple):
    summary: str
    """A few words on what was done."""
    faults: list[str]
    details: Sequence[str] = ()
    """What is no fault, and is printed only on request."""


Attempt = Callable[[Path, str], Report]
"""It is given a source and a data mode."""


def main(attempt: Attempt, description: str) -> None:
    parser = parser_of_names(description)
    parser.add_argument("--data", choices=["builtin", "real"], default="builtin")
    parser.add_argument("--details", action="store_true", help="also print what was found and is no fault")
    options = parser.parse_args()

    os.environ.update(OMP_NUM_THREADS="1", MPLBACKEND="agg", NSLAB_DEVICE="cpu")  # before torch is imported
    from nslab.course.folder import Course

    sources = Course.at(ROOT).sources()
    names = choose(options.names, sources)
    for module in _SLOW_IMPORTS:  # once, for all the forks
        importlib.import_module(module)
    failed = []
    for name in names:
        arguments = (attempt, sources[name], options.data, options.details)
        child = multiprocessing.get_context("fork").Process(target=_attempt_and_exit, args=arguments)
        child.start()
        child.join()
        if child.exitcode != 0:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def _attempt_and_exit(attempt: Attempt, source: Path, data: str, details: bool) -> None:
    with tempfile.TemporaryDirectory() as empty, contextlib.redirect_stdout(io.StringIO()):
        os.environ["NSLAB_CHECKPOINTS"] = empty
        try:
            report = attempt(source, data)
        except (Exception, SystemExit):  # a source that exits, even with status 0, has not been checked
            report = Report("stopped", [traceback.format_exc(limit=-6)])
    print(f"{source.stem}: {report.summary} ({time.process_time():.0f} s)", flush=True)
    for line in [*report.faults, *(report.details if details else ())]:
        print(f"  {line}", flush=True)
    sys.exit(1 if report.faults else 0)
