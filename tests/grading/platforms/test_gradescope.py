"""What `nslab release --gradescope` writes, run as Gradescope would run it."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace

import pytest

from nslab.errors import NslabError
from nslab.grading.platforms import gradescope_scripts
from nslab.grading.platforms.gradescope import TO_LOOK_AT, autograders, results
from nslab.grading.spec import Limits
from tests.support.classroom import Work, write_files

pytestmark = pytest.mark.slow


def total(result):
    """As Gradescope computes it. It refuses a result with neither a score nor tests."""
    return result["score"] if "score" in result else sum(test["score"] for test in result["tests"])


def for_instructor(result):
    notes = [test for test in result["tests"] if test["name"] == TO_LOOK_AT]
    assert all(note["visibility"] == "hidden" for note in notes)
    return "".join(note["output"] for note in notes)


def test_the_zip_grades_with_the_wheel_inside_it_and_always_leaves_a_result(source, nslab, tmp_path):
    assert nslab("release", "out", "--gradescope", "--seed", 3)[0] == 0
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "out/a09_tiny.zip") as archive:
        archive.extractall(root / "source")
        assert "math.prod(range" not in archive.read("spec.json").decode()
    # In place of setup.sh's download: an environment with our packages, but with nslab from the zip.
    python = root / "source/venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "source/venv"], check=True)
    install = ["--python", python, "install", "--no-deps", "--no-index", *root.glob("source/*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    [packages] = root.glob("source/venv/lib/*/site-packages")
    (packages / "ours.pth").write_text(next(path for path in sys.path if path.endswith("site-packages")))
    shutil.copy(root / "source/run_autograder", root)

    def run(content):
        write_files(root / "submission", {"hw (1).ipynb": content})
        subprocess.run(["bash", root / "run_autograder"], check=True, cwd="/", env={"PATH": "/usr/bin:/bin"})
        return json.loads((root / "results/results.json").read_text())

    tests = run(Work(source).body("factorial", "return sum(range(n + 1))"))["tests"]
    assert [test["score"] for test in tests] == [1, 2, 1, 0, 0, 1, 2] and "Multiply" in tests[3]["output"]
    assert [test["visibility"] for test in tests[:2]] == ["visible", "after_published"]

    unreadable = run(b"%PDF")
    assert total(unreadable) == 0 and "Not marked" in unreadable["output"] and for_instructor(unreadable)
    python.unlink()
    broken = run(Work(source))
    assert total(broken) == 0 and "broke off" in broken["output"] and for_instructor(broken)


def graded(tmp_path, spec, work, solutions_flags=()):
    write_files(tmp_path / "submission", {"hw.ipynb": work})
    return results(replace(spec, solutions={}), tmp_path / "submission", list(solutions_flags))


def test_doubtful_full_marks_are_withheld_and_a_stopped_answer_is_provisional(tmp_path, source, spec):
    work = Work(source).body("factorial", "while True: n += 1")
    work.body("double", "import inspect", "inspect.stack()", "return 2 * x")
    result = graded(tmp_path, replace(spec, limits=Limits(cpu_seconds=0.3)), work)
    assert "provisional until your instructor has looked at double, factorial" in result["output"]
    assert "double: passes, but its 3 points are withheld" in for_instructor(result)
    assert "factorial: " in for_instructor(result) and "inspect" not in result["output"]
    assert total(result) == 3


def test_changed_code_meets_other_inputs_and_the_same_code_the_same(tmp_path, source, spec):
    works = [Work(source), Work(source), Work(source).append("factorial", "unused = 1")]
    first, again, changed = [graded(tmp_path, spec, work) for work in works]
    assert first == again and total(first) == total(changed) == 9 and not for_instructor(first)
    assert first["extra_data"]["seed"] != changed["extra_data"]["seed"]


def test_a_solution_that_fails_is_not_released(source):
    source.write_text(source.read_text().replace("math.prod(range", "sum(range"))
    with pytest.raises(NslabError, match="the solution of factorial fails its own test"):
        autograders([source], 0, Limits())


_LOGGING_PYTHON = """\
#!/bin/bash
# Runs the scripts' checks of the version, and only logs what would download anything.
if [ "$1" = -c ]; then exec {python} -c "import sys; sys.version_info = {version}; $2"; fi
echo "$PWD: $0 $*" >> {log}
if [[ "$*" == *venv* ]]; then
  mkdir -p "${{@: -1}}/bin"
  cp "$0" "${{@: -1}}/bin/python"
  cp "$0" "${{@: -1}}/bin/uv"
fi
"""


@pytest.mark.parametrize("place", ["source", "."])
@pytest.mark.parametrize(
    "version, fetches",
    [
        ((3, 10, 12, "final"), True),
        ((*sys.version_info[:2], 0, "candidate"), True),
        (sys.version_info[:4], False),
    ],
)
def test_setup_runs_from_any_folder_and_takes_no_release_candidate(tmp_path, place, version, fetches):
    log = tmp_path / "log"
    python = _LOGGING_PYTHON.format(python=sys.executable, version=version, log=log)
    write_files(
        tmp_path, {"bin/python3": python.encode(), "bin/apt-get": b"#!/bin/sh\n", "source/spec.json": b""}
    )
    for program in (tmp_path / "bin").iterdir():
        program.chmod(0o755)
    script = tmp_path / place / "setup.sh"
    script.write_text(gradescope_scripts.setup())
    subprocess.run(["bash", script], check=True, cwd="/", env={"PATH": f"{tmp_path}/bin:/usr/bin:/bin"})
    assert f"{tmp_path}/source: venv/bin/python -m pip install" in log.read_text()
    assert ("uv venv --managed-python" in log.read_text()) == fetches
