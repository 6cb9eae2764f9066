from xml.etree import ElementTree

from nslab import viz


def test_a_passage_wraps_shades_its_words_and_keeps_them_text():
    drawing = viz.draw_passage("one <b>&two three", [((5, 6), 1.0)], added=(12, 17), width=90)
    root = ElementTree.fromstring(drawing.svg)
    one, two, three = root.findall(".//{*}text")
    assert [one.text, two.text, three.text] == ["one", "<b>&two", "three"]
    assert float(three.get("y")) > float(one.get("y")) and two.get("fill") != one.get("fill")
    assert [box.get("fill") for box in root.findall(".//{*}rect")[1:]] == [viz.BLUE, viz.ORANGE]
