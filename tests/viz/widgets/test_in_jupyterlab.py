"""The widgets, in the real JupyterLab and a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import needs_browser
from tests.support.jupyterlab import running

pytestmark = [needs_browser, pytest.mark.slow]

TRANSITIONS = """
from nslab import transitions, viz
from nslab.structures import DependencyTree, Tree
tree = DependencyTree(["He", "owes", "$x$", "<b>"], [2, 0, 2, 2], ["nsubj", "root", "<i>$obj$", "punct"])
display(viz.TransitionGame(transitions.ArcStandard(), tree))
cat = Tree.from_string("(S (NP cats) (VP purr))")
display(viz.TransitionStepper(transitions.TopDown(), cat, probabilities=lambda state: {"SHIFT": 0.25}))
display(viz.TransitionGame(transitions.TopDown(generative=True), cat, ask_labels=True))
"""


def test_a_student_watches_a_derivation_and_plays_two(tmp_path):
    with running(TRANSITIONS, tmp_path, height=2000) as page:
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


AUTOMATON = """
from nslab import viz
from nslab.symbolic import tomita
path, dfa = [(0, 0), (1, 2), (2, 1)], tomita(4)
left = [viz.draw_trajectory(path, viz.PALETTE[:3], path[: n + 1]) for n in range(3)]
viz.Stepper((viz.beside(left[n], viz.draw_automaton(dfa, after="0" * n)), f"read {n}") for n in range(3))
"""


def test_a_student_steps_an_automaton_beside_a_trajectory(tmp_path):
    with running(AUTOMATON, tmp_path) as page:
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


def test_a_student_types_an_example_and_the_table_fills_in(tmp_path):
    with running(FILL_TABLE, tmp_path) as page:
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
