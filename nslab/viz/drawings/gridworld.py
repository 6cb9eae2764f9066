"""A grid world from above, with a line under it for what the agent has done."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from nslab.data.composition.gridworld import GridWorld, Square
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, INK, RULE, ink_on

_CELL_SIZE = 46
_LINE_HEIGHT = 18
_FONT_SIZE = 13


def draw_grid_world(world: GridWorld, colours: Mapping[str, Any] | None = None) -> svg.Drawing:
    """The agent is a ring and north is up. `colours` fills things by name."""
    colours = colours or {}
    side = world.size * _CELL_SIZE
    parts = []
    for offset in range(0, side + 1, _CELL_SIZE):
        parts.append(svg.line((offset, 0), (offset, side), colour=RULE))
        parts.append(svg.line((0, offset), (side, offset), colour=RULE))

    for thing, square in world.things.items():
        x, y = _centre(square, world.size)
        fill = colours.get(thing, RULE)
        parts.append(svg.box(x - 16, y - 10, 32, 20, fill))
        parts.append(svg.text(x, y, thing, colour=ink_on(fill), size=_FONT_SIZE))
    x, y = _centre(world.agent, world.size)
    parts.append(f'<circle cx="{x}" cy="{y}" r="20" fill="none" stroke="{INK}" stroke-width="3"/>')

    lines = _deeds(world)
    for number, line in enumerate(lines):
        y = side + (number + 0.8) * _LINE_HEIGHT
        parts.append(svg.text(0, y, line, colour=FAINT_INK, size=_FONT_SIZE, anchor="start"))

    widest_line = max(svg.text_width(line, _FONT_SIZE) for line in lines)
    height = side + (len(lines) + 0.3) * _LINE_HEIGHT
    things = ", ".join(world.things) or "nothing else"
    description = f"a room with the agent at {world.agent}, and {things}"
    return svg.Drawing(max(side, widest_line), height, "".join(parts), description)


def _centre(square: Square, size: int) -> svg.Point:
    east, north = square
    return (east + 0.5) * _CELL_SIZE, (size - north - 0.5) * _CELL_SIZE


def _deeds(world: GridWorld) -> list[str]:
    """A line for each thing that the agent has done, with how often."""
    if not world.deeds:
        return ["no deeds yet"]
    return [f"{action} {thing} × {times}" for (action, thing), times in Counter(world.deeds).items()]
