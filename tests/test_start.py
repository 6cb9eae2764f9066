"""start.py, which sets up the course and hands over to it."""

import ast
import importlib.util
import subprocess
import sys

import pytest

from tests.support.files import ROOT


@pytest.fixture
def start(tmp_path, monkeypatch):
    """start.py in a folder of its own, with the commands that it would run recorded."""
    for name in ("start.py", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.installs = []
    module.pip_status = 0

    def call(command, **_):
        if "venv" in command:
            module.VENV.mkdir()
        elif not module.VENV.exists():
            raise FileNotFoundError
        elif "install" in command:
            module.installs.append(command[-1])
            return module.pip_status
        return 0

    monkeypatch.setattr(subprocess, "call", call)
    monkeypatch.setattr(module, "hand_over", lambda arguments: arguments)
    monkeypatch.chdir(tmp_path)
    return module


def test_start_installs_only_when_something_is_new(start, capsys):
    assert start.main([])[:2] == ["nslab", "lab"] and "downloads about" in capsys.readouterr().out
    assert start.main(["test", "-x"]) == ["pytest", "--numprocesses=2", "--dist=loadgroup", "-x"]
    assert start.main(["run", "01b"]) == ["nslab", "run", "01b"]
    assert start.installs == [".[lab,pretrained]", ".[lab,pretrained,dev,teach,cluster,site]"]
    (start.ROOT / "constraints.txt").write_text("torch==3")
    start.main([])
    assert len(start.installs) == 3


def test_start_tries_again_after_a_failed_install(start, capsys):
    start.pip_status = 1
    with pytest.raises(SystemExit, match="2"):
        start.main([])
    start.pip_status = 0
    start.main([])
    assert len(start.installs) == 2 and "Run this again" in capsys.readouterr().err


def test_start_explains_an_unsupported_python(start, monkeypatch, capsys):
    ast.parse((ROOT / "start.py").read_text(), feature_version=(3, 6))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="2"):
        patch.setattr(sys, "version_info", (3, 9, 1))
        start.main([])
    assert "this is Python 3.9" in capsys.readouterr().err and not start.VENV.exists()
