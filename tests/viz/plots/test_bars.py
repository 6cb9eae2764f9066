"""Groups of bars."""

import pytest

from nslab import viz


def test_each_groups_bars_are_centred_on_it_even_when_a_series_lacks_the_group():
    ax = viz.grouped_bars({"LSTM": {"short": 90, "long": 20}, "rules": {"short": 100}}, "accuracy")
    assert [label.get_text() for label in ax.get_xticklabels()] == ["short", "long"]
    assert [bar.get_height() for bar in ax.patches] == [90, 20, 100]
    centres = [bar.get_x() + bar.get_width() / 2 for bar in ax.patches]
    assert centres == pytest.approx([-0.2, 1, 0.2])
