from xml.etree import ElementTree

import pytest

from nslab import viz
from nslab.errors import InputError

MARKUP = '<b a="1">$x$ & \\N'


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_a_dag_shows_every_node_and_line_as_text():
    edges = {(0, MARKUP): f"one\n{MARKUP}", (MARKUP, (1, 2)): "two", (0, (1, 2)): "three"}
    drawing = viz.draw_dag(edges, marked=[(0, (1, 2))])
    assert sorted(texts(drawing.svg)) == sorted(["0", MARKUP, "(1, 2)", "one", MARKUP, "two", "three"])
    assert drawing.svg.count('stroke-width="3"') == 1
    assert texts(viz.draw_dag({}).svg) == ["(no edges)"]
    with pytest.raises(InputError, match="at most"):
        viz.draw_dag({(n, n + 1): "" for n in range(100)})


def test_the_table_fills_in_and_recovers_from_a_contradiction():
    table = viz.FillTable(["a-1", f"{MARKUP}-2", "a-1", "none"], {0: "a!"})
    assert f"{MARKUP}!" in texts(table._repr_mimebundle_()["image/svg+xml"])
    assert "&lt;b" in table.outputs[1].value and "<b " not in table.outputs[1].value
    assert "(no answer)" in table.outputs[3].value
    table.examples[2].value = "<i>"
    assert "contradict" in table.message.value and "<i>" not in table.message.value
    assert "a!" not in table.outputs[0].value
    table.inputs[2][0].value = "?"
    assert "a!" in table.outputs[0].value and "Match" in table.message.value


def test_a_misshapen_table_is_refused():
    for rows, examples in [([], {}), ([["a"], ["a", "b"]], {}), (["a"], {1: "x"}), (["a"] * 51, {})]:
        with pytest.raises(InputError):
            viz.FillTable(rows, examples)
