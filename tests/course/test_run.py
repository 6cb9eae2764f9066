import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from nslab.course.build import command as build
from nslab.course.folder import Course
from nslab.course.ipynb import code_cells, displayed, read_notebook, tags
from nslab.course.run.execute import execute
from nslab.lab.records import FINDING_MIME
from tests.support.files import edit

BUILT = Path("notebooks/01a_tiny.ipynb")


def append(source, code):
    source.write_text(f"{source.read_text()}\n# %%\n{code}\n")


def test_parameters_reach_the_notebook(course, nslab):
    status, printed = nslab("run", "01", "--profile", "full", "--seed", 3, "--solved", "--out", "a {b}")
    assert status == 0 and "1 of 1 passed" in printed and "tiny.value = 123.0: holds" in printed
    (finding,) = displayed(read_notebook(Path("a {b}/01a_tiny.ipynb")), FINDING_MIME)
    assert (finding["profile"], finding["seed"]) == ("full", 3)


def test_a_build_does_not_undo_a_run_that_is_stored_meanwhile(course, nslab, monkeypatch):
    assert nslab("run", "01a", "--out", "runs")[0] == 0
    executed, measures = (
        read_notebook(Path("runs/01a_tiny.ipynb")),
        {"seconds": 1, "peak_mb": 1, "machine": "m"},
    )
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


@pytest.mark.parametrize(
    "code, cause",
    [
        ("1 / 0", "code cell 8 (`1 / 0`) raised ZeroDivisionError: division by zero"),
        ("raise SystemExit(0)", "code cell 8 (`raise SystemExit(0)`) raised SystemExit"),
        (
            "__import__('os')._exit(0)",
            "code cell 8 (`__import__('os')._exit(0)`) did not finish: the kernel died",
        ),
    ],
)
def test_a_failure_names_the_notebook_the_cell_and_the_error(course, nslab, code, cause):
    append(course, code)
    status, printed = nslab("run", "all", "--store")
    assert status == 1 and "01a_tiny: FAILED" in printed and cause in printed and "Traceback" not in printed
    assert not BUILT.exists()


def test_a_solved_run_needs_every_check_to_pass_and_others_still_run(course, nslab):
    course.with_name("02a_fine.py").write_text(course.read_text())
    edit(course, "n * factorial", "n + factorial")
    status, printed = nslab("run", "all", "--solved")
    assert status == 1 and "does not pass the check of factorial" in printed and "1 of 2 notebooks" in printed


def test_stored_outputs_survive_prose_and_go_stale_with_code(course, nslab):
    append(course, "from nslab import structures, viz\nviz.Stepper([structures.Tree('X')])")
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
def test_an_unfit_run_is_not_stored(course, nslab, code, cause):
    append(course, code)
    status, printed = nslab("run", "01a", "--store")
    assert status == 1 and cause in printed and not BUILT.exists()


TRAINING = """
import os
import torch
from nslab.training import loop

loop.SAVE_SECONDS, loop.REPORT_SECONDS = -1e9, 0
steps = []

def loss(model, x):
    steps.append(None)
    if len(steps) == 9 and not os.path.exists("killed"):
        open("killed", "w").close()
        os._exit(1)
    return (torch.dropout(model(x), 0.5, True) - working.factorial(3)).square().sum()

def train(**options):
    return lab.train("m", lambda: torch.nn.Linear(2, 4), [(torch.ones(2),)], loss, steps=20, **options)

assert torch.equal(train().weight, train(fresh=True).weight)
"""


def test_a_notebook_resumes_training_after_its_kernel_is_killed(course, nslab):
    append(course, TRAINING)
    assert "the kernel died" in nslab("run", "01a")[1]
    assert nslab("run", "01a")[0] == 0
    assert "Resuming from a checkpoint at step 5" in Path("runs/01a_tiny.ipynb").read_text()


def test_run_all_with_a_wrong_answer_then_the_right_one_then_again(course, nslab, tmp_path):
    nslab("build")
    notebook = read_notebook(BUILT)
    start, exercise, rest = notebook["cells"][:4], notebook["cells"][4], notebook["cells"][5:]
    attempts = ["def factorial(n:", "def factorial(n): return 10", *["from math import factorial"] * 2]
    cells = start + [cell for attempt in attempts for cell in [exercise | {"source": attempt}, *rest]]
    notebook["cells"] = json.loads(json.dumps([cell | {"id": str(n)} for n, cell in enumerate(cells)]))
    executed = execute(notebook, tmp_path / "out.ipynb", {}).notebook
    shown = ["".join(text) for text in displayed(executed, "text/plain")]
    verdicts = [text.split(".")[0] for text in shown if text.startswith("factorial:")]
    assert verdicts == [
        f"factorial: {status}" for status in ["not attempted", "not passed yet", "passed", "passed"]
    ]
    assert sum("folded solution" in text for text in shown) == 2
    assert [finding["value"] for finding in displayed(executed, FINDING_MIME)] == [120] * 4
    assert "summary" in tags(code_cells(executed)[-1]) and "1 of 1" in shown[-1]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["run", "07"], "choose from 01a_tiny"),
        (["run", "01a", "--profile", "fast"], "smoke, laptop, full"),
        (["run", "01a", "--data", "fake"], "auto, real, builtin"),
        (["run", "01a", "--seed", "x"], "--seed"),
        (["run", "01a", "--store", "--profile", "smoke"], "laptop profile"),
        (["run", "01a", "--out", "notebooks"], "choose another --out"),
        (["run", "01a", "--out", "docs/results.md"], "results.md"),
        (["run", "01a", "--course", "nowhere"], "not a course folder"),
        (["run"], "Missing argument"),
        (["walk"], "No such command"),
    ],
)
def test_a_user_s_error_is_one_line_and_status_2(course, nslab, arguments, cause):
    nslab("build")
    status, printed = nslab(*arguments)
    assert status == 2 and cause in printed.splitlines()[-1] and printed.count("nslab: ") == 1
    assert nslab("build", "--check")[0] == 0


def test_a_terminal_that_knows_only_ascii(tmp_path):
    command = [sys.executable, "-m", "nslab", "lab", "--no-launch", tmp_path / "kurs-\u00fc"]
    assert b"kurs-\\xfc" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})


def test_doctor(nslab, monkeypatch):
    status, printed = nslab("doctor")
    assert status == 0 and "torch" in printed and "not yet downloaded" in printed
    monkeypatch.setenv("NSLAB_DATA_MIRROR", "nowhere")
    monkeypatch.setenv("NSLAB_DEVICE", "abacus")
    status, printed = nslab("doctor")
    assert status == 1 and "unset NSLAB_DATA_MIRROR" in printed and "set NSLAB_DEVICE=cpu" in printed
