"""The parts of a drawn graph: labels, arrows and rings, at the places that Graphviz chose."""

import math
from dataclasses import dataclass
from typing import Any

from nslab.viz.canvas.layout import lay_out
from nslab.viz.canvas.style import FAINT_INK, RED

MAX_NODES, MAX_ARROWS, MAX_LABEL = 60, 240, 200
POINTS_PER_INCH, RADIUS = 72, 18

Point = tuple[float, float]


@dataclass(frozen=True)
class Placed:
    """A graph that has been laid out. Its nodes and edges are Graphviz's records of them."""

    width: float
    height: float
    nodes: list[dict[str, Any]]
    edges: dict[tuple[str, str], dict[str, Any]]
    """By the names of the tail and the head."""

    def point(self, text: str) -> Point:
        """A position in a record, turned so that y runs down the page."""
        x, y = map(float, text.split(",")[-2:])
        return x, self.height - y

    def arrow(self, edge: dict[str, Any], *, marked: bool) -> str:
        tip, *curve = map(self.point, edge["pos"].split())
        colour, (x, y) = RED if marked else FAINT_INK, curve[-1]
        scale = (4.5 if marked else 3.2) / (math.dist(tip, (x, y)) or 1)
        dx, dy = (tip[1] - y) * scale, (x - tip[0]) * scale
        first, *rest = (f"{x:.1f},{y:.1f}" for x, y in curve)
        head = " ".join(f"{x:.1f},{y:.1f}" for x, y in [tip, (x + dx, y + dy), (x - dx, y - dy)])
        stroke = f'fill="none" stroke="{colour}" stroke-width="{3 if marked else 1.2}"'
        return f'<path d="M{first} C{" ".join(rest)}" {stroke}/><polygon points="{head}" fill="{colour}"/>'


def place(source: str) -> Placed:
    """Lay out a graph in the DOT language, which has at most one edge from any node to any other."""
    graph = lay_out(source)
    width, height = map(float, graph["bb"].split(",")[2:])
    names = {node["_gvid"]: node["name"] for node in graph["objects"]}
    edges = {(names[edge["tail"]], names[edge["head"]]): edge for edge in graph["edges"]}
    return Placed(width, height, graph["objects"], edges)


def printable(value: Any) -> str:
    """Any value as a label: one line, never empty, and at most `MAX_LABEL` characters."""
    name = "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value)) or "ε"
    return name if len(name) <= MAX_LABEL else name[: MAX_LABEL - 1] + "…"


def ring(centre: Point, half: float, grown: float, fill: str, colour: str, width: float) -> str:
    """A node's outline, reaching `half` to each side of its centre, and `grown` further all round."""
    shape = f'cx="{centre[0]:.1f}" cy="{centre[1]:.1f}" rx="{half + grown:.1f}" ry="{RADIUS + grown:.1f}"'
    return f'<ellipse {shape} fill="{fill}" stroke="{colour}" stroke-width="{width}"/>'
