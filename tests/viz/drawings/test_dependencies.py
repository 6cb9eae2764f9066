"""Drawings of dependency trees."""

from xml.etree import ElementTree

import pytest

from nslab.errors import InputError
from nslab.viz.drawings.dependencies import MAX_WORDS, draw_dependencies
from tests.support.transition_examples import CONTROL


def texts(drawing):
    return [node.text for node in ElementTree.fromstring(drawing.svg).iter() if node.tag.endswith("text")]


def test_drawings_show_words_and_labels_as_text():
    assert sorted(texts(draw_dependencies(CONTROL))) == sorted([*CONTROL.words, *CONTROL.labels])
    partial = draw_dependencies(
        ["<b>", "&"], [(1, 2, '"x"')], colours={1: "red", (1, 2): "C0"}, notes=["a", "b"]
    )
    assert sorted(texts(partial)) == ['"x"', "&", "<b>", "a", "b"]
    assert "#ff0000" in partial.svg
    assert draw_dependencies(CONTROL.words, levels=4).height == draw_dependencies(CONTROL, levels=4).height
    assert texts(draw_dependencies([])) == []


def test_drawings_refuse_what_they_cannot_show():
    with pytest.raises(InputError, match="arc from 1 to 6"):
        draw_dependencies(CONTROL.words, [(1, 6)])
    with pytest.raises(InputError, match="cannot colour"):
        draw_dependencies(CONTROL, colours={(1, 2): "red"})
    with pytest.raises(InputError, match="too many"):
        draw_dependencies(["a"] * (MAX_WORDS + 1))
