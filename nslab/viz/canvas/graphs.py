"""The parts of a drawn graph: labels, arrows and rings, at the places that Graphviz chose."""

import math
from dataclasses import dataclass
from typing import Any

from nslab.viz.canvas.layout import lay_out
from nslab.viz.canvas.style import FAINT_INK, RED
from nslab.viz.canvas.svg import Point, coordinates

MAX_NODES = 60
MAX_ARROWS = 240
MAX_LABEL = 200
POINTS_PER_INCH = 72
NODE_RADIUS = 18


@dataclass(frozen=True)
class PlacedGraph:
    """A graph that has been laid out. Its nodes and edges are Graphviz's records of them."""

    width: float
    height: float
    nodes: list[dict[str, Any]]
    edges: dict[tuple[str, str], dict[str, Any]]
    """By the names of the tail and the head."""

    def point(self, position: str) -> Point:
        """A position in a record, `x,y` or an arrow's tip `e,x,y`, turned so that y runs down the page."""
        x, y = map(float, position.split(",")[-2:])
        return x, self.height - y

    def arrow(self, edge: dict[str, Any], *, marked: bool) -> str:
        """An edge's curve and its arrowhead. A marked arrow is thick and red."""
        tip, start, *control_points = map(self.point, edge["pos"].split())
        colour = RED if marked else FAINT_INK
        thickness = 3 if marked else 1.2
        curve = f"M{coordinates([start])} C{coordinates(control_points)}"
        corners = _arrowhead(control_points[-1], tip, half_width=4.5 if marked else 3.2)
        return (
            f'<path d="{curve}" fill="none" stroke="{colour}" stroke-width="{thickness}"/>'
            f'<polygon points="{coordinates(corners)}" fill="{colour}"/>'
        )


def _arrowhead(base: Point, tip: Point, half_width: float) -> list[Point]:
    """The corners of a triangle, from the middle of its base and its tip."""
    x, y = base
    tip_x, tip_y = tip
    scale = half_width / (math.dist(tip, base) or 1)
    across_x = (tip_y - y) * scale  # at right angles to the arrow
    across_y = (x - tip_x) * scale
    return [tip, (x + across_x, y + across_y), (x - across_x, y - across_y)]


def place(source: str) -> PlacedGraph:
    """Lay out a graph in the DOT language, which has at most one edge from any node to any other."""
    graph = lay_out(source)
    _, _, width, height = map(float, graph["bb"].split(","))  # the bounding box
    names = {node["_gvid"]: node["name"] for node in graph["objects"]}
    edges = {(names[edge["tail"]], names[edge["head"]]): edge for edge in graph["edges"]}
    return PlacedGraph(width, height, graph["objects"], edges)


def printable(value: Any) -> str:
    """Any value as a label: one line, never empty, and at most `MAX_LABEL` characters."""
    label = "".join(map(_escaped, str(value)))
    if not label:
        return "ε"
    if len(label) > MAX_LABEL:
        return label[: MAX_LABEL - 1] + "…"
    return label


def _escaped(character: str) -> str:
    """A character that cannot be printed is written as in a Python string."""
    return character if character.isprintable() else repr(character).strip("'")


def ring(
    centre: Point,
    half_width: float,
    colour: str,
    *,
    fill: str = "none",
    offset: float = 0,
    thickness: float = 1.2,
) -> str:
    """A node's outline, reaching `half_width` to each side of its centre, and `offset` further all round."""
    x, y = centre
    shape = f'cx="{x:.1f}" cy="{y:.1f}" rx="{half_width + offset:.1f}" ry="{NODE_RADIUS + offset:.1f}"'
    return f'<ellipse {shape} fill="{fill}" stroke="{colour}" stroke-width="{thickness}"/>'
