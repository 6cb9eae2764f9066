"""A small grid world for parameterised skills, after the Minecraft world of Oh, Singh, Lee and Kohli (2017)."""

import random
from collections.abc import Mapping
from typing import NamedTuple

from nslab.errors import InputError, require_one_of

Square = tuple[int, int]
"""(x, y), with x growing to the east and y to the north."""

GRID_TOOLS = ("key", "cup", "hat", "box", "pen", "map", "axe", "net")
GRID_ANIMALS = ("cat", "cow", "pig", "hen", "fox", "owl", "bat", "bee")
GRID_MOVES = {"north": (0, 1), "south": (0, -1), "east": (1, 0), "west": (-1, 0)}
GRID_ACTIONS = (*GRID_MOVES, "pick up", "transform")
MAX_SIZE = 20


class GridWorld(NamedTuple):
    """One moment in a square room. No two things share a square or a name."""

    agent: Square
    things: Mapping[str, Square]
    deeds: tuple[tuple[str, str], ...] = ()
    """Each (action, thing) that has been picked up or transformed so far."""
    size: int = 5
    seed: int = 0
    """Decides where things reappear."""

    def after(self, action: str) -> "GridWorld":
        """The next moment. A thing that is picked up or transformed reappears on another free square.

        Walking into a wall changes nothing, and nor does acting on an empty square.
        """
        require_one_of("the action", action, GRID_ACTIONS)
        if action in GRID_MOVES:
            return self._after_move(action)
        for thing, square in self.things.items():
            if square == self.agent:
                return self._after_deed(action, thing)
        return self

    def _after_move(self, move: str) -> "GridWorld":
        x, y = self.agent
        east, north = GRID_MOVES[move]
        inside = 0 <= x + east < self.size and 0 <= y + north < self.size
        return self._replace(agent=(x + east, y + north)) if inside else self

    def _after_deed(self, action: str, thing: str) -> "GridWorld":
        taken = set(self.things.values())
        free = [square for square in _squares(self.size) if square not in taken]
        rng = random.Random(f"{self.seed} {len(self.deeds)}")
        new_square = rng.choice(free or [self.agent])
        return self._replace(things={**self.things, thing: new_square}, deeds=(*self.deeds, (action, thing)))


def sample_grid_world(thing: str, seed: int, *, things: int = 4, size: int = 5) -> GridWorld:
    """A room that holds `thing` and others, `things` in all, in random order. The agent starts on an empty square."""
    names = GRID_TOOLS + GRID_ANIMALS
    require_one_of("the thing", thing, names)
    if not isinstance(size, int) or not 2 <= size <= MAX_SIZE:
        raise InputError(f"size must be a whole number from 2 to {MAX_SIZE}; got {size!r}")
    most = min(len(names), size * size - 1)
    if not isinstance(things, int) or not 1 <= things <= most:
        raise InputError(f"a room of size {size} holds 1 to {most} things; got {things!r}")
    rng = random.Random(seed)
    others = [name for name in names if name != thing]
    present = [thing, *rng.sample(others, things - 1)]
    rng.shuffle(present)
    agent, *squares = rng.sample(_squares(size), things + 1)
    return GridWorld(agent, dict(zip(present, squares)), size=size, seed=seed)


def _squares(size: int) -> list[Square]:
    return [(x, y) for x in range(size) for y in range(size)]
