"""Small pictures of coloured shapes, with captions and derivations, after ShapeWorld (Kuhnle and Copestake 2017)."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from nslab.data.corpus import Tokens
from nslab.data.limits import require_between
from nslab.errors import InputError, require_one_of
from nslab.structures import Tree

Floats = NDArray[np.float32]

GRID = 3
CELL = 8
"""A picture is `GRID` by `GRID` cells, of `CELL` by `CELL` pixels each."""
PLACES = GRID * GRID
MAX_SCENES = 200_000
"""Their pictures take 1.4 GB."""

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_RGB = {"blue": (0, 114, 178), "green": (0, 158, 115), "red": (213, 94, 0), "yellow": (240, 228, 66)}
# How far outside each shape a point lies, in radii: negative inside. y points down.
_OUTSIDE: dict[str, Callable[[Floats, Floats], NDArray[np.floating]]] = {
    "circle": lambda x, y: np.hypot(x, y) - 0.9,
    "cross": lambda x, y: np.maximum(np.minimum(abs(x), abs(y)) - 0.3, np.maximum(abs(x), abs(y)) - 1),
    "square": lambda x, y: np.maximum(abs(x), abs(y)) - 0.95,
    "triangle": lambda x, y: np.maximum(y - 0.95, (2 * abs(x) - y - 1.1) / 5**0.5),
}
SCENE_COLOURS = tuple(_RGB)
SCENE_SHAPES = tuple(_OUTSIDE)


@dataclass(frozen=True)
class SceneObject:
    """A coloured shape in one cell. Places count from 0, in reading order; the rest is in pixels."""

    colour: str
    shape: str
    place: int
    radius: float = 3.0
    right: float = 0.0
    down: float = 0.0

    def __post_init__(self) -> None:
        require_one_of("the colour", self.colour, SCENE_COLOURS)
        require_one_of("the shape", self.shape, SCENE_SHAPES)
        require_between("the place", self.place, 0, PLACES - 1)
        stays_in_cell = all(self.radius + abs(offset) <= CELL / 2 for offset in (self.right, self.down))
        if not (self.radius > 0 and stays_in_cell):
            raise InputError(
                f"an object needs a positive radius, and must stay within {CELL // 2} pixels of its cell's "
                f"centre; got radius {self.radius}, right {self.right} and down {self.down}"
            )


@dataclass(frozen=True)
class Scene:
    """Objects in different cells. Their order means nothing."""

    objects: tuple[SceneObject, ...]

    def __post_init__(self) -> None:
        places = [thing.place for thing in self.objects]
        if len(set(places)) < len(places):
            raise InputError(f"two objects share a cell; their places are {places}")

    @property
    def caption(self) -> Tokens:
        """Such as "blue square and red circle". It is alphabetical, so that it says nothing of the places."""
        names = sorted(f"{thing.colour} {thing.shape}" for thing in self.objects)
        return tuple(" and ".join(names).split())

    @property
    def derivation(self) -> Tree:
        """Such as (scene (object red circle) (object blue square)), in the order of `objects`."""
        return Tree("scene", [Tree("object", [thing.colour, thing.shape]) for thing in self.objects])


def sample_scenes(count: int, objects: int = 3, seed: int = 0) -> list[Scene]:
    """Scenes of so many objects each. Colours, shapes and layouts are independent, so an object may repeat."""
    require_between("the number of scenes", count, 0, MAX_SCENES)
    require_between("the number of objects", objects, 1, PLACES)
    rng = random.Random(f"scenes {seed}")
    scenes = []
    for _ in range(count):
        names = [(rng.choice(SCENE_COLOURS), rng.choice(SCENE_SHAPES)) for _ in range(objects)]
        scenes.append(_lay_out(names, rng))
    return scenes


def rearrange_scenes(scenes: Iterable[Scene], seed: int = 0) -> list[Scene]:
    """For each scene, another with the same derivation, whose places, radii and offsets are drawn afresh."""
    rng = random.Random(f"layouts {seed}")
    rearranged = []
    for scene in scenes:
        names = [(thing.colour, thing.shape) for thing in scene.objects]
        rearranged.append(_lay_out(names, rng))
    return rearranged


def render_scenes(scenes: Sequence[Scene]) -> Floats:
    """Pictures [scenes, 24, 24, 3] on black, with values from 0 to 1 and smoothed edges."""
    require_between("the number of scenes", len(scenes), 0, MAX_SCENES)
    pictures = np.zeros((len(scenes), GRID, CELL, GRID, CELL, 3), np.float32)
    by_shape = defaultdict(list)
    for index, scene in enumerate(scenes):
        for thing in scene.objects:
            by_shape[thing.shape].append((index, thing))
    for shape, found in by_shape.items():
        indices, things = zip(*found)
        rows, columns = np.divmod([thing.place for thing in things], GRID)
        pictures[list(indices), rows, :, columns] = _render_cells(shape, things)
    return pictures.reshape(len(scenes), GRID * CELL, GRID * CELL, 3)


def _render_cells(shape: str, things: Sequence[SceneObject]) -> NDArray[np.floating]:
    """Pictures [things, CELL, CELL, 3] of objects that all have this shape."""
    ticks = np.arange(CELL, dtype=np.float32) - (CELL - 1) / 2  # each pixel's offset from the centre
    sizes = np.array([(thing.radius, thing.right, thing.down) for thing in things], np.float32)
    radius, right, down = sizes.T[..., None, None]  # each [things, 1, 1]
    x = (ticks - right) / radius  # [things, 1, CELL]
    y = (ticks[:, None] - down) / radius  # [things, CELL, 1]
    distance = radius * _OUTSIDE[shape](x, y)  # [things, CELL, CELL]
    cover = np.clip(0.5 - distance, 0, 1)
    paint = np.array([_RGB[thing.colour] for thing in things], np.float32) / 255  # [things, 3]
    return cover[..., None] * paint[:, None, None]


def _lay_out(names: Sequence[tuple[str, str]], rng: random.Random) -> Scene:
    places = rng.sample(range(PLACES), len(names))
    objects = []
    for (colour, shape), place in zip(names, places):
        radius = rng.uniform(2.9, 3.4)
        right = rng.uniform(-0.4, 0.4)
        down = rng.uniform(-0.4, 0.4)
        objects.append(SceneObject(colour, shape, place, radius, right, down))
    return Scene(tuple(objects))
