"""Watching a derivation."""

from xml.etree import ElementTree

import pytest

from nslab import viz
from nslab.errors import InputError
from nslab.structures import DependencyTree, Tree
from nslab.transitions import Action, ArcStandard, TopDown
from nslab.viz.widgets.views import WIDGET_MIME
from tests.support.pictures import shown_description, shown_svg
from tests.support.transition_examples import CAT, CONTROL, Flat


def test_the_stepper_shows_stack_buffer_action_and_arcs():
    stepper = viz.TransitionStepper(ArcStandard(), CONTROL)
    assert stepper.counter.value == "step 1 of 11"
    stepper.go_to(5)
    assert shown_description(stepper) == (
        "stack: ROOT has good control; buffer: .; next: LEFT-ARC(amod); "
        "dependencies of He has good control .: nsubj(has, He)"
    )
    bundle, _ = stepper._repr_mimebundle_()
    assert "next: RIGHT-ARC(obj)" in bundle["image/svg+xml"] and WIDGET_MIME in bundle


def test_the_words_stay_put_while_the_tree_grows():
    stepper = viz.TransitionStepper(ArcStandard(), CONTROL)
    heights = set()
    for index in range(11):
        stepper.go_to(index)
        heights.add(ElementTree.fromstring(shown_svg(stepper)).get("height"))
    assert len(heights) == 1


def test_the_stepper_shows_open_phrases_as_a_tree():
    stepper = viz.TransitionStepper(TopDown(generative=True), [], TopDown(generative=True).oracle(CAT))
    stepper.go_to(7)
    assert shown_description(stepper) == (
        "stack: (S (NP The hungry cat) (VP; next: GEN(meows); tree (S (NP The hungry cat) (VP))"
    )


def test_probabilities_come_from_a_function_or_a_list_and_include_the_action_taken():
    chances = {Action("LEFT-ARC", label): 0.18 + n / 100 for n, label in enumerate("abcde")} | {"SHIFT": 0.0}
    for probabilities in (lambda state: chances, [chances] * 10):
        stepper = viz.TransitionStepper(ArcStandard(), CONTROL, probabilities=probabilities)
        bars = "model: 0.22 LEFT-ARC(e), 0.21 LEFT-ARC(d), 0.20 LEFT-ARC(c), 0.00 SHIFT;"
        assert bars in shown_description(stepper)


def test_wrong_arguments_are_refused_with_the_cause():
    long = DependencyTree(["a"] * 500, range(500), ["x"] * 500)
    for arguments, options, message in [
        ([CONTROL.words], {}, "give a tree"),
        ([long], {}, "at most 1000 frames"),
        ([CONTROL], {"probabilities": [{}]}, "10 actions but 1 sets"),
        ([CONTROL], {"probabilities": lambda state: {"SHIFT": -2.5}}, "apply a softmax"),
        ([CONTROL, ["LEFT-ARC"]], {}, "action 1: LEFT-ARC is not legal"),
    ]:
        with pytest.raises(InputError, match=message):
            viz.TransitionStepper(ArcStandard(), *arguments, **options)


def test_a_system_with_its_own_state_can_be_watched():
    stepper = viz.TransitionStepper(Flat(), Tree("S", ["a", "b"]))
    stepper.next.click()
    assert shown_description(stepper) == "stack: a; buffer: b; next: TAKE"
