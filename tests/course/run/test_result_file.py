"""A result is replaced only when we can show that we wrote it, and that nobody has changed it."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from nslab.course.ipynb import read_notebook
from nslab.course.run.result_file import SEAL, ResultFile, refuse_other_work
from nslab.errors import InputError
from tests.support.files import edit
from tests.support.notebooks import printed_by, write_notebook

RESULT = Path("runs/hw.ipynb")


def save(code, origin="hw"):
    cell = {"cell_type": "code", "metadata": {}, "source": code, "outputs": [], "execution_count": 1}
    ResultFile(RESULT, origin).save({"cells": [cell], "metadata": {"papermill": {}}})


def backups():
    return [path.read_bytes() for path in sorted(Path("runs/backups").glob("*"))]


def resave(change):
    notebook = json.loads(RESULT.read_bytes())
    change(notebook)
    RESULT.write_text(json.dumps(notebook, indent=2), encoding="utf-8")


def test_an_unchanged_result_is_replaced_without_a_word(capsys):
    save("first = '\u00e9 \ud800 \u2028'\r\n")
    save("second")
    resave(lambda notebook: None)
    save("third")
    assert read_notebook(RESULT)["cells"][0]["source"] == "third"
    assert backups() == []
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    "work",
    [
        lambda: edit(RESULT, "first", "mine"),
        lambda: resave(lambda nb: nb["cells"].append({"cell_type": "markdown", "source": "A note."})),
        lambda: resave(lambda nb: nb["cells"][0].update(outputs=[{"output_type": "stream", "text": "hi"}])),
        lambda: resave(lambda nb: nb["cells"][0].update(execution_count=2)),
        lambda: resave(lambda nb: nb["cells"][0]["metadata"].update(tags=["mine"])),
        lambda: resave(lambda nb: nb["metadata"].update(author="me")),
        lambda: resave(lambda nb: nb["metadata"].pop(SEAL)),
        lambda: RESULT.write_bytes(RESULT.read_bytes()[:100]),
        lambda: save("another's", origin="another hw"),
    ],
    ids=["typed", "added", "output", "run", "tagged", "metadata", "no seal", "cut short", "another notebook"],
)
def test_any_other_is_kept_and_we_say_where(work, capsys):
    save("first")
    work()
    theirs = RESULT.read_bytes()
    refuse_other_work(RESULT)
    save("second")
    assert backups()[-1] == theirs
    assert str(max(Path("runs/backups").iterdir())) in capsys.readouterr().out
    assert read_notebook(RESULT)["cells"][0]["source"] == "second"


def test_work_that_cannot_be_backed_up_is_not_replaced():
    save("first")
    edit(RESULT, "first", "mine")
    Path("runs/backups").touch()
    with pytest.raises(OSError):
        save("second")
    assert read_notebook(RESULT)["cells"][0]["source"] == "mine"


@pytest.mark.parametrize("make", [write_notebook, lambda path: path.mkdir(parents=True)])
def test_what_was_never_a_result_stays_where_it_is(make):
    make(RESULT)
    with pytest.raises(InputError, match="choose another --out"):
        refuse_other_work(RESULT)


TYPE_INTO_THE_RESULT = """
import json, pathlib
result = pathlib.Path("hw.ipynb")
notebook = json.loads(result.read_bytes())
notebook["cells"].append({"cell_type": "markdown", "source": "typed " + "meanwhile"})
result.write_text(json.dumps(notebook))
"""


@pytest.mark.slow
def test_work_typed_between_runs_or_during_one_is_kept(nslab):
    write_notebook("hw.ipynb", "print('first')")
    assert nslab("run", "hw.ipynb")[0] == 0
    edit(RESULT, "print('first')", "mine = 1")
    mine = RESULT.read_bytes()
    write_notebook("hw.ipynb", TYPE_INTO_THE_RESULT, "print('second')")
    status, printed = nslab("run", "hw.ipynb")
    assert status == 0
    assert printed.count("is kept as") == 2
    before, during = backups()
    assert before == mine
    assert b"typed meanwhile" in during
    assert printed_by(RESULT) == "second\n"


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_result_is_known_for_ours_after_an_interrupt_or_a_kill(nslab, how):
    write_notebook("hw.ipynb", "print('begun')", "import time\nopen('waiting', 'w').close()\ntime.sleep(600)")
    write_notebook("later.ipynb", "print('later')")
    launch = "import signal, sys, nslab.cli; signal.signal(2, signal.default_int_handler); sys.exit(nslab.cli.main())"
    command = [sys.executable, "-c", launch, "run", "hw.ipynb", "later.ipynb"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8") as process:
        while not Path("runs/waiting").exists():
            assert process.poll() is None
            time.sleep(0.1)
        kernels = psutil.Process(process.pid).children()
        process.send_signal(getattr(signal, how))
        if how == "SIGKILL":
            for kernel in kernels:
                kernel.kill()
        printed = process.stdout.read()
    if how == "SIGINT":
        assert process.returncode == 130
        assert "Interrupted. Not finished: hw, later." in printed
        assert printed_by(RESULT) == "begun\n"
    assert SEAL in read_notebook(RESULT)["metadata"]
    write_notebook("hw.ipynb", "print('again')")
    assert nslab("run", "hw.ipynb")[0] == 0
    assert printed_by(RESULT) == "again\n"
    assert backups() == []
