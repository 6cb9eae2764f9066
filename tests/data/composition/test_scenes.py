import math
from collections import Counter

import numpy as np
import pytest

from nslab import data
from nslab.data import Scene, SceneObject
from nslab.data.composition import scenes
from nslab.errors import InputError


def slow_picture(scene):
    picture = np.zeros((24, 24, 3))
    for thing in scene.objects:
        top, left = 8 * (thing.place // 3), 8 * (thing.place % 3)
        for row in range(top, top + 8):
            for column in range(left, left + 8):
                x = (column + 0.5 - (left + 4 + thing.right)) / thing.radius
                y = (row + 0.5 - (top + 4 + thing.down)) / thing.radius
                cover = min(1, max(0, 0.5 - thing.radius * scenes._OUTSIDE[thing.shape](x, y)))
                picture[row, column] = [cover * channel / 255 for channel in scenes._RGB[thing.colour]]
    return picture


def alone(*arguments, **keywords):
    return data.render_scenes([Scene((SceneObject(*arguments, **keywords),))])[0]


@pytest.mark.parametrize("objects", [1, 3, 9])
def test_rendering_agrees_with_a_loop_over_pixels(objects):
    sample = data.sample_scenes(8, objects)
    pictures = data.render_scenes(sample)
    assert pictures.dtype == np.float32 and pictures.min() == 0 and pictures.max() <= 1
    np.testing.assert_allclose(pictures, [slow_picture(scene) for scene in sample], atol=1e-5)


@pytest.mark.parametrize(
    ("shape", "area"),
    [("circle", math.pi * 0.9**2), ("cross", 2.4 - 0.36), ("square", 1.9**2), ("triangle", 2.05**2 / 2)],
    ids=data.SCENE_SHAPES,
)
def test_each_shape_covers_its_area(shape, area):
    assert alone("yellow", shape, 4)[..., 0].sum() * 255 / 240 == pytest.approx(9 * area, rel=0.06)


def test_places_are_in_reading_order_and_triangles_point_up():
    ink = alone("red", "triangle", 5).sum(-1)
    assert ink[8:16, 16:].sum() == pytest.approx(ink.sum())
    assert ink[12:16].sum() > 2 * ink[8:12].sum() > 0


def test_an_offset_of_one_pixel_moves_the_picture_by_one():
    centred = alone("blue", "cross", 4, radius=2)
    moved = alone("blue", "cross", 4, radius=2, right=1, down=-1)
    np.testing.assert_allclose(moved, np.roll(centred, (-1, 1), (0, 1)))


def test_the_caption_ignores_order_and_place_and_the_derivation_keeps_order():
    one = Scene((SceneObject("red", "circle", 0), SceneObject("blue", "square", 1)))
    other = Scene((SceneObject("blue", "square", 7), SceneObject("red", "circle", 8)))
    assert one.caption == other.caption == ("blue", "square", "and", "red", "circle")
    assert str(one.derivation) == "(scene (object red circle) (object blue square))"


def test_sampling_is_seeded_and_even():
    sample = data.sample_scenes(1500, seed=1)
    assert sample[:20] == data.sample_scenes(20, seed=1) != data.sample_scenes(20, seed=2)
    counts = Counter((o.colour, o.shape, o.place) for scene in sample for o in scene.objects)
    assert len(counts) == 4 * 4 * 9 and min(counts.values()) > 10 and max(counts.values()) < 60


def test_rearranging_keeps_the_derivation_and_forgets_the_layout_even_under_the_same_seed():
    sample = data.sample_scenes(600, seed=3)
    twins = data.rearrange_scenes(sample, seed=3)
    assert twins == data.rearrange_scenes(sample, seed=3) != data.rearrange_scenes(sample, seed=4)
    assert [twin.derivation for twin in twins] == [scene.derivation for scene in sample]
    stayed = [a.place == b.place for s, t in zip(sample, twins) for a, b in zip(s.objects, t.objects)]
    assert np.mean(stayed) == pytest.approx(1 / 9, abs=0.03)


def test_nothing_renders_as_nothing():
    assert data.render_scenes([]).shape == (0, 24, 24, 3)
    assert not data.render_scenes([Scene(())]).any()


BAD = {
    "colour": (lambda: SceneObject("mauve", "circle", 0), "colour"),
    "shape": (lambda: SceneObject("red", "star", 0), "shape"),
    "place": (lambda: SceneObject("red", "circle", 9), "place"),
    "half a place": (lambda: SceneObject("red", "circle", 1.5), "whole number"),
    "too wide": (lambda: SceneObject("red", "circle", 0, down=2), "within 4 pixels"),
    "no radius": (lambda: SceneObject("red", "circle", 0, radius=math.nan), "positive radius"),
    "one cell": (lambda: Scene((SceneObject("red", "circle", 0),) * 2), "share a cell"),
    "crowded": (lambda: data.sample_scenes(1, objects=10), "from 1 to 9"),
    "negative": (lambda: data.sample_scenes(-1), "number of scenes"),
    "too many": (lambda: data.sample_scenes(10**9), "200,000"),
    "too many to render": (lambda: data.render_scenes([Scene(())] * 200_001), "200,000"),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_names_its_cause(case):
    call, cause = BAD[case]
    with pytest.raises(InputError, match=cause):
        call()
