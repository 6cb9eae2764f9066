"""From an assignment's source to what students, nbgrader and Gradescope are given."""

import json
import re
import shutil
import subprocess
import sys
import zipfile

import nbformat
import pytest

from tests.support.classroom import Work, make_course, write_files
from tests.support.files import edit
from tests.support.secrets import SECRETS


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_course(tmp_path)


def test_the_student_notebook_has_points_and_no_secrets(source, nslab, tmp_path):
    assert nslab("build")[0] == 0 and nslab("build", "--check")[0] == 0
    text = (tmp_path / "assignments/a09_tiny.ipynb").read_text()
    notebook = nbformat.reads(text, 4)
    nbformat.validate(notebook)
    assert [secret for secret in SECRETS if secret in text or secret not in source.read_text()] == []
    graded = [
        cell.metadata.nbgrader for cell in notebook.cells if cell.metadata.get("nbgrader", {}).get("grade")
    ]
    assert [marks.points for marks in graded] == [3, 3, 3, 4]
    assert nslab("lab", "mine", "--no-launch", "--course", ".")[0] == 0
    assert (tmp_path / "mine/assignments/a09_tiny.ipynb").read_text() == text
    edit(tmp_path / "assignments/a09_tiny.ipynb", "raise NotImplementedError", "return 2 * x")
    assert nslab("build", "--check")[0] == 1


@pytest.mark.parametrize(
    "old, new, said",
    [
        ("# %% hidden", "# %% hiden", "unknown cell marker"),
        ("# %% hidden", "# % hidden", "hidden test would reach students"),
        ("# %% hidden", "# %%", "hidden test would reach students"),
        ("# %% hidden", "", "hidden test would reach students"),
        ("# %% wrong", "# %% experiment", "wrong answer would reach students"),
        ("# %% right", "# %%", "solution would reach students"),
        ("# %% rubric [markdown]", "# % rubric [markdown]", "mistyped cell marker"),
        ("# %% rubric [markdown]", "# %% [markdown]", "needs one `# %% rubric"),
        ("# BEGIN SOLUTION", "# BEGIN SOLUTON", "solution marker is exactly"),
        ("    return 2 * x\n", "    # END SOLUTION\n    # START ANSWER\n    x = x\n    # BEGIN SOLUTION\n", "marker is exactly"),
        ("    expect(factorial(3)", "    ### BEGIN HIDEN TESTS\n    expect(factorial(3)", "would reach students"),
        ("# Stop at 0.", "# Full marks for saying that the empty product has to be the identity of multiplication.", "repeats a rubric"),
        ("# Stop at 0.", '# """Products of primes."""\n# secret_primes = sorted([7, *rng.sample([2, 3, 5], 2)])\n'
         "# expect(divisors(math.prod(secret_primes)), secret_primes)", "repeats a hidden test"),
        ('"double", points=2', '"double"', "points=2"),
        ('"double", points=2', '"double", points=-2', "plain number"),
        ('    """Random vectors."""\n', "", "docstring"),
        (" (4 points)", "", "heading like"),
        ("# %% experiment", "# %%", "make it a `# %% experiment` cell"),
        ("expect(divisors(6)", "expect(divisors(factorial(3))", "a test gets only its attempt"),
        ("def on_products", "def on_zero", "already defined"),
    ],
)  # fmt: skip
def test_the_build_refuses_a_leak_or_an_ungradable_source(source, nslab, tmp_path, old, new, said):
    edit(source, old, new)
    for command in (["build"], ["release", "bundle"]):
        status, printed = nslab(*command)
        assert status == 2 and said in printed and re.search(r"a09_tiny.py, line \d+", printed), printed
    assert [path.name for path in tmp_path.iterdir()] == ["solutions"]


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
