"""Whatever a word holds, it is drawn as text."""

import pytest

from nslab import viz
from nslab.structures import Tree
from nslab.training import Progress
from nslab.viz.plots.live import draw_progress
from tests.support.pictures import texts

MARKUP = '</text><script>alert("&")</script>$\\frac$'


def test_markup_in_a_drawing_stays_text():
    tree = viz.draw_tree(Tree(MARKUP, [MARKUP, "\0"]), notes={(): MARKUP}).captioned(MARKUP)
    rows = viz.draw_rows([(MARKUP, [MARKUP])], header=[MARKUP])
    curve = draw_progress(Progress(MARKUP, [1.0], 2, 0, 1))
    assert texts(viz.beside(tree, rows, curve).svg).count(MARKUP) == 8


@pytest.mark.filterwarnings("ignore:constrained_layout")
def test_dollar_signs_in_a_plot_are_not_read_as_a_formula():
    heat_map = viz.attention_map([[1.0]], [MARKUP], [MARKUP], title=MARKUP)
    bars = viz.grouped_bars({MARKUP: {MARKUP: 1}, "b": {"c": 2}}, "y")
    for ax in (heat_map, bars):
        ax.figure.canvas.draw()  # as a formula, the label would raise here
        assert ax.get_xticklabels()[0].get_text() == MARKUP
