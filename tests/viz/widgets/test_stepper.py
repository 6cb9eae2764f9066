"""Stepping through pictures."""

import itertools

import pytest

from nslab import viz
from nslab.structures import Tree
from nslab.viz.widgets.views import WIDGET_MIME
from tests.support.pictures import shown_svg


def test_the_buttons_and_the_player_move_through_the_frames():
    stepper = viz.Stepper([(Tree("N", [word]), f"caption {word}") for word in ["one", "two", "three"]])
    bundle, _ = stepper._repr_mimebundle_()
    assert "three" in bundle["image/svg+xml"] and bundle[WIDGET_MIME]["model_id"] == stepper.widget.model_id
    assert "caption one" in shown_svg(stepper) and stepper.back.disabled
    stepper.next.click()
    assert "two" in shown_svg(stepper) and stepper.counter.value == "step 2 of 3"
    stepper.play.value = 2
    stepper.next.click()
    assert "three" in shown_svg(stepper) and stepper.next.disabled
    stepper.back.click()
    assert stepper.play.value == 1


@pytest.mark.parametrize("frames", [[], itertools.repeat(Tree("X"))])
def test_a_stepper_refuses_no_frames_and_endless_ones(frames):
    with pytest.raises(ValueError, match="frame"):
        viz.Stepper(frames)
