"""The jobs, and the numbered pieces that they make. The numbers depend on the repository, and not on the machine."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from commands import ROOT

ALONE = 1
"""The piece whose jobs have the card to themselves, since they are timed."""

_UNSTORED_SECONDS = 30.0
"""A guess for a source that has no stored run, such as an assignment."""


@dataclass(frozen=True)
class Job:
    name: str
    files: tuple[Path, ...]
    """What it runs, besides the library. For a source, that one file."""
    is_source: bool = False
    cpu_seconds: float = 0.0

    @property
    def digest(self) -> str:
        """A result counts only for the code that gave it."""
        from nslab.library import library_digest

        layer = "course" if self.name == "bench" else "lab"
        contents = [library_digest(layer).encode(), *(file.read_bytes() for file in self.files)]
        return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


@cache
def jobs() -> dict[str, Job]:
    from nslab.course.folder import Course

    # Only these are collected: other tests import packages that a GPU machine may lack.
    tests = [path for path in sorted(ROOT.glob("tests/**/test_*.py")) if _has_gpu_tests(path)]
    found = [
        Job("tests", tuple(tests)),
        Job("bench", ()),
        Job("kernels", tuple(sorted(ROOT.glob("benchmarks/*.py")))),
    ]
    course = Course.at(ROOT)
    for name, source in course.sources().items():
        found.append(Job(name, (source,), True, _stored_seconds(course.notebook_path(source))))
    return {job.name: job for job in found}


def pieces(parts: int) -> dict[int, list[Job]]:
    """The sources are dealt out slowest first, so that each piece starts its long ones at once."""
    sources = [job for job in jobs().values() if job.is_source]
    sources.sort(key=lambda job: (-job.cpu_seconds, job.name))
    numbered = {ALONE: [job for job in jobs().values() if not job.is_source]}
    for part in range(min(parts, len(sources))):
        numbered[ALONE + 1 + part] = sources[part::parts]
    return numbered


def _has_gpu_tests(path: Path) -> bool:
    return b"pytest.mark.gpu" in path.read_bytes()


def _stored_seconds(notebook: Path) -> float:
    try:
        return json.loads(notebook.read_bytes())["metadata"]["nslab"]["runs"]["0"]["seconds"]
    except (FileNotFoundError, KeyError):
        return _UNSTORED_SECONDS
