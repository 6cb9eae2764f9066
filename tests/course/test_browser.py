"""The real JupyterLab, started by `nslab lab`, in a real browser."""

import json
import os
import re
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import nbformat
import psutil
import pytest
import requests
from browsing import serving
from playwright.sync_api import expect, sync_playwright

from tests.support.browser import BROWSER, needs_browser

pytestmark = needs_browser


@pytest.fixture
def server(tmp_path):
    """Yields the process and the address that it printed. The user's own settings try to open it up."""
    careless = json.dumps({"ServerApp": {"token": "", "ip": "0.0.0.0"}, "IdentityProvider": {"token": ""}})
    for name in ("jupyter_config", "jupyter_server_config", "jupyter_lab_config"):
        (tmp_path / f"{name}.json").write_text(careless)
    environment = os.environ | {
        "JUPYTER_CONFIG_DIR": str(tmp_path),
        "JUPYTER_DATA_DIR": str(tmp_path / "data"),
    }
    command = [sys.executable, "-m", "nslab", "lab", tmp_path / "work"]
    with serving(command, tmp_path / "log", environment) as running_server:
        yield running_server.process, running_server.address


def test_a_student_runs_the_welcome_notebook_and_moves_the_stepper(server):
    process, address = server
    assert requests.get(f"http://{urlsplit(address).netloc}/api/contents", timeout=60).status_code == 403
    sockets = [c for child in psutil.Process(process.pid).children() for c in child.net_connections()]
    assert {c.laddr.ip for c in sockets if c.status == "LISTEN"} == {"127.0.0.1"}

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(
            viewport={"width": 1200, "height": 16000}
        )
        page.set_default_timeout(120_000)
        page.goto(address)
        expect(page.get_by_role("heading", name="Welcome: symbols")).to_be_visible()
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        expect(page.get_by_text("You have passed 0 of 2 exercises.")).to_be_visible()
        expect(page.get_by_text("Jupyter news")).to_have_count(0, timeout=1000)
        expect(page.get_by_text("def violation_solution")).to_be_hidden()

        picture, counter = page.locator(".widget-html img"), page.get_by_text(re.compile(r"^step \d+ of"))
        expect(counter).to_have_text("step 1 of 12")
        first = picture.get_attribute("src")
        page.get_by_role("button", name="Next", exact=True).click()
        expect(counter).to_have_text("step 2 of 12")
        expect(picture).not_to_have_attribute("src", first)
        page.get_by_role("button", name="Back", exact=True).click()
        expect(picture).to_have_attribute("src", first)
        page.locator(".noUi-handle").press("ArrowRight")
        expect(counter).to_have_text("step 2 of 12")
        page.locator(".widget-play button").first.click()
        expect(counter).to_have_text("step 12 of 12")


TRANSITIONS = """
from nslab import transitions, viz
from nslab.structures import DependencyTree, Tree
tree = DependencyTree(["He", "owes", "$x$", "<b>"], [2, 0, 2, 2], ["nsubj", "root", "<i>$obj$", "punct"])
display(viz.TransitionGame(transitions.ArcStandard(), tree))
cat = Tree.from_string("(S (NP cats) (VP purr))")
display(viz.TransitionStepper(transitions.TopDown(), cat, probabilities=lambda state: {"SHIFT": 0.25}))
display(viz.TransitionGame(transitions.TopDown(generative=True), cat, ask_labels=True))
"""


