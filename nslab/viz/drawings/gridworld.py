"""A grid world from above, with a line under it for what the agent has done."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from nslab.data.composition.gridworld import GridWorld, Square
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, INK, RULE, ink_on

_CELL, _LINE = 46, 18


def draw_grid_world(world: GridWorld, colours: Mapping[str, Any] | None = None) -> svg.Drawing:
    """The agent is a ring and north is up. `colours` fills things by name."""

    def centre(square: Square) -> tuple[float, float]:
        return (square[0] + 0.5) * _CELL, (world.size - square[1] - 0.5) * _CELL

    side = world.size * _CELL
    parts = []
    for at in range(0, side + 1, _CELL):
        parts += [svg.line((at, 0), (at, side), colour=RULE), svg.line((0, at), (side, at), colour=RULE)]
    for thing, square in world.things.items():
        (x, y), fill = centre(square), (colours or {}).get(thing, RULE)
        parts += [svg.box(x - 16, y - 10, 32, 20, fill), svg.text(x, y, thing, colour=ink_on(fill), size=13)]
    x, y = centre(world.agent)
    parts.append(f'<circle cx="{x}" cy="{y}" r="20" fill="none" stroke="{INK}" stroke-width="3"/>')
    done = [f"{action} {thing} × {times}" for (action, thing), times in Counter(world.deeds).items()]
    lines = done or ["no deeds yet"]
    for row, line in enumerate(lines):
        parts.append(svg.text(0, side + (row + 0.8) * _LINE, line, colour=FAINT_INK, size=13, anchor="start"))
    width = max(side, *(svg.text_width(line, 13) for line in lines))
    description = f"a room with the agent at {world.agent}, and {', '.join(world.things) or 'nothing else'}"
    return svg.Drawing(width, side + (len(lines) + 0.3) * _LINE, "".join(parts), description)
