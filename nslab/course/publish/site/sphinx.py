"""Running Sphinx on the pages, in a folder of its own."""

import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from nslab.course.folder import Course
from nslab.course.publish.release import Files
from nslab.course.publish.site.pages import pages
from nslab.errors import NslabError

SETTINGS = {
    "project": "nslab",
    "extensions": ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.mathjax", "sphinx-mathjax-offline"],
    "exclude_patterns": ["extra"],
    "default_role": "literal",
    "autodoc_member_order": "bysource",
    "python_use_unqualified_type_names": True,
    "nb_execution_mode": "off",
    "nb_merge_streams": True,
    "myst_enable_extensions": ["dollarmath"],
    "myst_dmath_double_inline": True,
    "myst_heading_anchors": 4,
    "suppress_warnings": ["mystnb.unknown_mime_type"],
    "html_theme": "furo",
    "html_title": "nslab",
    "html_theme_options": {"top_of_page_buttons": []},
    "html_copy_source": False,
    "html_show_copyright": False,
    "html_extra_path": ["extra"],
    "html_static_path": ["static"],
    "html_css_files": ["course.css"],
    "html_js_files": ["course.js"],
}
# MathJax comes with 24 MB of other engines, which no page loads.
_UNUSED = re.compile(r"\.buildinfo|_static/mathjax/(?!tex-chtml\.js|input/tex/|output/chtml/fonts/woff)")


def website(course: Course, sources: Mapping[str, Path]) -> tuple[Files, list[str]]:
    """The site's files, and Sphinx's warnings. The site loads nothing from any other."""
    with tempfile.TemporaryDirectory() as scratch:
        staged, built = Path(scratch).resolve() / "pages", Path(scratch, "built", "html")
        settings = "".join(f"{name} = {value!r}\n" for name, value in SETTINGS.items())
        for place, content in (pages(course, sources) | {"conf.py": settings}).items():
            (staged / place).parent.mkdir(parents=True, exist_ok=True)
            (staged / place).write_bytes(content.encode() if isinstance(content, str) else content)
        shutil.copytree(Path(__file__).with_name("static"), staged / "static")
        flags = ["--quiet", "--no-color", "--doctree-dir", str(Path(scratch, "doctrees"))]
        command = [sys.executable, "-X", "utf8", "-m", "sphinx", *flags, str(staged), str(built)]
        sphinx = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
        said = [line.replace(f"{staged}/", "") for line in sphinx.stderr.splitlines() if line.strip()]
        if sphinx.returncode:
            raise NslabError(f"Sphinx could not build the site: {' '.join(said[-12:])}")
        found = {path.relative_to(built).as_posix(): path for path in built.rglob("*") if path.is_file()}
        files: Files = {place: path.read_bytes() for place, path in found.items() if not _UNUSED.match(place)}
    return files | {".nojekyll": ""}, said  # or GitHub Pages would drop the folders that begin with _
