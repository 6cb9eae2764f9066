import ast
import importlib.util
import json
import os
import subprocess
import sys
import zipfile

import pytest

from nslab.course.folder import handouts
from nslab.library import LAYERS, PACKAGE
from tests.support.files import ROOT


def imported_parts(module):
    """The parts of nslab that a module imports, outside `_repr_svg_`, which only a notebook calls."""
    displays = [node for node in ast.walk(module) if getattr(node, "name", "") == "_repr_svg_"]
    exempt = {inner for display in displays for inner in ast.walk(display)}
    names = []
    for node in set(ast.walk(module)) - exempt:
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
    return {name.split(".")[1] for name in names if name.startswith("nslab.")}


def test_imports_point_down_the_layers():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(LAYERS)
    offences = []
    for path in set(PACKAGE.rglob("*.py")) - {PACKAGE / "__main__.py"}:
        layer = path.relative_to(PACKAGE).parts[0]
        above = LAYERS[LAYERS.index(layer) + 1 :] if layer in LAYERS else LAYERS
        offences += [(path, name) for name in imported_parts(ast.parse(path.read_bytes())) if name in above]
    assert offences == []


def test_the_symbolic_parts_load_neither_torch_nor_jupyter():
    script = "import sys\nfrom nslab import cli, data, structures, symbolic, transitions\nprint(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "IPython", "ipywidgets", "matplotlib"} & set(loaded)


def test_the_wheel_carries_the_course_without_outputs_or_sources(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, ROOT], check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
        notebooks = [json.loads(wheel.read(name)) for name in wheel.namelist() if name.endswith(".ipynb")]
        assert not [name for name in wheel.namelist() if "solutions" in name]
    assert len(notebooks) == len(handouts(ROOT / "notebooks"))
    assert (tmp_path / "site/nslab/grading/reports/templates/class.html").exists()
    assert not any(cell.get("outputs") for notebook in notebooks for cell in notebook["cells"])

    def from_the_wheel(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert "bundled" in from_the_wheel("-c", "from nslab.course.folder import *; print(shipped_notebooks())")
    assert f"{len(notebooks)} added" in from_the_wheel("-m", "nslab", "lab", "--no-launch")
    assert (tmp_path / "my-course/assignments/a01_composition.ipynb").exists()
    assert "00_welcome: finished" in from_the_wheel("-m", "nslab", "run", "00")


@pytest.fixture
def start(tmp_path, monkeypatch):
    """start.py in a folder of its own, with the commands that it would run recorded."""
    for name in ("start.py", "pyproject.toml", "constraints.txt"):
        (tmp_path / name).write_bytes((ROOT / name).read_bytes())
    spec = importlib.util.spec_from_file_location("start", tmp_path / "start.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.installs, module.pip_status = [], 0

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


def test_each_pin_is_one_that_any_platform_can_install():
    pins = [
        line.split("==") for line in (ROOT / "constraints.txt").read_text().splitlines() if line[0] != "#"
    ]
    assert [name for name, version in pins if "+" in version] == []  # such as a CPU-only build of torch
    assert len({name.lower() for name, _ in pins}) == len(pins)
