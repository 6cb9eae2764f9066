"""Drawings of directed graphs."""

import pytest

from nslab import viz
from nslab.errors import InputError
from tests.support.pictures import texts

MARKUP = '<b a="1">$x$ & \\N'


def test_a_dag_shows_every_node_and_line_as_text():
    edges = {(0, MARKUP): f"one\n{MARKUP}", (MARKUP, (1, 2)): "two", (0, (1, 2)): "three"}
    drawing = viz.draw_dag(edges, marked=[(0, (1, 2))])
    assert sorted(texts(drawing.svg)) == sorted(["0", MARKUP, "(1, 2)", "one", MARKUP, "two", "three"])
    assert drawing.svg.count('stroke-width="3"') == 1
    assert texts(viz.draw_dag({}).svg) == ["(no edges)"]
    with pytest.raises(InputError, match="at most"):
        viz.draw_dag({(n, n + 1): "" for n in range(100)})
