import base64
import html
import re
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from nslab import viz
from nslab.errors import InputError
from nslab.structures import DependencyTree, Tree
from nslab.transitions import Action, ArcStandard, TopDown, TransitionSystem
from tests.support.transition_examples import CAT, CONTROL, ArcEager


def picture(widget):
    return base64.b64decode(re.search(r"base64,([^\"]+)", widget.view.value)[1]).decode()


def described(widget):
    return ElementTree.fromstring(picture(widget)).get("aria-label")


def press(game, moves):
    for move in moves.split():
        assert not game.buttons[move].disabled
        game.buttons[move].click()
    return html.unescape(re.sub("<.*?>", "", game.status.value))


class Pile(NamedTuple):
    stack: tuple
    buffer: tuple


class Flat(TransitionSystem):
    """A system with a state of its own, and nothing but the required methods."""

    moves = ("TAKE",)

    def start(self, words):
        return Pile((), tuple(words))

    def legal(self, state):
        return ["TAKE"] if state.buffer else []

    def step(self, state, action):
        return Pile(state.stack + state.buffer[:1], state.buffer[1:])

    def result(self, state):
        return Tree("S", state.stack)

    def oracle(self, tree):
        return [Action("TAKE")] * len(tree.leaves())


def test_the_stepper_shows_stack_buffer_action_and_arcs():
    stepper = viz.TransitionStepper(ArcStandard(), CONTROL)
    assert stepper.counter.value == "step 1 of 11"
    stepper.go_to(5)
    assert described(stepper) == (
        "stack: ROOT has good control; buffer: .; next: LEFT-ARC(amod); "
        "dependencies of He has good control .: nsubj(has, He)"
    )
    bundle, _ = stepper._repr_mimebundle_()
    assert "next: RIGHT-ARC(obj)" in bundle["image/svg+xml"] and viz.widgets.views.WIDGET_MIME in bundle


def test_the_words_stay_put_while_the_tree_grows():
    stepper, heights = viz.TransitionStepper(ArcStandard(), CONTROL), set()
    for index in range(11):
        stepper.go_to(index)
        heights.add(ElementTree.fromstring(picture(stepper)).get("height"))
    assert len(heights) == 1


def test_the_stepper_shows_open_phrases_as_a_tree():
    stepper = viz.TransitionStepper(TopDown(generative=True), [], TopDown(generative=True).oracle(CAT))
    stepper.go_to(7)
    assert described(stepper) == (
        "stack: (S (NP The hungry cat) (VP; next: GEN(meows); tree (S (NP The hungry cat) (VP))"
    )


def test_probabilities_come_from_a_function_or_a_list_and_include_the_action_taken():
    chances = {Action("LEFT-ARC", label): 0.18 + n / 100 for n, label in enumerate("abcde")} | {"SHIFT": 0.0}
    for given in (lambda state: chances, [chances] * 10):
        stepper = viz.TransitionStepper(ArcStandard(), CONTROL, probabilities=given)
        assert "model: 0.22 LEFT-ARC(e), 0.21 LEFT-ARC(d), 0.20 LEFT-ARC(c), 0.00 SHIFT;" in described(
            stepper
        )


def test_a_system_with_its_own_state_can_be_watched_and_played():
    gold = Tree("S", ["a", "b"])
    stepper = viz.TransitionStepper(Flat(), gold)
    stepper.next.click()
    assert described(stepper) == "stack: a; buffer: b; next: TAKE"
    assert press(viz.TransitionGame(Flat(), gold), "TAKE TAKE") == "You have built the gold tree."


