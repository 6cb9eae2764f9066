"""`nslab build --check` after a change to the library, made in a copy of it."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nslab.course.build import confirming
from nslab.course.build.traces import Traced, differences, steady_trace
from nslab.course.folder import Course
from nslab.data import DataUnavailable
from nslab.library import PACKAGE, library_digest
from tests.support.files import ROOT, append_cell, edit

LEARNS_SCAN = """
import torch

from nslab import data

lengths = [(torch.tensor([float(len(actions))]),) for _, actions in data.scan_commands()[:2]]
lab.train("net", lambda: torch.nn.Linear(1, 1), lengths, lambda net, x: net(x).square().sum(), steps=4, lr=0.1)
"""


@pytest.mark.slow
def test_a_change_of_results_is_named_and_a_refactoring_is_not(course, nslab, tmp_path):
    course.with_name("02a_other.py").write_text(course.read_text())
    append_cell(course, LEARNS_SCAN)
    assert nslab("run", "all", "--store")[0] == 0
    assert nslab("build", "--check") == (0, "Everything is up to date.\n")

    library = shutil.copytree(PACKAGE, tmp_path / "copy" / "nslab")

    def build(*flags):
        environment = os.environ | {"PYTHONPATH": str(library.parent)}
        command = [sys.executable, "-m", "nslab", "build", *flags]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    scan = library / "data" / "composition" / "scan.py"
    scan.write_text(scan.read_text().replace("_REPEATS", "_TIMES"))
    status, printed = build()
    assert status == 0 and "Running 2 of the labs" in printed and "up to date" in printed
    assert build("--check") == (0, "Everything is up to date.\n")

    edit(scan, '("thrice",): 3', '("thrice",): 4')
    edit(library / "training" / "settings.py", "return self.lr *", "return 0.5 * self.lr *")
    record = Path(confirming.RECORD).read_bytes()
    status, printed = build("--check")
    assert status == 1 and "02a_other" not in printed and Path(confirming.RECORD).read_bytes() == record
    assert (
        "01a_tiny.ipynb has results that the library no longer gives (data scan_commands, losses net)"
        in printed
    )


@pytest.mark.slow
def test_a_trace_notes_an_error_and_leaves_out_what_does_not_repeat(course):
    edit(course, "value = working", "1 / 0\nvalue = working")
    append_cell(
        course,
        'import os\nlab.finding("noise", "", int(os.environ["PYTHONHASHSEED"]), holds=True, data="synthetic")',
    )
    traced = steady_trace(course, "builtin")
    assert traced == Traced(
        {"finding tiny.value": "120", "errors": "#ZeroDivisionError"}, library_digest(), wants_real_data=False
    )


@pytest.mark.parametrize(
    ("now", "same"),
    [({"a": "#12", "b": "1.0001 2", "new": "3"}, True), ({"a": "#13", "b": "1 2"}, False)]
    + [({"a": "#12", "b": numbers}, False) for numbers in ("1.01 2", "1", "nan 2")]
    + [({"b": "1 2"}, False)],
)
def test_numbers_agree_within_rounding_and_digests_exactly(now, same):
    assert (differences({"a": "#12", "b": "1 2"}, now) == []) == same


@pytest.fixture
def confirm(tmp_path, monkeypatch):
    """Confirms a stored lab whose runs, of an older library, used real data. `now` is what each mode traces."""
    shutil.copytree(ROOT / "tests/releases/7969bb4/files/course", tmp_path / "course")
    path = tmp_path / "course/notebooks/01a_tiny.ipynb"
    notebook = json.loads(path.read_bytes())
    for run in notebook["metadata"]["nslab"]["runs"].values():
        run.update(library="older", traces={"real": {"x": "1"}, "builtin": {"x": "2"}})
    path.write_text(json.dumps(notebook))

    def call(**now):
        def take_trace(source, data):
            if data not in now:
                raise DataUnavailable("no network")
            return Traced({"x": now[data]}, library_digest(), wants_real_data=True)

        monkeypatch.setattr(confirming, "take_trace", take_trace)
        return confirming.confirm_runs(Course(tmp_path / "course"), remember=True)

    return call


def test_real_data_decides_and_is_then_not_traced_again(confirm):
    (problem,) = confirm(real="9", builtin="2").changed
    assert problem.endswith("run `nslab run 01a_tiny --store` with --seed 0, 1")
    assert confirm(real="1", builtin="9") == confirming.Report()
    assert confirm(real="9") == confirming.Report()


def test_stand_in_data_can_show_a_change_but_confirms_nothing(confirm):
    report = confirm(builtin="2")
    assert not report.changed and "unchanged on stand-in data" in report.unchecked[0]
    assert "no longer gives on stand-in data" in confirm(builtin="9").changed[0]
