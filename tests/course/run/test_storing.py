"""`nslab run --store`."""

import threading
from pathlib import Path

import pytest

from nslab.course.build import command as build
from nslab.course.folder import Course
from nslab.course.ipynb import displayed, read_notebook
from nslab.lab.records import FINDING_MIME
from tests.support.files import append_cell, edit

pytestmark = pytest.mark.slow

BUILT = Path("notebooks/01a_tiny.ipynb")


def test_a_build_does_not_undo_a_run_that_is_stored_meanwhile(course, nslab, monkeypatch):
    assert nslab("run", "01a", "--out", "runs")[0] == 0
    executed = read_notebook(Path("runs/01a_tiny.ipynb"))
    measures = {"seconds": 1, "peak_mb": 1, "machine": "m"}
    store = threading.Thread(target=build.store_run, args=(Course.at(Path()), course, executed, 0, measures))
    changed = build._changed

    def store_before_the_build_writes(*arguments):
        store.start()
        store.join(1)  # it should still be waiting for its turn
        return changed(*arguments)

    monkeypatch.setattr(build, "_changed", store_before_the_build_writes)
    assert nslab("build")[0] == 0
    store.join()
    assert list(read_notebook(BUILT)["metadata"]["nslab"]["runs"]) == ["0"]


def test_stored_outputs_survive_prose_and_go_stale_with_code(course, nslab):
    append_cell(course, "from nslab import structures, viz\nviz.Stepper([structures.Tree('X')])")
    assert nslab("run", "01a", "--store")[0] == nslab("run", "01a", "--store", "--seed", 1)[0] == 0
    assert "| 120.0 | 121.0 | 0, 1 | 120 (Euler) |" in Path("docs/results.md").read_text()
    assert "widget" not in BUILT.read_text() and "papermill" not in BUILT.read_text()
    assert read_notebook(BUILT)["metadata"]["nslab"]["runs"]["0"]["peak_mb"] > 50

    edit(course, "It has one exercise.", "New prose.\n\n# %% [markdown]\n# And a new cell.")
    edit(course, "+ lab.seed", "+ lab.seed  # a comment")
    Path("pyproject.toml").write_text('[tool.nslab]\nrepository = "https://github.com/o/r"')
    assert nslab("build")[0] == nslab("build", "--check")[0] == 0
    assert [finding["value"] for finding in displayed(read_notebook(BUILT), FINDING_MIME)] == [120]

    edit(course, "factorial(5)", "factorial(6)")
    nslab("build")
    assert nslab("build", "--check") == (
        1,
        f"{BUILT} has outputs from older code; run `nslab run 01a_tiny --store`\n",
    )
    assert "No run of the current code" in Path("docs/results.md").read_text()


@pytest.mark.parametrize(
    "code, cause",
    [
        ("import warnings\nwarnings.warn('old')", "stderr"),
        ("import os\nprint(os.getcwd())", "a path on this machine"),
        ("from nslab import data\ndata.load_miniscan_answers('builtin')", "lacked real data (miniscan)"),
    ],
)
@pytest.mark.usefixtures("no_traces")
def test_an_unfit_run_is_not_stored(course, nslab, code, cause):
    append_cell(course, code)
    status, printed = nslab("run", "01a", "--store")
    assert status == 1 and cause in printed and not BUILT.exists()
