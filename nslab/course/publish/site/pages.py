"""What the website is made from. It keeps the course folder's layout, so links between files still work."""

import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote, unquote

from nslab.course.build.command import published_notebook, student_notebook
from nslab.course.build.results import results_page
from nslab.course.folder import Course
from nslab.course.ipynb import to_text
from nslab.course.publish.release import Files, week_of
from nslab.course.publish.site.notebooks import page_of
from nslab.files import read_text

API = "structures transitions symbolic symbolic.flashfill data kernels models training viz lab"
DOWNLOADS = "extra/download"
"""Sphinx copies what is under `extra/` as it is."""

_FIRST = ("docs/syllabus.md", "docs/results.md")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".svg")
_CODE_OR_LINK = re.compile(r"```.*?```|`[^`\n]*`|(?<!!)\[([^\[\]]*)\]\(([^():#\s]+)(?:#[^()\s]*)?\)", re.S)


def pages(course: Course, sources: Mapping[str, Path]) -> Files:
    """Sphinx's sources. Notebooks come only as students get them, and nothing is read from `solutions/` directly."""
    files: Files = {}
    groups: dict[str, list[str]] = {}
    labs = {}
    for source in sorted(
        sources.values(), key=lambda s: (week_of(s), s.parent.name == "assignments", s.stem)
    ):
        place = course.notebook_path(source).relative_to(course.root).as_posix()
        notebook, download = published_notebook(course, source), f"download/{source.stem}.ipynb"
        files[place] = to_text(page_of(notebook, "../" * place.count("/") + quote(download)))
        files[f"{DOWNLOADS}/{source.stem}.ipynb"] = to_text(student_notebook(course, source))
        groups.setdefault(_group(source), []).append(place)
        if source.parent.name != "assignments":
            labs[place] = notebook
    docs = sorted(path for path in (course.root / "docs").glob("[!.]*") if path.is_file())
    files |= {f"docs/{path.name}": path.read_bytes() for path in docs if path.suffix.lower() in _PICTURES}
    texts = {f"docs/{p.name}": read_text(p) for p in docs if p.suffix == ".md" and p.name != "results.md"}
    texts |= {"docs/results.md": results_page(labs)} if labs else {}
    files |= {f"api/{module}.rst": _reference(f"nslab.{module}") for module in API.split()}
    contents = {
        "The course": [place for place in _FIRST if place in texts],
        **dict(sorted(groups.items(), key=lambda group: not group[0].startswith("Week"))),
        "Manual": [place for place in texts if place not in _FIRST],
        "API reference": [place for place in files if place.startswith("api/")],
    }
    readme = course.root / "README.md"
    texts["index.md"] = read_text(readme) if readme.exists() else "# nslab\n"
    known = {*files, *texts}
    files |= {place: _without_dead_links(text, place, known) for place, text in texts.items()}
    trees = "".join(_toctree(caption, places) for caption, places in contents.items() if places)
    return files | {"index.md": f"{files['index.md']!s}\n{trees}"}


def _group(source: Path) -> str:
    if source.parent.name == "projects":
        return "Projects"
    return f"Week {week_of(source)}" if week_of(source) >= 0 else "More notebooks"


def _toctree(caption: str, places: list[str]) -> str:
    names = "\n".join(posixpath.splitext(place)[0] for place in places)
    return f"\n```{{toctree}}\n:hidden:\n:maxdepth: 1\n:caption: {caption}\n\n{names}\n```\n"


def _reference(module: str) -> str:
    options = "".join(f"   :{option}:\n" for option in ("members", "imported-members", "undoc-members"))
    return f"{module}\n{'=' * len(module)}\n\n.. automodule:: {module}\n{options}"


def _without_dead_links(text: str, place: str, known: set[str]) -> str:
    """A link to a file that is not on the site, such as a later week or a source, keeps only its words."""

    def mend(match: re.Match[str]) -> str:
        if match[2] is None:
            return match[0]
        target = posixpath.normpath(posixpath.join(posixpath.dirname(place), unquote(match[2])))
        if target == "README.md":
            return match[0].replace("README.md", "index.md")
        return match[0] if target in known else match[1]

    return _CODE_OR_LINK.sub(mend, text)
