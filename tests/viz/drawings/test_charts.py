"""A chart of spans."""

import numpy as np
import pytest

from nslab import viz
from nslab.errors import InputError
from tests.support.pictures import elements, position, texts

WORDS = ["cats", "chase", "mice"]


def cells(drawing):
    _background, *rectangles = elements(drawing.svg, "rect")
    return rectangles


def test_each_cell_is_centred_over_its_words_and_wider_spans_are_higher():
    drawing = viz.draw_chart(WORDS, {(0, 1): "a", (1, 3): "b", (0, 3): "c"})
    at = {text.text: position(text) for text in elements(drawing.svg, "text")}
    assert len(cells(drawing)) == 6
    assert (at["a"][0], at["c"][0]) == (at["cats"][0], at["chase"][0])
    assert at["b"][0] == pytest.approx((at["chase"][0] + at["mice"][0]) / 2, abs=0.1)
    assert at["c"][1] < at["b"][1] < at["a"][1] < at["cats"][1]


def test_an_array_shades_like_a_mapping_and_only_its_spans_are_read():
    grid = np.triu(np.zeros((4, 4)), 1) + np.tril(np.full((4, 4), np.nan))
    grid[0, 2] = 1.00001
    drawing = viz.draw_chart(WORDS, shades=grid)
    assert drawing == viz.draw_chart(WORDS, shades={(0, 2): 1})
    assert [cell.get("fill") == viz.BLUE for cell in cells(drawing)] == [0, 1, 0, 0, 0, 0]


def test_colours_cover_shades_and_outlines_take_a_colour():
    drawing = viz.draw_chart(WORDS, shades={(0, 1): 1}, colours={(0, 1): viz.RED}, outlines=[(0, 1)])
    first = cells(drawing)[0]
    assert (first.get("fill"), first.get("stroke")) == (viz.RED, viz.ORANGE)
    green = viz.draw_chart(WORDS, outlines={(0, 1): viz.GREEN})
    assert cells(green)[0].get("stroke") == viz.GREEN


def test_room_keeps_frames_the_same_size():
    text = "a rather long line\nand another"
    empty = viz.draw_chart(WORDS, room=text)
    full = viz.draw_chart(WORDS, {(0, 2): text})
    assert (empty.width, empty.height) == (full.width, full.height)


def test_words_and_texts_stay_text():
    drawing = viz.draw_chart(["<b>"], {(0, 1): "</svg>&\n2"})
    assert texts(drawing.svg) == ["</svg>&", "2", "<b>", "0", "1"]


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        ([], {}, "1 to 60 words"),
        ("a string", {}, "list of"),
        (["a"] * 61, {}, "1 to 60 words"),
        (WORDS, {"texts": {(1, 1): "x"}}, "not a span"),
        (WORDS, {"outlines": [(0, 4)]}, "not a span"),
        (WORDS, {"shades": np.zeros((3, 3))}, r"shape \[4, 4\]"),
        (WORDS, {"shades": {(0, 1): 2}}, "from 0 to 1"),
    ],
    ids=["empty", "string", "long", "no-width", "outside", "shape", "range"],
)
def test_bad_input_is_named(words, options, message):
    with pytest.raises(InputError, match=message):
        viz.draw_chart(words, **options)
