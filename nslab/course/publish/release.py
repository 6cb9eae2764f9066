"""`nslab release`: the files to hand to students, to markers, or to nbgrader."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from nslab.course.build.assignment_notebook import generate_assignment
from nslab.course.build.command import student_notebook
from nslab.course.folder import Course
from nslab.course.ipynb import to_text
from nslab.course.publish.colab import self_contained
from nslab.course.publish.wheel import wheel
from nslab.course.source.reading import STUB, read_source
from nslab.errors import InputError
from nslab.files import read_text, write_atomically
from nslab.lab.records import GRADING

FORMAT = 1
MANIFEST = ".nslab-release.json"

Files = dict[str, str | bytes]

_README = """\
# {title}

With Python 3.11 to 3.13, in this folder:

```sh
python -m venv .venv
source .venv/bin/activate    # on Windows: .venv\\Scripts\\activate
python -m pip install {wheel} jupyterlab "pygraphviz>=2" transformers
jupyter lab
```

On Linux this downloads about 3 GB, and elsewhere about 400 MB. The last cell of an assignment says how to hand it in.

{contents}
"""

_COLAB_README = """\
# {title}

Each notebook here runs by itself. On Colab, choose File > Upload notebook, pick one, and then Runtime > Run all.

- For a GPU, first choose Runtime > Change runtime type.
- Colab forgets its files when you leave. `DRIVE = True`, in the first code cell, keeps downloads and trained models in
  your Google Drive.
- The last cell of an assignment says how to hand it in.

{contents}
"""

_NBGRADER_CONFIG = f"""\
import os

c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "nslab"
c.ClearSolutions.code_stub = {{"python": {STUB!r}}}
c.Execute.timeout = 120
# Otherwise the feedback pages would show the hidden tests.
c.GenerateFeedback.preprocessors = [
    "nbgrader.preprocessors.GetGrades",
    "nbgrader.preprocessors.ClearHiddenTests",
    "nbconvert.preprocessors.CSSHTMLHeaderPreprocessor",
]
# An assignment's experiments earn no automatic points, so they are not run.
os.environ["{GRADING}"] = "1"
"""


def chosen_sources(course: Course, weeks: str | None) -> dict[str, Path]:
    """`weeks` is like "1,3-5". A week is the number in a name such as `01b` or `a01`; projects count as week 10."""
    sources = course.sources()
    if weeks is None:
        return sources
    spans = [re.fullmatch(r"\s*(\d{1,2})\s*(?:-\s*(\d{1,2})\s*)?", span) for span in weeks.split(",")]
    if not all(span and int(span[1]) <= int(span[2] or span[1]) for span in spans):
        raise InputError(f"--weeks is a list like 1,3-5; got {weeks!r}")
    wanted = {n for span in spans if span for n in range(int(span[1]), int(span[2] or span[1]) + 1)}
    week = {name: week_of(path) for name, path in sources.items()}
    if missing := wanted - {*week.values()}:
        there = ", ".join(str(n) for n in sorted({*week.values()} - {-1})) or "none"
        raise InputError(f"the course has nothing for week {min(missing)}; its weeks are {there}")
    return {name: path for name, path in sources.items() if week[name] in wanted}


def week_of(source: Path) -> int:
    """The week that a source belongs to, or -1."""
    number = re.match(r"\D*(\d+)", source.stem)
    return 10 if source.parent.name == "projects" else int(number[1]) if number else -1


def bundle(course: Course, sources: Mapping[str, Path], *, solved: bool, colab: bool = False) -> Files:
    """Notebooks without outputs, laid out like a workspace, with the library and a note on installing it.

    For `colab`, the library is inside each notebook and not beside them.
    """
    files: Files = {}
    name, library = wheel()
    for source in sources.values():
        place = course.notebook_path(source).relative_to(course.root).as_posix().removeprefix("notebooks/")
        notebook = student_notebook(course, source, solved=solved)
        files[place] = to_text(self_contained(notebook, name, library) if colab else notebook)
    contents = "\n".join(f"- [{Path(place).stem}]({place})" for place in files)
    title = "nslab: solutions, not for students" if solved else "nslab"
    if colab:
        return files | {"README.md": _COLAB_README.format(title=title, contents=contents)}
    return files | {name: library, "README.md": _README.format(title=title, wheel=name, contents=contents)}


def nbgrader_course(course: Course, sources: Mapping[str, Path], seed: int) -> Files:
    files: Files = {"nbgrader_config.py": _NBGRADER_CONFIG}
    for name, source in sources.items():
        master = generate_assignment(read_source(source), repository=course.repository(), master_seed=seed)
        files[f"source/{name}/{name}.ipynb"] = to_text(master)
    return files


def write_release(out: Path, kind: str, files: Files, *, replace: bool = False) -> None:
    """Add to an earlier release of the same kind. Kinds never mix, and no file of anyone else's is replaced.

    With `replace`, the earlier release's other files are removed, unless someone has changed them.
    """
    written: dict[str, str] = {}
    if (out / MANIFEST).exists():
        try:
            manifest = json.loads(read_text(out / MANIFEST))
            version, earlier, written = int(manifest["format"]), manifest["kind"], dict(manifest["files"])
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{out / MANIFEST} is damaged; choose a new folder") from None
        if version > FORMAT:
            raise InputError(f"{out} was written by a newer nslab; upgrade nslab, or choose a new folder")
        if earlier != kind:
            raise InputError(f"{out} holds a release for {earlier}; choose another folder for {kind}")
    contents = {place: data.encode() if isinstance(data, str) else data for place, data in files.items()}
    for place, data in contents.items():
        if (out / place).exists() and not _holds(out / place, written.get(place), _digest(data)):
            raise InputError(f"{out / place} is not as nslab left it; move it away, or choose another folder")
    for place, data in contents.items():
        if not _holds(out / place, _digest(data)):
            write_atomically(out / place, data)
    for place in written.keys() - contents.keys() if replace else ():
        if _holds(out / place, written.pop(place)) and (out / place).resolve().is_relative_to(out.resolve()):
            (out / place).unlink()
    written |= {place: _digest(data) for place, data in contents.items()}
    write_atomically(out / MANIFEST, json.dumps({"format": FORMAT, "kind": kind, "files": written}, indent=1))


def _holds(path: Path, *digests: str | None) -> bool:
    return path.is_file() and _digest(path.read_bytes()) in digests


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
