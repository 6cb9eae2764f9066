import base64
import itertools
import re
from xml.etree import ElementTree

import pytest
import torch
from hypothesis import given

from nslab import viz
from nslab.structures import Tree
from nslab.training import Progress
from nslab.viz.canvas.svg import text_width
from nslab.viz.plots.live import draw_progress
from nslab.viz.widgets.views import WIDGET_MIME
from tests.support.random_trees import trees

HOSTILE = '</text><script>alert("&")</script>$\\frac$'


def texts(drawing):
    """Each piece of text with its place on the page."""
    found, pending = [], [(ElementTree.fromstring(drawing.svg), 0)]
    while pending:
        element, x = pending.pop()
        x += float(re.match(r"translate\(([-\d.]+)", element.get("transform", "translate(0"))[1])
        if element.tag.endswith("text"):
            found.append((float(element.get("y")), x + float(element.get("x")), element.text))
        pending += [(child, x) for child in element]
    return sorted(found)


@given(trees)
def test_words_are_in_order_and_nothing_overlaps_or_is_cut_off(tree):
    drawing = viz.draw_tree(tree)
    rows = [list(row) for _, row in itertools.groupby(texts(drawing), key=lambda item: item[0])]
    assert [word for *_, word in rows[-1]] == tree.leaves()
    for row in rows:
        edges = [x + side * text_width(word) / 2 for _, x, word in row for side in (-1, 1)]
        assert edges == sorted(edges) and edges[0] >= 0 and edges[-1] <= drawing.width + 24


def test_equal_nodes_can_be_coloured_apart():
    tree = Tree.from_string("(S (N a) (N a))")
    assert viz.draw_tree(tree, colours={(1,): "red"}).svg.count("#ff0000") == 1
    assert (
        viz.draw_tree(tree, colours=lambda n: (1, 0, 0) if n.label == "N" else None).svg.count("#ff0000") == 2
    )
    with pytest.raises(ValueError, match="address"):
        viz.draw_tree(tree, notes={(2,): "?"})
    with pytest.raises(ValueError):
        viz.draw_tree(tree, colours={(): '"/><script/>'})


def test_the_size_limit():
    assert "w" in viz.draw_tree(Tree.from_string("(X " * 1999 + "w" + ")" * 1999)).svg
    with pytest.raises(ValueError, match="2000 nodes"):
        viz.draw_tree(Tree("X", ["w"] * 2000))


@pytest.mark.filterwarnings("ignore:constrained_layout")
def test_words_stay_text():
    tree = viz.draw_tree(Tree(HOSTILE, [HOSTILE, "\0"]), notes={(): HOSTILE}).captioned(HOSTILE)
    rows = viz.draw_rows([(HOSTILE, [HOSTILE])], header=[HOSTILE])
    curve = draw_progress(Progress(HOSTILE, [1.0], 2, 0, 1))
    assert [text for *_, text in texts(viz.beside(tree, rows, curve))].count(HOSTILE) == 8
    viz.attention_map([[1.0]], [HOSTILE], [HOSTILE], title=HOSTILE).figure.canvas.draw()
    viz.grouped_bars({HOSTILE: {HOSTILE: 1}, "b": {"c": 2}}, "y").figure.canvas.draw()


def test_attention_map():
    ax = viz.attention_map(torch.tensor([[0.25, 0.75]], requires_grad=True), ["a", "b"], ["X"])
    assert ax.images[0].get_array().tolist() == [[0.25, 0.75]]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]
    with pytest.raises(ValueError, match=r"\[2, 1\].*got \[1, 2\]"):
        viz.attention_map([[0.25, 0.75]], ["X"], ["a", "b"])


@pytest.mark.parametrize("losses", [[], [0.0], [1.0] * 5, [-1.0, 3.0], [10.0**-n for n in range(9)] * 100])
def test_any_loss_curve_can_be_drawn(losses):
    assert not re.search("nan|inf", draw_progress(Progress("x", losses, 900, 0, 1.0)).svg)


def shown(widget):
    return base64.b64decode(re.search('base64,(.*)"', widget.view.value)[1]).decode()


def test_stepper():
    stepper = viz.Stepper([(Tree("N", [word]), f"caption {word}") for word in ["one", "two", "three"]])
    bundle, _ = stepper._repr_mimebundle_()
    assert "three" in bundle["image/svg+xml"] and bundle[WIDGET_MIME]["model_id"] == stepper.widget.model_id
    assert "caption one" in shown(stepper) and stepper.back.disabled
    stepper.next.click()
    assert "two" in shown(stepper) and stepper.counter.value == "step 2 of 3"
    stepper.play.value = 2
    stepper.next.click()
    assert "three" in shown(stepper) and stepper.next.disabled
    stepper.back.click()
    assert stepper.play.value == 1


@pytest.mark.parametrize("frames", [[], itertools.repeat(Tree("X"))])
def test_a_stepper_refuses_no_frames_and_endless_ones(frames):
    with pytest.raises(ValueError, match="frame"):
        viz.Stepper(frames)


def test_prompt_shows_pictures_and_advice():
    prompt = viz.Prompt(Tree.from_string, "(N cat)")
    prompt.box.value = "(N dog)"
    assert "dog" in shown(prompt) and "cat" in prompt._repr_mimebundle_()["image/svg+xml"]
    prompt.box.value = "<b>"
    assert "&lt;b&gt;" in prompt.view.value and "<b>" not in prompt.view.value
    figure = viz.Prompt(lambda word: viz.attention_map([[1]], [word], [word]), "a")._repr_mimebundle_()
    assert base64.b64decode(figure["image/png"]).startswith(b"\x89PNG")
