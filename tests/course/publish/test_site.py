"""The website of a tiny course, in a real browser. `checks/website.py` goes through the whole course's."""

import ast
import contextlib
import importlib
import inspect
import io
import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from nslab.cli import main
from nslab.course.folder import Course
from nslab.course.ipynb import markdown_cell
from nslab.course.publish.colab import LIBRARY_TITLE
from nslab.course.publish.release import chosen_sources
from nslab.course.publish.release_folder import write_release
from nslab.course.publish.site.glossary import definitions_in
from nslab.course.publish.site.pages import RESULTS, pages
from nslab.course.publish.site.reference import MODULES, PACKAGES, PARTLY_PUBLIC
from nslab.errors import InputError
from tests.support.browser import BROWSER, needs_browser
from tests.support.classroom import make_course, write_files
from tests.support.files import ROOT
from tests.support.secrets import SECRETS

pytest.importorskip("myst_nb")
pytestmark = pytest.mark.xdist_group("site")

MORE = r"""

# %% [markdown]
# A **c-command** is a relation. A gerund, and $x_i$ in
# $$\sum_i x_i^2$$

# %%
from nslab import viz
from nslab.structures import Tree

viz.Stepper([(Tree("N", [w]), f'"><b>{w}</b>') for w in ["one", "two", "three"]], seconds=0.05)

# %%
lab.claim("tiny.wins", paper="Euler (1750)", claim="It <wins>.", measure="A less B", differences="Smaller.")

# %%
from nslab.lab import effects

lab.replication("tiny.wins", effects.paired([-3, -4, -5], 0, over="runs"), data="synthetic")
Tree("N", ["drawn"])

# %%
Tree("S", "a row of words that no phone has room for".split())
"""
README = """# Ours

[The lab](notebooks/01a_tiny.ipynb), [homework](assignments/a09_tiny.ipynb), `[a](b)`, [key](solutions/x.py)
"""


DOCS = {
    "docs/teaching/syllabus.md": (
        b"# Syllabus\n\n[Setting up](../students/start.md#setting-up)\n\n"
        b"## Week 1: Sums\n\nRead this.\n\n**Teaching notes.**\n\n- They stall.\n\n"
        b"## Week 9: More\n\nRead that.\n\n## The project\n"
    ),
    "docs/teaching/guide.md": b"# The exam, and how to mark it\n",
    "solutions/contents.toml": (
        b'[site]\nstudents = ["docs/teaching/syllabus.md", "docs/students/start.md"]\n'
        b'instructors = ["docs/teaching/guide.md"]\n'
    ),
    "docs/students/start.md": b"# Start\n\n## Setting up\n\n[Home](../../README.md), [changes](../../CHANGELOG.md)\n",
    "docs/private/exam.md": b"# The exam\n",
    "CHANGELOG.md": b"# The exam has changed\n",
}


def sidebar_of(made):
    """The names of the pages under each caption."""
    groups = re.findall(r":caption: (.*?)\n\n(.*?)```", made["index.md"], re.DOTALL)
    return {caption: names.split() for caption, names in groups}


def pages_of(root, files):
    course = tiny_course(root)
    write_files(root, files)
    return pages(course, course.sources())


