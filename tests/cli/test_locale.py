"""Accents, where the terminal or the whole locale knows only ASCII."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nslab.course.ipynb import read_notebook
from tests.support.files import edit
from tests.support.notebooks import printed_by, write_notebook

PLAIN_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def in_a_plain_locale(*arguments):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, env=os.environ | PLAIN_LOCALE, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_terminal_that_knows_only_ascii(tmp_path):
    command = [sys.executable, "-m", "nslab", "lab", "--no-launch", tmp_path / "kurs-\u00fc"]
    assert b"kurs-\\xfc" in subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})


@pytest.mark.slow
def test_a_notebook_runs_among_accents(tmp_path, monkeypatch):
    write_notebook(tmp_path / "élève" / "devoir-à.ipynb", "open('résumé.txt', 'w').write('é')\nprint('é')")
    monkeypatch.chdir(tmp_path / "élève")
    printed = in_a_plain_locale("-m", "nslab", "run", "devoir-à.ipynb", "--out", "été")
    assert "devoir-à: finished" in printed
    assert printed_by("été/devoir-à.ipynb") == "é\n"
    assert Path("été/résumé.txt").read_text(encoding="utf-8") == "é"


@pytest.mark.slow
def test_a_program_that_calls_main_can_run_a_notebook_among_accents(tmp_path, monkeypatch):
    write_notebook(tmp_path / "élève" / "devoir-à.ipynb", "print('é')")
    monkeypatch.chdir(tmp_path / "élève")
    program = "import sys, nslab.cli; sys.exit(nslab.cli.main(sys.argv[1:]))"
    in_a_plain_locale("-c", program, "run", "devoir-à.ipynb")
    assert printed_by("runs/devoir-à.ipynb") == "é\n"


@pytest.mark.slow
def test_a_lab_with_an_accent_is_built_copied_and_released(course):
    edit(course, "A tiny lab", "Un café")
    course.rename(course.with_name("01a_café.py"))
    for command in (["build"], ["lab", "thé", "--no-launch", "--course", "."], ["release", "été"]):
        in_a_plain_locale("-m", "nslab", *command)
    for folder in ("notebooks", "thé", "été"):
        assert read_notebook(Path(folder, "01a_café.ipynb"))["metadata"]["nslab"]["name"] == "01a_café"
