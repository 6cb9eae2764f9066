"""What `nslab release --gradescope` writes, run as Gradescope would run it."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.support.classroom import Work, write_files


@pytest.mark.slow
def test_the_gradescope_zip_grades_with_the_wheel_inside_it(source, nslab, tmp_path):
    assert nslab("release", "out", "--gradescope", "--seed", 3)[0] == 0
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "out/a09_tiny.zip") as archive:
        archive.extractall(root / "source")
        assert "math.prod(range" not in archive.read("spec.json").decode()
    subprocess.run(["bash", "-n", root / "source/setup.sh"], check=True)
    # In place of setup.sh's download: an environment with our packages, but with nslab from the zip.
    python = root / "source/venv/bin/python"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / "source/venv"], check=True)
    install = ["--python", python, "install", "--no-deps", "--no-index", *root.glob("source/*.whl")]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    [packages] = root.glob("source/venv/lib/*/site-packages")
    (packages / "ours.pth").write_text(next(path for path in sys.path if path.endswith("site-packages")))
    shutil.copy(root / "source/run_autograder", root)

    def results(content):
        write_files(root / "submission", {"hw (1).ipynb": content})
        subprocess.run(["bash", root / "run_autograder"], check=True, cwd="/", env={"PATH": "/usr/bin:/bin"})
        return json.loads((root / "results/results.json").read_text())

    tests = results(Work(source).body("factorial", "return sum(range(n + 1))"))["tests"]
    assert [test["score"] for test in tests] == [1, 2, 1, 0, 0, 1, 2] and "Multiply" in tests[3]["output"]
    assert [test["visibility"] for test in tests[:2]] == ["visible", "after_published"]
    assert results(b"%PDF").keys() == {"output", "output_format"}
