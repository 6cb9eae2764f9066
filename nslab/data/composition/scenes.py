"""Small pictures of coloured shapes, with captions and derivations, after ShapeWorld (Kuhnle and Copestake 2017)."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from nslab.data.corpus import Tokens
from nslab.errors import InputError, require_one_of
from nslab.structures import Tree

Floats = NDArray[np.float32]

GRID, CELL = 3, 8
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
SCENE_COLOURS, SCENE_SHAPES = tuple(_RGB), tuple(_OUTSIDE)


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
        _require_between("the place", self.place, 0, PLACES - 1)
        if not (self.radius > 0 and all(self.radius + abs(d) <= CELL / 2 for d in (self.right, self.down))):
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
        names = sorted((thing.colour, thing.shape) for thing in self.objects)
        return tuple(word for name in names for word in ("and", *name))[1:]

    @property
    def derivation(self) -> Tree:
        """Such as (scene (object red circle) (object blue square)), in the order of `objects`."""
        return Tree("scene", [Tree("object", [thing.colour, thing.shape]) for thing in self.objects])


def sample_scenes(count: int, objects: int = 3, seed: int = 0) -> list[Scene]:
    """Scenes of so many objects each. Colours, shapes and layouts are independent, so an object may repeat."""
    _require_between("the number of scenes", count, 0, MAX_SCENES)
    _require_between("the number of objects", objects, 1, PLACES)
    rng = random.Random(f"scenes {seed}")
    return [
        _lay_out([(rng.choice(SCENE_COLOURS), rng.choice(SCENE_SHAPES)) for _ in range(objects)], rng)
        for _ in range(count)
    ]


def rearrange_scenes(scenes: Iterable[Scene], seed: int = 0) -> list[Scene]:
    """For each scene, another with the same derivation, whose places, radii and offsets are drawn afresh."""
    rng = random.Random(f"layouts {seed}")
    return [_lay_out([(thing.colour, thing.shape) for thing in scene.objects], rng) for scene in scenes]


def render_scenes(scenes: Sequence[Scene]) -> Floats:
    """Pictures [scenes, 24, 24, 3] on black, with values from 0 to 1 and smoothed edges."""
    _require_between("the number of scenes", len(scenes), 0, MAX_SCENES)
    pictures = np.zeros((len(scenes), GRID, CELL, GRID, CELL, 3), np.float32)
    ticks = np.arange(CELL, dtype=np.float32) - (CELL - 1) / 2
    for shape, outside in _OUTSIDE.items():
        found = [(i, o) for i, scene in enumerate(scenes) for o in scene.objects if o.shape == shape]
        if not found:
            continue
        index, row, column = np.array([(i, *divmod(o.place, GRID)) for i, o in found]).T
        sizes = np.array([(o.radius, o.right, o.down) for _, o in found], np.float32)
        radius, right, down = sizes.T[..., None, None]
        distance = radius * outside((ticks - right) / radius, (ticks[:, None] - down) / radius)
        paint = np.array([_RGB[o.colour] for _, o in found], np.float32) / 255
        pictures[index, row, :, column] = np.clip(0.5 - distance, 0, 1)[..., None] * paint[:, None, None]
    return pictures.reshape(len(scenes), GRID * CELL, GRID * CELL, 3)


def _lay_out(names: Sequence[tuple[str, str]], rng: random.Random) -> Scene:
    return Scene(
        tuple(
            SceneObject(*name, place, rng.uniform(2.9, 3.4), rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.4))
            for name, place in zip(names, rng.sample(range(PLACES), len(names)))
        )
    )


def _require_between(what: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{what} must be a whole number from {least} to {most:,}; got {value!r}")