@pytest.mark.parametrize(
    ("system", "gold", "moves"),
    [
        (
            ArcStandard(),
            CONTROL,
            "SHIFT SHIFT SHIFT SHIFT LEFT-ARC RIGHT-ARC SHIFT RIGHT-ARC LEFT-ARC RIGHT-ARC",
        ),
        (ArcEager(), CONTROL, "SHIFT LEFT RIGHT SHIFT LEFT RIGHT POP RIGHT POP POP"),
        (TopDown(), CAT, "NT NT SHIFT SHIFT SHIFT REDUCE NT SHIFT REDUCE SHIFT REDUCE"),
        (TopDown(generative=True), CAT, "NT NT GEN GEN GEN REDUCE NT GEN REDUCE GEN REDUCE"),
    ],
    ids=["not the oracle's way", "arc-eager", "top-down", "generative"],
)
def test_any_derivation_of_the_gold_tree_wins(system, gold, moves):
    game = viz.TransitionGame(system, gold)
    assert press(game, moves) == "You have built the gold tree."
    assert system.result(game.state) == gold
    assert all(button.disabled for button in game.buttons.values())


def test_the_game_names_the_action_that_lost_the_tree_until_it_is_undone():
    game = viz.TransitionGame(ArcStandard(), CONTROL)
    assert game.buttons["LEFT-ARC"].disabled and game.back.disabled
    assert press(game, "SHIFT SHIFT LEFT-ARC SHIFT") == "The gold tree can still be reached."
    lost = "The gold tree is lost: action 5, RIGHT-ARC(?), put it out of reach. SHIFT would have kept it."
    assert press(game, "RIGHT-ARC") == press(game, "SHIFT RIGHT-ARC") == lost
    assert "nsubj(has, He), × ?(has, good), obj(has, control)" in described(game)
    for _ in range(3):
        game.back.click()
    assert press(game, "") == "The gold tree can still be reached."
    game.again.click()
    assert game.actions == [] and game.state == ArcStandard().start(CONTROL.words)


def test_the_game_can_ask_for_labels():
    game = viz.TransitionGame(TopDown(generative=True), CAT, ask_labels=True)
    game.label.value = "S"
    assert press(game, "NT NT GEN").endswith(
        "action 2, NT(S), put it out of reach. NT(NP) would have kept it."
    )
    assert str(game.actions[-1]) == "GEN(The)"


def test_the_game_says_when_the_tree_was_never_in_reach():
    crossing = DependencyTree("a b c".split(), [3, 0, 2], ["x"] * 3)
    assert press(viz.TransitionGame(ArcStandard(), crossing), "SHIFT").startswith("No actions of this system")


def test_a_fault_in_the_readers_system_is_shown():
    class Faulty(Flat):
        def step(self, state, action):
            return state.stack[5]

        def reachable(self, state, gold):
            return True

    assert press(viz.TransitionGame(Faulty(), CAT), "TAKE") == "IndexError: tuple index out of range"


def test_words_and_labels_stay_text():
    gold = Tree("<b>", ["<script>", "&\x00"])
    game = viz.TransitionGame(TopDown(generative=True), gold)
    press(game, "NT GEN NT")
    assert "<script>" not in game.view.value and "<b>" not in game.status.value + game.view.value
    assert "<script>" in [element.text for element in ElementTree.fromstring(picture(game)).iter()]


def test_wrong_arguments_are_refused_with_the_cause():
    system, long = ArcStandard(), DependencyTree(["a"] * 500, range(500), ["x"] * 500)
    for arguments, options, message in [
        ([CONTROL.words], {}, "give a tree"),
        ([long], {}, "at most 1000 frames"),
        ([CONTROL], {"probabilities": [{}]}, "10 actions but 1 sets"),
        ([CONTROL], {"probabilities": lambda state: {"SHIFT": -2.5}}, "apply a softmax"),
        ([CONTROL, ["LEFT-ARC"]], {}, "action 1: LEFT-ARC is not legal"),
    ]:
        with pytest.raises(InputError, match=message):
            viz.TransitionStepper(system, *arguments, **options)


def test_the_line_to_a_word_goes_around_its_sisters():
    lines = re.findall(r'points="(.*?)"', viz.draw_tree(CAT).svg)
    (bent,) = [[point.split(",") for point in line.split()] for line in lines if line.count(",") == 3]
    assert bent[1][0] == bent[2][0] != bent[0][0]
