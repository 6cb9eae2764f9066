"""Running Sphinx on the pages, in a folder of its own."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nslab.course.folder import Course
from nslab.course.publish.release_folder import Files
from nslab.course.publish.site.pages import COPIED_AS_IT_IS, pages
from nslab.errors import NslabError

SETTINGS = {
    "project": "nslab",
    "extensions": [
        "myst_nb",
        "sphinx.ext.autodoc",
        "sphinx.ext.mathjax",
        "sphinx_copybutton",
        "sphinx-mathjax-offline",
    ],
    "exclude_patterns": [COPIED_AS_IT_IS],
    "default_role": "literal",
    "autodoc_member_order": "bysource",
    "python_use_unqualified_type_names": True,
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "myst_enable_extensions": ["colon_fence", "dollarmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 4,
    "copybutton_selector": ":not(.output) > div.highlight > pre",
    "suppress_warnings": ["mystnb.unknown_mime_type"],
    "html_theme": "furo",
    "html_title": "nslab",
    "html_theme_options": {"top_of_page_buttons": []},
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_extra_path": [COPIED_AS_IT_IS],
    "html_static_path": ["static"],
    "html_css_files": ["course.css"],
    "html_js_files": ["course.js"],
    "html_use_index": False,
}
# MathJax comes with 24 MB of other engines, which no page loads.
_UNUSED = re.compile(r"\.buildinfo|_static/mathjax/(?!tex-chtml\.js|input/tex/|output/chtml/fonts/woff)")


def website(course: Course, sources: Mapping[str, Path], *, instructors: bool) -> tuple[Files, list[str]]:
    """The site's files, and Sphinx's warnings. The site loads nothing from any other."""
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        staged = scratch / "pages"
        built = scratch / "built" / "html"  # MyST-NB writes its own files beside this folder
        _stage(pages(course, sources, instructors=instructors), staged)
        warnings = _run_sphinx(staged, built, scratch / "doctrees")
        files = _used_files(built)
    files[".nojekyll"] = ""  # or GitHub Pages would drop the folders that begin with _
    return files, warnings


def _stage(files: Files, folder: Path) -> None:
    """Write all that Sphinx reads: the pages, its settings, and our style sheet and script."""
    settings = "".join(f"{name} = {value!r}\n" for name, value in SETTINGS.items())
    for place, content in (files | {"conf.py": settings}).items():
        path = folder / place
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    shutil.copytree(Path(__file__).with_name("static"), folder / "static")


def _run_sphinx(staged: Path, built: Path, doctrees: Path) -> list[str]:
    """Build the site, and return the warnings."""
    flags = ["--quiet", "--no-color", "--doctree-dir", str(doctrees)]
    command = [sys.executable, "-X", "utf8", "-m", "sphinx", *flags, str(staged), str(built)]
    sphinx = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    stderr = sphinx.stderr.replace(f"{staged}{os.sep}", "")
    messages = [line for line in stderr.splitlines() if line.strip()]
    if sphinx.returncode:
        raise NslabError(f"Sphinx could not build the site: {' '.join(messages[-12:])}")
    return messages


def _used_files(built: Path) -> Files:
    files: Files = {}
    for path in built.rglob("*"):
        place = path.relative_to(built).as_posix()
        if path.is_file() and not _UNUSED.match(place):
            files[place] = path.read_bytes()
    return files
