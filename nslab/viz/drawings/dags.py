"""A directed graph with labelled arrows, from left to right. Graphviz is given only sizes, never the text."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

from nslab.errors import InputError
from nslab.viz.canvas import svg
from nslab.viz.canvas.graphs import (
    MAX_ARROWS,
    MAX_NODES,
    NODE_RADIUS,
    POINTS_PER_INCH,
    place,
    printable,
    ring,
)
from nslab.viz.canvas.style import INK, PAPER, RED

_FONT_SIZE = 12
_LINE_HEIGHT = 15

Edge = tuple[Any, Any]
"""A tail and a head."""


def draw_dag(edges: Mapping[Edge, str], marked: Collection[Edge] = ()) -> svg.Drawing:
    """`edges` gives the label of each (tail, head), which may have several lines. Marked arrows are red."""
    nodes = list(dict.fromkeys(chain.from_iterable(edges)))
    if len(nodes) > MAX_NODES or len(edges) > MAX_ARROWS:
        raise InputError(f"a drawing holds at most {MAX_NODES} nodes and {MAX_ARROWS} arrows")
    if not edges:
        return svg.Drawing(0, 0, "", "an empty graph").captioned("(no edges)")
    labels = {ends: list(map(printable, label.split("\n"))) for ends, label in edges.items()}
    graph = place(_dot(nodes, labels))

    parts = []
    for (tail, head), edge in graph.edges.items():
        ends = (nodes[int(tail)], nodes[int(head)])
        parts.append(graph.arrow(edge, marked=ends in marked))
        label_centre = graph.point(edge["lp"])
        parts.append(_label(labels[ends], label_centre, RED if ends in marked else INK))
    for record in graph.nodes:
        node = nodes[int(record["name"])]
        centre = graph.point(record["pos"])
        parts.append(ring(centre, _half_width(node), INK, fill=PAPER))
        parts.append(svg.text(*centre, printable(node)))
    description = f"a graph of {len(nodes)} nodes and {len(edges)} arrows"
    return svg.Drawing(graph.width, graph.height, "".join(parts), description)


def _dot(nodes: Sequence[Any], labels: Mapping[Edge, list[str]]) -> str:
    """The graph in the DOT language, with a number for each node and an empty table for each label."""
    statements = [
        "rankdir=LR nodesep=0.12 ranksep=0.15 node [fixedsize=true height=0.5] edge [arrowsize=0.8]"
    ]
    for number, node in enumerate(nodes):
        inches = 2 * _half_width(node) / POINTS_PER_INCH
        statements.append(f"{number} [width={inches:.2f}]")
    for (tail, head), lines in labels.items():
        width = max(svg.text_width(line, _FONT_SIZE) for line in lines) + 8
        height = _LINE_HEIGHT * len(lines) + 4
        cell = f'<TD WIDTH="{width:.0f}" HEIGHT="{height}"></TD>'
        table = f'<TABLE BORDER="0" CELLSPACING="0"><TR>{cell}</TR></TABLE>'
        statements.append(f"{nodes.index(tail)} -> {nodes.index(head)} [label=<{table}>]")
    return "\n".join(["digraph {", *statements, "}"])


def _half_width(node: Any) -> float:
    return max(NODE_RADIUS, svg.text_width(printable(node)) / 2 + 8)


def _label(lines: Sequence[str], centre: svg.Point, colour: str) -> str:
    x, y = centre
    parts = []
    for number, line in enumerate(lines):
        below_centre = _LINE_HEIGHT * (number - (len(lines) - 1) / 2)
        parts.append(svg.text(x, y + below_centre, line, size=_FONT_SIZE, colour=colour))
    return "".join(parts)
