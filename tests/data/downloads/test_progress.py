"""One indicator for a whole data set, which leaves nothing behind."""

import io
import re
import sys
from types import SimpleNamespace

import pytest

from nslab import data
from nslab.data.downloads import progress
from tests.support.toy_downloads import TOY
from tests.support.web import Reply


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def draw_every_change(monkeypatch):
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0)


def percentages(text):
    return [int(number) for number in re.findall(r"Toy: +(\d+)%", text)]


def test_a_terminal_gets_one_bar_for_all_files_and_none_once_they_are_cached(github, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    data.fetch("toy")
    shown = sys.stderr.getvalue()
    steps = percentages(shown)
    assert len(set(steps)) > 5 and steps == sorted(steps) and steps[-1] == 100
    assert "1.09MB of 1.09MB" in shown
    assert "\n" not in shown and re.search(r"\r +\r$", shown)  # it ends by blanking its line
    data.fetch("toy")
    assert sys.stderr.getvalue() == shown


def test_a_pipe_gets_no_bar(github, capsys):
    data.fetch("toy")
    assert capsys.readouterr() == ("", "")


def test_a_quick_download_shows_nothing(github, monkeypatch):
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 3600)
    monkeypatch.setattr(sys, "stderr", Terminal())
    data.fetch("toy")
    assert sys.stderr.getvalue() == ""


def test_a_notebook_shows_the_wait_and_is_wiped_after_an_error_too(github, monkeypatch, capsys):
    shown = []

    def display(bundle, **_):
        shown.append(bundle["text/plain"])
        return SimpleNamespace(update=display)

    monkeypatch.setattr("IPython.display.display", display)
    monkeypatch.setattr("IPython.get_ipython", lambda: SimpleNamespace(kernel=None))
    github.script = [Reply(429, {"Retry-After": "20"}), Reply(), Reply(403)]
    with pytest.raises(data.DataUnavailable):
        data.fetch("toy")
    assert "GitHub is busy (status 429); trying again in 2" in shown[0]
    assert percentages(shown[-2]) == [100] and "busy" not in shown[-2]
    assert shown[-1] == ""
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_a_real_kernel_keeps_only_an_empty_display(github):
    import nbformat
    from nbclient import NotebookClient

    code = f"""
from nslab.data import cache, DATASETS
from nslab.data.downloads import retries
from nslab.data.registry import Dataset, RemoteFile
retries.sleep = lambda seconds: None
cache.UPSTREAM = {github.address!r}
DATASETS["toy"] = {TOY!r}
files = cache.fetch("toy")
"""
    github.script = [Reply(429)]
    cells = [nbformat.v4.new_code_cell(code), nbformat.v4.new_code_cell(code)]
    notebook = nbformat.v4.new_notebook(cells=cells)
    NotebookClient(notebook, timeout=300).execute()
    downloading, cached = notebook.cells
    assert [output["data"] for output in downloading.outputs] == [{"text/plain": ""}]
    assert cached.outputs == []
