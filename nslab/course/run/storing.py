"""`nslab run --store`: keep a finished run in the course's notebook."""

import os
import platform
import re
from pathlib import Path

from nslab.course.build.command import build, store_run
from nslab.course.folder import Course
from nslab.course.run.execute import Execution


def store(course: Course, name: str, execution: Execution, seed: int) -> None:
    source = course.sources()[name]
    measures = {"seconds": round(execution.seconds, 1), "peak_mb": execution.peak_mb, "machine": _machine()}
    store_run(course, source, execution.notebook, seed, measures)
    print(
        f"  stored {'the findings' if seed else 'the outputs'} in {course.notebook_path(source)}", flush=True
    )
    build(course)


def _machine() -> str:
    from nslab.training import describe_device, pick_device

    cpuinfo = Path("/proc/cpuinfo")
    model = (
        re.search(r"model name\s*: (.+)", cpuinfo.read_text(encoding="utf-8")) if cpuinfo.exists() else None
    )
    processor = model[1] if model else platform.processor() or platform.machine()
    return f"{os.cpu_count()} cores of {processor} (device: {describe_device(pick_device())})"