def tiny_course(root):
    make_course(root)
    (root / "solutions/labs").mkdir()
    lab = (ROOT / "tests/support/samples/01a_tiny.py").read_text()
    (root / "solutions/labs/01a_tiny.py").write_text(lab + MORE)
    (root / "README.md").write_text(README)
    return Course.at(root)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tiny_course(tmp_path_factory.mktemp("course")).root
    write_files(root, DOCS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setenv("NSLAB_CACHE", str(root / "cache"))
        assert main(["run", "01a", "--store"]) == 0
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert main(["site", "site"]) == 0
    (root / "printed.txt").write_text(printed.getvalue(), encoding="utf-8")
    yield root / "site"
    shutil.rmtree(root)


@pytest.fixture
def page():
    """A phone's browser, with no network."""
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        yield browser.new_page(viewport={"width": 360, "height": 740}, offline=True)


@pytest.mark.slow
def test_nothing_of_an_assignments_answers_is_on_the_site(site):
    everything = b"".join(path.read_bytes() for path in site.rglob("*") if path.is_file())
    assert b"divisors" in (site / "assignments/a09_tiny.html").read_bytes()
    assert [secret for secret in SECRETS if secret.encode() in everything] == []
    assert b"span_log_partition" in (site / "api/kernels.html").read_bytes()
    assert b"tiny.value" in (site / "docs/results.html").read_bytes()


@pytest.mark.slow
def test_sphinx_has_no_warning_for_the_pages_or_the_docstrings(site):
    _building, *warnings, wrote = (site.parent / "printed.txt").read_text(encoding="utf-8").splitlines()
    assert wrote.startswith("Wrote site")
    the_samples_own = "header level increase; H1 to H3"
    assert [warning for warning in warnings if the_samples_own not in warning] == []


@pytest.mark.slow
def test_pages_in_the_readers_folders_link_to_each_other(site):
    assert b'href="../students/start.html#setting-up"' in (site / "docs/teaching/syllabus.html").read_bytes()
    assert b"The exam" not in b"".join(path.read_bytes() for path in site.rglob("*.html"))


@pytest.mark.slow
@pytest.mark.parametrize("package", PACKAGES)
def test_the_reference_has_each_exported_function_and_class(site, package):
    module = importlib.import_module(f"nslab.{package}")
    page = (site / f"api/{package}.html").read_text(encoding="utf-8")
    exported = [getattr(module, name) for name in module.__all__]
    names = [each.__name__ for each in exported if inspect.isfunction(each) or type(each) is type]
    assert names
    assert [name for name in names if f'id="nslab.{package}.{name}"' not in page] == []


@pytest.mark.slow
@needs_browser
def test_a_reader_on_a_phone_unfolds_steps_and_searches(site, page):
    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto((site / "index.html").as_uri())
    page.get_by_role("button", name="Next").press("Enter")
    expect(page.get_by_role("status")).to_have_text("step 2 of 3")
    expect(page.locator(".week")).to_have_count(2)
    page.get_by_role("link", name="Start the course").press("Enter")
    expect(page.locator("mjx-container")).to_have_count(2)
    expect(page.get_by_text("Using the folded solution")).to_have_count(0)
    download = site / "notebooks" / page.get_by_text("Download this").get_attribute("href")
    assert LIBRARY_TITLE in download.read_text(encoding="utf-8")
    expect(page.locator("article img[alt*='(N drawn)']")).to_have_count(1)
    assert "PROFILE" not in page.inner_text("article")
    for hidden, fold in [("Stop at 0.", "It never returns"), ("if n else 1", "The solution")]:
        expect(page.get_by_text(hidden).first).to_be_hidden()
        page.get_by_text(fold).click()
        expect(page.get_by_text(hidden).first).to_be_visible()

    picture = page.locator(".nslab-stepper img:visible")
    for button, word in [("Next", "two"), ("Back", "one"), ("Play", "three")]:
        page.get_by_role("button", name=button).click()
        expect(picture).to_have_attribute("alt", f'"><b>{word}</b>')
    page.get_by_role("slider").press("ArrowLeft")
    expect(page.get_by_role("status")).to_have_text("step 2 of 3")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.goto(f"{(site / 'search.html').as_uri()}?q=gerund")
    expect(page.locator("#search-results").get_by_role("link", name="A tiny lab")).to_be_visible()
    page.goto(f"{(site / 'search.html').as_uri()}?q=c-command")
    page.locator("#search-results a").first.click()
    expect(page.locator("dt:target + dd")).to_contain_text("is a relation")

    page.goto((site / "scoreboard.html").as_uri())
    expect(page.locator(".claims tr").last).to_contain_text("It <wins>.")
    expect(page.locator(".claims tr").last).to_contain_text("not reproduced")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("link", name="Euler (1750)", exact=True).click()
    expect(page.locator(":target + *")).to_contain_text("The claim of")
    assert {url.partition(":")[0] for url in requested} <= {"file", "data"}


@pytest.mark.slow
@needs_browser
def test_a_picture_that_is_cut_off_says_so_and_code_can_be_copied(site, page):
    page.goto((site / "notebooks/01a_tiny.html").as_uri())
    narrow = page.locator(".cell", has=page.locator("img[alt*='(N drawn)']"))
    wide = page.locator(".cell", has=page.locator("img[alt*='no phone']"))
    expect(wide.get_by_text("Scroll sideways")).to_be_visible()
    expect(narrow.get_by_text("Scroll sideways")).to_be_hidden()
    expect(wide.locator(".cell_output")).to_have_attribute("tabindex", "0")
    page.get_by_role("button", name="the course's contents").press("Enter")
    expect(page.locator("#__navigation")).to_be_checked()

    page.set_viewport_size({"width": 1366, "height": 740})
    expect(wide.get_by_text("Scroll sideways")).to_be_hidden()
    page.evaluate("addEventListener('copy', (event) => (window.copied = event.target.value))")
    wide.locator(".copybtn").press("Enter")
    assert page.evaluate("copied") == 'Tree("S", "a row of words that no phone has room for".split())'


def test_a_link_to_what_is_not_on_the_site_keeps_its_words(tmp_path):
    course = tiny_course(tmp_path)
    made = pages(course, chosen_sources(course, "1"))
    assert "[The lab](notebooks/01a_tiny.ipynb), homework, `[a](b)`, key\n" in made["index.md"]
    assert not [place for place in made if "a09" in place]


def test_a_link_to_the_readme_leads_to_the_front_page(tmp_path):
    page = b"[README.md](../../README.md#ours), [changes](../../CHANGELOG.md#unreleased), ![a](a.png)"
    made = pages_of(tmp_path, DOCS | {"docs/students/start.md": page})
    assert made["docs/students/start.md"] == "[README.md](../../index.md#ours), changes, ![a](a.png)"


def test_only_listed_pages_and_the_pictures_that_they_show_are_published(tmp_path):
    unlisted = ["docs/a.md", "docs/students/draft.md", "docs/students/exam.png", "docs/marks.csv"]
    files = DOCS | dict.fromkeys([*unlisted, "docs/shown.png"], b"# Title")
    files["docs/students/start.md"] = b"# Start\n\n![A picture](../shown.png) ![](../../solutions/a.png)"
    files["solutions/a.png"] = b"secret"
    made = pages_of(tmp_path, files)
    published = {place for place in made if place.startswith(("docs/", "solutions/"))}
    assert published == {"docs/teaching/syllabus.md", "docs/students/start.md", "docs/shown.png", RESULTS}


def test_with_no_list_no_page_of_the_docs_is_published(tmp_path):
    made = pages_of(tmp_path, {"docs/students/start.md": b"# Start", "docs/syllabus.md": b"# Syllabus"})
    assert [place for place in made if place.startswith("docs/")] == [RESULTS]


def test_students_get_only_their_weeks_and_no_teaching_notes(tmp_path):
    course = tiny_course(tmp_path)
    write_files(tmp_path, DOCS)
    made = pages(course, chosen_sources(course, "1"))
    syllabus = made["docs/teaching/syllabus.md"]
    assert "Read this" in syllabus and "The project" in syllabus
    assert "They stall" not in syllabus and "Read that" not in syllabus
    assert "syllabus.md#week-1-sums" in made["weeks/week-1.md"]

    made = pages(course, course.sources(), instructors=True)
    assert (
        "They stall" in made["docs/teaching/syllabus.md"] and "Read that" in made["docs/teaching/syllabus.md"]
    )
    assert sidebar_of(made) == {
        "Weeks": ["weeks/week-1", "weeks/week-9"],
        "For students": ["docs/teaching/syllabus", "docs/students/start", "api/index"],
        "For instructors": ["docs/teaching/guide"],
    }


def test_the_courses_own_site_for_two_weeks_has_nothing_of_later_ones_or_for_instructors():
    course = Course.at(ROOT)
    made = pages(course, chosen_sources(course, "0,1"))
    assert not [place for place in made if re.search(r"teaching/(?!syllabus)|maintaining|week-[2-9]", place)]
    text = "".join(page for place, page in made.items() if place.endswith(".md") and "library" not in place)
    assert "Teaching notes" not in text and "Smolensky" not in text and "(2018)" in made["scoreboard.md"]


@pytest.mark.parametrize(
    "line", ['students = ["docs/lost.md"]', 'students = ["../a.md"]', 'pupils = ["README.md"]']
)
def test_a_bad_list_is_refused(tmp_path, line):
    write_files(tmp_path, {"a.md": b"# Outside"})
    with pytest.raises(InputError, match=r"\[site\]"):
        pages_of(tmp_path / "course", {"solutions/contents.toml": f"[site]\n{line}".encode()})


def test_the_glossary_takes_a_bold_terms_sentence_and_what_it_leans_on():
    prose = "## Trees, again\n\nA **leaf** has no child, as Aho et al. Say. It is **not** big.\n"
    prose += "Words nest. This is\n**recursion**. **Predict** it."
    found = definitions_in({"cells": [markdown_cell(prose)]}, "notebooks/01a_tiny.ipynb")
    assert [(each.term, each.text, each.heading) for each in found] == [
        ("leaf", "A **leaf** has no child, as Aho et al. Say.", "Trees, again"),
        ("recursion", "Words nest. This is **recursion**.", "Trees, again"),
    ]


def test_the_reference_covers_each_module_that_a_release_or_the_manual_shows():
    shown = set()
    for path in (ROOT / "tests/releases").glob("*/names.json"):
        shown |= {name.partition(":")[0] for name in json.loads(path.read_bytes())}
    for path in (ROOT / "docs/library").glob("*.md"):
        shown |= set(re.findall(r"nslab(?:\.[a-z_]+)+", path.read_text(encoding="utf-8")))
    shown.remove("nslab.cli")  # its options are in the manual, and in --help
    assert shown == {f"nslab.{name}" for name in PACKAGES + MODULES}


def test_the_reference_has_a_page_for_whatever_a_notebook_imports():
    whole = {f"nslab.{name}" for name in PACKAGES + MODULES} | {"nslab"}
    others = set()
    for path in (ROOT / "solutions").glob("*/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("nslab"):
                others |= {(node.module, each.name) for each in node.names if node.module not in whole}
    assert others == {(f"nslab.{module}", name) for module, names in PARTLY_PUBLIC.items() for name in names}


def test_a_second_build_takes_down_old_pages_and_nothing_else(tmp_path):
    write_release(tmp_path, "the web", {"old.html": "a", "edited.html": "b", "index.html": "c"}, replace=True)
    (tmp_path / "edited.html").write_text("mine")
    (tmp_path / "CNAME").write_text("mine")
    write_release(tmp_path, "the web", {"index.html": "d"}, replace=True)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"edited.html", "CNAME", "index.html"}
    with pytest.raises(InputError, match="CNAME is not as nslab left it"):
        write_release(tmp_path, "the web", {"CNAME": "ours"}, replace=True)
    assert (tmp_path / "index.html").read_text() == "d"
