"""Drawings of CCG derivations."""

from xml.etree import ElementTree

from nslab import viz
from nslab.symbolic import ccg
from nslab.symbolic.ccg import category


def test_a_drawing_keeps_words_as_text_and_puts_each_step_below_its_premises():
    words = ["<script>", "&", "x"]
    tags = [[category(text)] for text in ["NP", r"(S\NP)/NP", "NP"]]
    (derivation,) = ccg.all_derivations(words, tags, ccg.Grammar())
    picture = ElementTree.fromstring(viz.draw_derivation(derivation, {derivation: viz.ORANGE}).svg)
    y = {text.text: float(text.get("y")) for text in picture.findall(".//{*}text")}
    assert y["<script>"] == y["&"] < y["NP"] < y[">"] < y[r"S\NP"] < y["<"] < y["S"]
    assert [box.get("fill") for box in picture.findall(".//{*}rect")].count(viz.ORANGE) == 1
    assert r"S\NP" in derivation.children[1]._repr_svg_()
