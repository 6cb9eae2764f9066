"""The curve that is shown during training."""

import re

import pytest

from nslab.training import Progress
from nslab.viz.plots.live import draw_progress


@pytest.mark.parametrize("losses", [[], [0.0], [1.0] * 5, [-1.0, 3.0], [10.0**-n for n in range(9)] * 100])
def test_any_loss_curve_can_be_drawn(losses):
    assert not re.search("nan|inf", draw_progress(Progress("x", losses, 900, 0, 1.0)).svg)


@pytest.mark.parametrize(
    ("done", "restored", "status"),
    [
        (0, 0, "step 0 of 4"),
        (1, 0, "step 1 of 4, 30 s to go, loss 2"),
        (2, 2, "step 2 of 4, loss 2"),
        (3, 2, "step 3 of 4, 10 s to go, loss 2"),
        (4, 2, "4 steps in 10 s, loss 2"),
        (4, 4, "4 steps, from a checkpoint, loss 2"),
    ],
)
def test_the_status_counts_no_time_for_restored_steps(done, restored, status):
    progress = Progress("model", [2.0] * done, 4, restored, 10.0)
    assert draw_progress(progress).description == f"model: {status}"
