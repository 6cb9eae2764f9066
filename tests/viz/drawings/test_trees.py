"""Drawings of constituency trees."""

import itertools
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given

from nslab import viz
from nslab.structures import Tree
from nslab.viz.canvas.svg import text_width
from tests.support.pictures import position
from tests.support.random_trees import trees
from tests.support.transition_examples import CAT


def placed_texts(drawing):
    """(y, x, text) for each piece of text, in reading order. The groups that hold it may move it sideways."""
    found = []
    pending = [(ElementTree.fromstring(drawing.svg), 0)]
    while pending:
        element, shift = pending.pop()
        translation = re.match(r"translate\(([-\d.]+)", element.get("transform", ""))
        if translation:
            shift += float(translation.group(1))
        if element.tag.endswith("text"):
            x, y = position(element)
            found.append((y, shift + x, element.text))
        pending += [(child, shift) for child in element]
    return sorted(found)


@given(trees)
def test_words_are_in_order_and_nothing_overlaps_or_is_cut_off(tree):
    drawing = viz.draw_tree(tree)
    rows = [list(row) for _, row in itertools.groupby(placed_texts(drawing), key=lambda item: item[0])]
    assert [word for *_, word in rows[-1]] == tree.leaves()
    for row in rows:
        edges = []
        for _, x, word in row:
            edges += [x - text_width(word) / 2, x + text_width(word) / 2]
        assert edges == sorted(edges) and edges[0] >= 0 and edges[-1] <= drawing.width + 24


def test_equal_nodes_can_be_coloured_apart():
    tree = Tree.from_string("(S (N a) (N a))")
    assert viz.draw_tree(tree, colours={(1,): "red"}).svg.count("#ff0000") == 1
    by_label = viz.draw_tree(tree, colours=lambda node: (1, 0, 0) if node.label == "N" else None)
    assert by_label.svg.count("#ff0000") == 2
    with pytest.raises(ValueError, match="address"):
        viz.draw_tree(tree, notes={(2,): "?"})
    with pytest.raises(ValueError):
        viz.draw_tree(tree, colours={(): '"/><script/>'})


def test_the_size_limit():
    assert "w" in viz.draw_tree(Tree.from_string("(X " * 1999 + "w" + ")" * 1999)).svg
    with pytest.raises(ValueError, match="2000 nodes"):
        viz.draw_tree(Tree("X", ["w"] * 2000))


def test_the_line_to_a_word_goes_around_its_sisters():
    lines = re.findall(r'points="(.*?)"', viz.draw_tree(CAT).svg)
    (bent,) = [line for line in lines if line.count(",") == 3]
    fork_x, bend_x, word_x = (point.split(",")[0] for point in bent.split())
    assert bend_x == word_x != fork_x