def test_a_student_watches_a_derivation_and_plays_two(server, tmp_path):
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(TRANSITIONS)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "work" / "play.ipynb")
    address = urlsplit(server[1])._replace(path="/lab/tree/play.ipynb").geturl()

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page(
            viewport={"width": 1200, "height": 2000}
        )
        page.set_default_timeout(120_000)
        page.goto(address)
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        game, stepper, labelled = (page.locator(".widget-vbox").nth(index) for index in range(3))

        def press(widget, names):
            for name in names.split(", "):
                before = widget.locator("img").get_attribute("src")
                widget.get_by_role("button", name=name, exact=True).click()
                expect(widget.locator("img")).not_to_have_attribute("src", before)

        expect(game.get_by_role("button", name="LEFT-ARC")).to_be_disabled()
        press(game, "SHIFT, SHIFT, RIGHT-ARC")
        expect(game.get_by_role("alert")).to_contain_text("The gold tree is lost: action 3")
        press(game, "Undo, LEFT-ARC, SHIFT, RIGHT-ARC")
        expect(game.get_by_role("status")).to_have_text("The gold tree can still be reached.")
        expect(game.get_by_role("log")).to_contain_text("SHIFT RIGHT-ARC(<i>$obj$)")
        press(game, "SHIFT, RIGHT-ARC, RIGHT-ARC")
        expect(game.get_by_role("status")).to_have_text("You have built the gold tree.")
        assert game.locator("img").evaluate("image => image.decode().then(() => image.naturalWidth)") > 300
        press(game, "Start again")
        expect(game.get_by_role("log")).to_have_text("Actions: none yet")

        press(stepper, "Next, Next")
        expect(stepper.get_by_text("step 3 of 9")).to_be_visible()

        labelled.get_by_role("combobox").select_option("VP")
        press(labelled, "NT")
        expect(labelled.get_by_role("alert")).to_contain_text("NT(VP), put it out of reach. NT(S) would")


@contextmanager
def running(code, server, tmp_path):
    """The page of a notebook with this one cell, after Run All."""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "work" / "cell.ipynb")

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=BROWSER).new_page()
        page.set_default_timeout(120_000)
        page.goto(urlsplit(server[1])._replace(path="/lab/tree/cell.ipynb").geturl())
        expect(page.get_by_text("| Idle")).to_be_visible()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.get_by_text("Run All Cells", exact=True).click()
        yield page


AUTOMATON = """
from nslab import viz
from nslab.symbolic import tomita
path, dfa = [(0, 0), (1, 2), (2, 1)], tomita(4)
left = [viz.draw_trajectory(path, viz.PALETTE[:3], path[: n + 1]) for n in range(3)]
viz.Stepper((viz.beside(left[n], viz.draw_automaton(dfa, after="0" * n)), f"read {n}") for n in range(3))
"""


def test_a_student_steps_an_automaton_beside_a_trajectory(server, tmp_path):
    with running(AUTOMATON, server, tmp_path) as page:
        picture = page.locator(".widget-html img")
        for button, step in [("Next", 1), ("Next", 2), ("Back", 1)]:
            page.get_by_role("button", name=button, exact=True).click()
            expect(picture).to_have_attribute("alt", f"read {step}")
            assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
        expect(page.locator('[data-mime-type="application/vnd.jupyter.stderr"]')).to_have_count(0)


FILL_TABLE = """
from nslab import viz
viz.FillTable(["Ada Lovelace", "Alan Turing", "Ada Lovelace"])
"""


def test_a_student_types_an_example_and_the_table_fills_in(server, tmp_path):
    with running(FILL_TABLE, server, tmp_path) as page:
        table = page.locator(".widget-vbox")
        filled = table.get_by_role("note")

        def enter(placeholder, row, text):
            box = table.get_by_placeholder(placeholder).nth(row)
            box.fill(text)
            box.press("Enter")

        expect(table.get_by_role("status")).to_contain_text("Type the output for one row")
        enter("type an example", 0, "Lovelace, A.")
        expect(filled).to_have_text(["Lovelace, A.", "Turing, A.", "Lovelace, A."])
        expect(table.get_by_role("status")).to_contain_text("Const(', ')")
        enter("type an example", 2, "<i>Ada</i>")
        expect(table.get_by_role("alert")).to_contain_text("both 'Lovelace, A.' and '<i>Ada</i>'")
        enter("type an example", 2, "")
        enter("input", 1, "Лев <b>$x$</b>")
        expect(filled.nth(1)).to_have_text("<b>$x$</b>, Л.")
        expect(table.locator("p b, p i, mjx-container")).to_have_count(0)
