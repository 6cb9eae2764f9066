"""`nslab build`: bring the generated files up to date with the sources, or say where they are not."""

import os
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from nslab.course.build.assignment_notebook import generate_assignment
from nslab.course.build.contents import CONTENTS, published_table
from nslab.course.build.lab_notebook import generate
from nslab.course.build.links import linked
from nslab.course.build.results import results_page
from nslab.course.build.scoreboard import with_scoreboard
from nslab.course.build.stored import is_outdated, with_outputs_of, with_run
from nslab.course.folder import Course, handouts
from nslab.course.ipynb import Notebook, read_notebook, to_text
from nslab.course.outline import outline
from nslab.course.source.reading import read_source
from nslab.files import cache_folder, read_text, write_atomically

_CONTENTS = f"notebooks/{CONTENTS}"
_CONTENTS_HEAD = """\
# Contents

<!-- `nslab build` writes this page from solutions/. -->

These copies are for reading. `nslab lab` gives you copies to work in, and a page like this one that shows your progress.
Extensions are optional, and the times are estimates.

"""


def student_notebook(course: Course, source: Path, *, solved: bool = False) -> Notebook:
    """A source's notebook, without outputs, and without links to its neighbours."""
    make = generate_assignment if source in course.assignments().values() else generate
    notebook = make(
        read_source(source), repository=course.repository(), place=course.place(source), solved=solved
    )
    notebook["metadata"]["nslab"].update(course.about(source))
    return notebook


def published_notebook(course: Course, source: Path) -> Notebook:
    """A source's notebook, with whatever run is stored for it."""
    notebook = student_notebook(course, source)
    path = course.home_of(source).notebook_path(source)
    stored = path.exists() and source not in course.assignments().values()
    return with_outputs_of(notebook, read_notebook(path)) if stored else notebook


def build(course: Course) -> tuple[list[Path], list[str]]:
    """Write what has changed; if any source is malformed, nothing. Returns those files, and what is left."""
    with _writing(course):
        notebooks = _published(course)
        changed = _changed(course, notebooks)
        for path, text in changed.items():
            write_atomically(path, text)
    return list(changed), _left_for_the_author(course, notebooks)


def store_run(course: Course, source: Path, executed: Notebook, seed: int, measures: dict[str, Any]) -> None:
    """Add a run to those that the source's notebook carries."""
    with _writing(course):
        notebook = with_run(published_notebook(course, source), executed, seed, measures)
        write_atomically(course.notebook_path(source), to_text(notebook))


def _writing(course: Course) -> FileLock:
    """Writers take turns. Otherwise a build could put back a notebook as it was before a run was stored."""
    name = zlib.crc32(os.fsencode(course.root.resolve()))
    return FileLock(cache_folder() / "locks" / f"course-{name:08x}.lock")


def check(course: Course) -> list[str]:
    """The generated files that are out of date, each with its remedy. `confirming` looks into the stored runs."""
    notebooks = _published(course)
    drift = [
        f"{path} is not what its source gives; run `nslab build`" for path in _changed(course, notebooks)
    ]
    return drift + _left_for_the_author(course, notebooks)


def _published(course: Course) -> dict[str, Notebook]:
    """Every notebook, by its place."""
    notebooks = {
        course.place(source): published_notebook(course, source) for source in course.sources().values()
    }
    return linked(notebooks, _CONTENTS, course.repository())


def _changed(course: Course, notebooks: Mapping[str, Notebook]) -> dict[Path, str]:
    """The new text of each generated file that does not have it yet."""
    texts = {course.root / place: to_text(notebook) for place, notebook in notebooks.items()}
    texts[course.root / _CONTENTS] = _CONTENTS_HEAD + published_table(
        outline(notebooks), _CONTENTS, course.repository()
    )
    labs = {place: notebook for place, notebook in notebooks.items() if not place.startswith("assignments/")}
    if labs:
        texts[course.root / "docs" / "results.md"] = results_page(labs)
    readme = course.root / "README.md"
    if readme.exists():
        texts[readme] = with_scoreboard(read_text(readme), labs)
    return {path: text for path, text in texts.items() if not path.exists() or read_text(path) != text}


def _left_for_the_author(course: Course, notebooks: Mapping[str, Notebook]) -> list[str]:
    """What is out of date, and would still be after a build."""
    problems = []
    for place, notebook in notebooks.items():
        path = course.root / place
        if is_outdated(notebook):
            problems.append(f"{path} has outputs from older code; run `nslab run {path.stem} --store`")
    for path, _ in handouts(course.root / "notebooks").values():
        if path.relative_to(course.root).as_posix() not in notebooks:
            problems.append(f"{path} has no source; delete it, or move it away")
    return problems
