"""Taking and comparing traces: what a lab got from the library in a run at `smoke`, as `tracer` notes it."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from nslab.data import DataUnavailable
from nslab.errors import NslabError
from nslab.library import PACKAGE

Trace = dict[str, str]
"""By label: some numbers, or after a # some text that must be exactly the same, such as a digest."""

NO_REAL_DATA = 3
"""The tracer's exit status when the run asked for real data, and could not get it."""

TOLERANCE = 1e-3

_OTHER_ROUNDING = {"ATEN_CPU_CAPABILITY": "default", "MKL_CBWR": "COMPATIBLE", "PYTHONHASHSEED": "1"}
"""These make torch and Python round and order things as another machine might."""


class TraceFailed(NslabError):
    """The source exited, or its process died."""


@dataclass(frozen=True)
class Traced:
    trace: Trace
    library: str
    """The digest of the library that ran."""
    wants_real_data: bool


def take_trace(source: Path, data: str, environment: Mapping[str, str] | None = None) -> Traced:
    """Run a source on "real" or "builtin" data. It raises `DataUnavailable` or `TraceFailed`."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "trace.json")
        command = [sys.executable, "-P", "-c", "from nslab.course.build.tracer import main; main()"]
        command += [str(source.resolve()), data, str(output)]
        settings = {
            "NSLAB_CHECKPOINTS": scratch,
            "NSLAB_DEVICE": "cpu",
            "OMP_NUM_THREADS": "1",
            "MPLBACKEND": "agg",
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(PACKAGE.parent), os.environ.get("PYTHONPATH")])),
        }
        process = subprocess.run(
            command,
            env=os.environ | settings | dict(environment or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if output.exists():
            return Traced(**json.loads(output.read_bytes()))
    complaints = process.stderr.strip().splitlines() or ["it ended before its last line"]
    if process.returncode == NO_REAL_DATA:
        raise DataUnavailable(complaints[-1])
    raise TraceFailed(complaints[-1])


def steady_trace(source: Path, data: str) -> Traced:
    """A trace without what two runs disagree on, such as a time, or a choice between two near ties."""
    first = take_trace(source, data)
    second = take_trace(source, data, _OTHER_ROUNDING)
    unsteady = differences(first.trace, second.trace)
    trace = {label: text for label, text in first.trace.items() if label not in unsteady}
    return Traced(trace, first.library, first.wants_real_data)


def differences(stored: Trace, now: Trace) -> list[str]:
    """The labels of what was stored that has not come out the same."""
    return [label for label, text in stored.items() if not _agree(text, now.get(label, ""))]


def _agree(stored: str, now: str) -> bool:
    if stored.startswith("#") or len(stored.split()) != len(now.split()):
        return stored == now
    pairs = zip(map(float, stored.split()), map(float, now.split()))
    return all(math.isclose(old, new, rel_tol=TOLERANCE, abs_tol=1e-6) for old, new in pairs)
