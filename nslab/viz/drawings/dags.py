"""A directed graph with labelled arrows, from left to right. Graphviz is given only sizes, never the text."""

from collections.abc import Collection, Mapping
from typing import Any

from nslab.errors import InputError
from nslab.viz.canvas import svg
from nslab.viz.canvas.graphs import MAX_ARROWS, MAX_NODES, POINTS_PER_INCH, RADIUS, place, printable, ring
from nslab.viz.canvas.style import INK, PAPER, RED

_SIZE, _LINE = 12, 15


def draw_dag(edges: Mapping[tuple[Any, Any], str], marked: Collection[tuple[Any, Any]] = ()) -> svg.Drawing:
    """`edges` gives the label of each (tail, head), which may have several lines. Marked arrows are red."""
    nodes = list(dict.fromkeys(node for ends in edges for node in ends))
    if len(nodes) > MAX_NODES or len(edges) > MAX_ARROWS:
        raise InputError(f"a drawing holds at most {MAX_NODES} nodes and {MAX_ARROWS} arrows")
    if not edges:
        return svg.Drawing(0, 0, "", "an empty graph").captioned("(no edges)")
    labels = {ends: [printable(line) for line in label.split("\n")] for ends, label in edges.items()}
    halves = [max(RADIUS, svg.text_width(printable(node)) / 2 + 8) for node in nodes]
    lines = ["rankdir=LR nodesep=0.12 ranksep=0.15 node [fixedsize=true height=0.5] edge [arrowsize=0.8]"]
    lines += [f"{number} [width={2 * half / POINTS_PER_INCH:.2f}]" for number, half in enumerate(halves)]
    for (tail, head), label in labels.items():
        size = f'WIDTH="{max(svg.text_width(line, _SIZE) for line in label) + 8:.0f}" HEIGHT="{_LINE * len(label) + 4}"'
        space = f'<<TABLE BORDER="0" CELLSPACING="0"><TR><TD {size}></TD></TR></TABLE>>'
        lines.append(f"{nodes.index(tail)} -> {nodes.index(head)} [label={space}]")
    graph, parts = place("digraph {\n" + "\n".join(lines) + "\n}"), []
    for (first, second), edge in graph.edges.items():
        ends, (x, y) = (nodes[int(first)], nodes[int(second)]), graph.point(edge["lp"])
        parts.append(graph.arrow(edge, marked=ends in marked))
        for number, line in enumerate(labels[ends]):
            down = _LINE * (number - (len(labels[ends]) - 1) / 2)
            parts.append(svg.text(x, y + down, line, size=_SIZE, colour=RED if ends in marked else INK))
    for node in graph.nodes:
        centre, number = graph.point(node["pos"]), int(node["name"])
        parts += [
            ring(centre, halves[number], 0, PAPER, INK, 1.2),
            svg.text(*centre, printable(nodes[number])),
        ]
    return svg.Drawing(
        graph.width, graph.height, "".join(parts), f"a graph of {len(nodes)} nodes and {len(edges)} arrows"
    )
