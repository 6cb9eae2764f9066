"""Finding and running Graphviz."""

import os

import pytest

from nslab import viz
from nslab.errors import NslabError
from nslab.symbolic import tomita
from nslab.viz.canvas import layout


@pytest.fixture(autouse=True)
def no_cached_layout():
    layout.lay_out.cache_clear()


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
