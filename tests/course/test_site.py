"""The website of a tiny course, in a real browser. `checks/website.py` goes through the whole course's."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from nslab.cli import main
from nslab.course.folder import Course
from nslab.course.publish.release import chosen_sources, write_release
from nslab.course.publish.site.pages import pages
from nslab.errors import InputError
from tests.support.browser import BROWSER
from tests.support.classroom import make_course
from tests.support.files import ROOT
from tests.support.secrets import SECRETS

pytest.importorskip("myst_nb")
pytestmark = pytest.mark.xdist_group("site")

MORE = r"""

# %% [markdown]
# A gerund, and $x_i$ in
# $$\sum_i x_i^2$$

# %%
from nslab import viz
from nslab.structures import Tree

viz.Stepper([(Tree("N", [w]), f'"><b>{w}</b>') for w in ["one", "two", "three"]], seconds=0.05)
"""
README = """# Ours

[The lab](notebooks/01a_tiny.ipynb), [homework](assignments/a09_tiny.ipynb), `[a](b)`, [key](solutions/x.py)
"""


def tiny_course(root):
    make_course(root)
    (root / "solutions/labs").mkdir()
    (root / "solutions/labs/01a_tiny.py").write_text((ROOT / "tests/samples/01a_tiny.py").read_text() + MORE)
    (root / "README.md").write_text(README)
    return Course.at(root)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root = tiny_course(tmp_path_factory.mktemp("course")).root
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setenv("NSLAB_CACHE", str(root / "cache"))
        assert main(["run", "01a", "--store"]) == 0 and main(["site", "site"]) == 0
    yield root / "site"
    shutil.rmtree(root)


def test_nothing_of_an_assignments_answers_is_on_the_site(site):
    everything = b"".join(path.read_bytes() for path in site.rglob("*") if path.is_file())
    assert b"divisors" in (site / "assignments/a09_tiny.html").read_bytes()
    assert [secret for secret in SECRETS if secret.encode() in everything] == []
    assert b"span_log_partition" in (site / "api/kernels.html").read_bytes()
    assert b"tiny.value" in (site / "docs/results.html").read_bytes()


@pytest.mark.skipif(not BROWSER, reason="no Chromium on PATH, and NSLAB_BROWSER is not set")
def test_a_reader_on_a_phone_unfolds_steps_and_searches(site):
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER)
        page, requested = browser.new_page(viewport={"width": 360, "height": 740}, offline=True), []
        page.on("request", lambda request: requested.append(request.url))
        page.goto((site / "index.html").as_uri())
        page.get_by_role("link", name="The lab").click()
        expect(page.locator("mjx-container")).to_have_count(2)
        expect(page.get_by_text("Using the folded solution")).to_have_count(0)
        assert (site / "notebooks" / page.get_by_text("Download this").get_attribute("href")).is_file()
        for hidden, fold in [("Stop at 0.", "It never returns"), ("factorial_solution", "Show the solution")]:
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
        expect(page.locator("#search-results").get_by_role("link")).to_have_text("A tiny lab")
    assert {url.partition(":")[0] for url in requested} <= {"file", "data"}


def test_a_link_to_what_is_not_on_the_site_keeps_its_words(tmp_path):
    course = tiny_course(tmp_path)
    made = pages(course, chosen_sources(course, "1"))
    assert "[The lab](notebooks/01a_tiny.ipynb), homework, `[a](b)`, key\n" in made["index.md"]
    assert not [place for place in made if "a09" in place]


def test_a_second_build_takes_down_old_pages_and_nothing_else(tmp_path):
    write_release(tmp_path, "the web", {"old.html": "a", "edited.html": "b", "index.html": "c"}, replace=True)
    (tmp_path / "edited.html").write_text("mine")
    (tmp_path / "CNAME").write_text("mine")
    write_release(tmp_path, "the web", {"index.html": "d"}, replace=True)
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"edited.html", "CNAME", "index.html"}
    with pytest.raises(InputError, match="CNAME is not as nslab left it"):
        write_release(tmp_path, "the web", {"CNAME": "ours"}, replace=True)
    assert (tmp_path / "index.html").read_text() == "d"
