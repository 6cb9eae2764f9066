"""A path through a cloud of points."""

import math

import pytest

from nslab import viz
from nslab.errors import InputError
from tests.support.pictures import elements, position, texts


def test_a_trajectory_ends_on_its_point_with_y_upwards():
    drawing = viz.draw_trajectory([(0, 0), (4, 1)], ["red", "blue"], [(0, 0), (4, 1)], labels=("<x>", "y"))
    low, high, end = (position(circle, "cx", "cy") for circle in elements(drawing.svg, "circle"))
    assert end == high and high[0] > low[0] and high[1] < low[1]
    assert texts(drawing.svg) == ["<x>", "y"]
    assert "nan" not in viz.draw_trajectory([(1, 1)], ["red"], [(1, 1)]).svg
    for cloud, colours in [([(0, 0, 0)], ["red"]), ([(0, math.nan)], ["red"]), ([], []), ([(0, 0)], [])]:
        with pytest.raises(InputError, match="points"):
            viz.draw_trajectory(cloud, colours, [(0, 0)])
