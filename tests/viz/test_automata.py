"""Drawings of automata and of paths."""

import math
import os
from xml.etree import ElementTree

import pytest

from nslab import viz
from nslab.errors import InputError, NslabError
from nslab.symbolic import DFA, tomita
from nslab.viz.canvas import layout


@pytest.fixture(autouse=True)
def no_cached_layout():
    layout.lay_out.cache_clear()


def elements(drawing, tag):
    return list(ElementTree.fromstring(drawing.svg).iter("{http://www.w3.org/2000/svg}" + tag))


def place(element, x="x", y="y"):
    return float(element.get(x)), float(element.get(y))


def test_the_arrows_read_back_as_the_automaton_and_nothing_is_printed(capfd):
    rows = {"p": {"a": "q", "b": "r"}, "q": {"c": "q", "d": "p"}, "r": {"e": "q", "f": "q"}}
    drawing = viz.draw_automaton(DFA(rows, "q", ["r"]))
    texts = {text.text: place(text) for text in elements(drawing, "text")}

    def state_at(point):
        return min(rows, key=lambda state: math.dist(texts[state], tuple(map(float, point.split(",")))))

    curves = [path.get("d").replace("C", "")[1:].split() for path in elements(drawing, "path")]
    ends = [(state_at(curve[0]), state_at(curve[-1])) for curve in curves]
    assert ends[0][1] == "q"
    labels = [label for label in texts if label not in rows]
    assert dict(zip(labels, ends[1:])) == {
        "a": ("p", "q"),
        "b": ("p", "r"),
        "c": ("q", "q"),
        "d": ("q", "p"),
        "e, f": ("r", "q"),
    }
    rings = [state_at(f"{ring.get('cx')},{ring.get('cy')}") for ring in elements(drawing, "ellipse")]
    assert sorted(rings) == ["p", "q", "r", "r"]
    assert all(0 <= x <= drawing.width and 0 <= y <= drawing.height for x, y in texts.values())
    assert elements(drawing, "rect")[0].get("fill") == "#ffffff"
    assert capfd.readouterr() == ("", "")


def test_names_and_symbols_stay_text():
    names = ["<b>x</b>", 'a"]; z [label="', "back\\", "\\N", "&amp;", "node", "a:b", "start", "名", '\\"']
    rows = {name: {symbol: names[0]} for name, symbol in zip(names, '<"\\&>;{%é]')}
    dfa = DFA(rows | {"": {" ": "", "\n": "\0"}, "\0": {}}, names[1], names[:2])
    shown = [text.text for text in elements(viz.draw_automaton(dfa), "text")]
    assert sorted(shown) == sorted([*names, *'<"\\&>;{%é]', "ε", "␣", "\\n", "\\x00"])
    pygraphviz = pytest.importorskip("pygraphviz")
    by_graphviz = pygraphviz.AGraph(string=viz.automaton_dot(dfa)).draw(format="svg", prog="dot")
    texts = ElementTree.fromstring(by_graphviz).iter("{http://www.w3.org/2000/svg}text")
    assert sorted(text.text for text in texts) == sorted(shown)


def test_a_word_marks_its_last_state_and_arrow_and_moves_nothing():
    dfa = tomita(4)
    frames = [viz.draw_automaton(dfa, colours={1: "black"}, after="100"[:n]) for n in range(4)]
    assert layout.lay_out.cache_info().misses == 1
    centres = [place(ring, "cx", "cy") for ring in elements(viz.draw_automaton(dfa), "ellipse")]
    centres = list(dict.fromkeys(centres))
    for frame, state, symbol in zip(frames, dfa.run("100"), ["", *"100"]):
        (ring,) = [ring for ring in elements(frame, "ellipse") if ring.get("stroke") == viz.RED]
        assert place(ring, "cx", "cy") == centres[state]
        assert "".join(t.text for t in elements(frame, "text") if t.get("fill") == viz.RED) == symbol
    stepper = viz.Stepper(viz.beside(frame, frames[0]) for frame in frames)
    assert len(ElementTree.fromstring(stepper._repr_mimebundle_()[0]["image/svg+xml"])) == 2
    assert viz.RED not in viz.draw_automaton(DFA({0: {}}, 0, [], alphabet="a"), after="a").svg


def test_too_large_an_automaton_is_refused_and_shown_as_text():
    ring = DFA({n: {"a": (n + 1) % 61} for n in range(61)}, 0, [0])
    with pytest.raises(InputError, match="at most 60 states"):
        viz.draw_automaton(ring)
    assert ring._repr_svg_() is None and tomita(1)._repr_svg_().startswith("<svg")


def test_without_graphviz_the_error_gives_the_remedy(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(layout, "find_spec", lambda name: None)
    with pytest.raises(NslabError, match="no `dot` program and no pygraphviz. Run `pip install"):
        viz.draw_automaton(tomita(1))


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for dot is a shell script")
def test_dot_is_preferred_and_a_broken_one_is_passed_over(monkeypatch, tmp_path):
    pytest.importorskip("pygraphviz")
    program = tmp_path / "dot"
    program.write_text("""#!/bin/sh\necho "{\\"asked\\": \\"$1\\"}"\n""")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert layout.lay_out("digraph { a }") == {"asked": "-Tjson0"}
    program.write_text("#!/bin/sh\necho no plugins >&2\nexit 1\n")
    assert layout.lay_out("digraph { b }")["objects"][0]["name"] == "b"
    monkeypatch.setattr(layout, "find_spec", lambda name: None)
    with pytest.raises(NslabError, match="dot failed: no plugins"):
        layout.lay_out("digraph { c }")


def test_a_trajectory_ends_on_its_point_with_y_upwards():
    drawing = viz.draw_trajectory([(0, 0), (4, 1)], ["red", "blue"], [(0, 0), (4, 1)], labels=("<x>", "y"))
    low, high, end = (place(circle, "cx", "cy") for circle in elements(drawing, "circle"))
    assert end == high and high[0] > low[0] and high[1] < low[1]
    assert [text.text for text in elements(drawing, "text")] == ["<x>", "y"]
    assert "nan" not in viz.draw_trajectory([(1, 1)], ["red"], [(1, 1)]).svg
    for cloud, colours in [([(0, 0, 0)], ["red"]), ([(0, math.nan)], ["red"]), ([], []), ([(0, 0)], [])]:
        with pytest.raises(InputError, match="points"):
            viz.draw_trajectory(cloud, colours, [(0, 0)])
