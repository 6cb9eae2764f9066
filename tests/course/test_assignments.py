"""From an assignment's source to what students, nbgrader and Gradescope are given."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import sysconfig
import zipfile

import nbformat
import pytest

from nslab.course.build.assignment_notebook import generate_assignment
from nslab.course.ipynb import read_notebook, to_text
from nslab.course.source.reading import read_source
from tests.support.classroom import Work, grades_in, make_course, write_files
from tests.support.files import ROOT, edit
from tests.support.secrets import SECRETS


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_course(tmp_path)


def test_the_student_notebook_has_points_and_no_secrets(source, nslab, tmp_path):
    assert nslab("build")[0] == 0 and nslab("build", "--check")[0] == 0
    text = (tmp_path / "assignments/a09_tiny.ipynb").read_text()
    nbformat.validate(notebook := nbformat.reads(text, 4))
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


def test_rehearsal_exposes_lax_and_unfair_hidden_tests(source, nslab):
    assert nslab("rehearse", "a09") == (0, "a09_tiny: 30 of 30 trials went as they should\n")
    edit(source, "sorted([7, *rng.sample([2, 3, 5], 2)])", "[2, 3]")
    edit(source, "expect(factorial(0), 1,", "expect(factorial(-1), 1,")
    status, printed = nslab("rehearse", "a09", "--seeds", 1)
    assert status == 1 and "only_small_ones" in printed and "by_recursion" in printed


def test_release_chooses_weeks_and_never_mixes_or_overwrites(source, nslab, tmp_path):
    (tmp_path / "solutions/labs").mkdir()
    shutil.copy(ROOT / "tests/samples/01a_tiny.py", tmp_path / "solutions/labs")
    assert nslab("release", "out", "--weeks", "1")[0] == 0
    assert [path.name for path in (tmp_path / "out").rglob("*.ipynb")] == ["01a_tiny.ipynb"]
    assert nslab("release", "out", "--weeks", "1,9")[0] == 0
    text = (tmp_path / "out/assignments/a09_tiny.ipynb").read_text()
    assert not [secret for secret in SECRETS if secret in text]
    assert "nothing for week 2" in nslab("release", "out", "--weeks", "1-2")[1]
    assert "holds a release for students" in nslab("release", "out", "--solutions")[1]
    edit(tmp_path / "out/README.md", "# nslab", "# Our course")
    assert nslab("release", "out")[0] == 2 and "Our course" in (tmp_path / "out/README.md").read_text()
    assert nslab("release", "key", "--solutions")[0] == 0
    solved = (tmp_path / "key/assignments/a09_tiny.ipynb").read_text()
    assert [secret for secret in SECRETS if secret in solved] == [
        "math.prod(range",
        "identity of multiplication",
    ]


@pytest.mark.parametrize(
    "path", sorted((ROOT / "solutions/assignments").glob("*.py")), ids=lambda path: path.stem
)
def test_each_assignment_gives_its_solution_full_marks_and_its_blank_none(path, tmp_path, nslab):
    files = {
        f"{solved}.ipynb": to_text(generate_assignment(read_source(path), solved=solved)).encode()
        for solved in (True, False)
    }
    arguments = [path.stem, write_files(tmp_path / "in", files), "--out", tmp_path / "out", "--course", ROOT]
    assert nslab("grade", *arguments, "--seed", 31, "--workers", 1)[0] == 0
    grades = grades_in(tmp_path / "out")
    assert (grades["True"]["score"], grades["False"]["score"]) == (grades["True"]["max_score"], "0")
    assert {row["status"] + row["notes"] for row in grades.values()} == {"graded"}


def test_the_real_nbgrader_agrees(tmp_path, nslab, monkeypatch):
    pytest.importorskip("nbgrader")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)  # it calls `alembic`
    name, folder = "a01_composition", tmp_path / "nbgrader"
    assert nslab("release", folder, "--nbgrader", "--weeks", 1, "--course", ROOT)[0] == 0

    def nbgrader(command):
        result = subprocess.run(
            [sys.executable, "-m", "nbgrader", command, name], cwd=folder, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr[-3000:]

    nbgrader("generate_assignment")
    theirs, path = (
        read_notebook(folder / "release" / name / f"{name}.ipynb"),
        ROOT / f"solutions/assignments/{name}.py",
    )
    ours = read_notebook(ROOT / "assignments" / f"{name}.ipynb")
    assert [cell["source"] for cell in theirs["cells"]] == [cell["source"] for cell in ours["cells"]]
    works = {
        "blank": to_text(theirs).encode(),
        "solved": Work(path),
        "partly": Work(path).write(
            "interpret", read_source(path).exercises[0].solved.replace(' and node.label != "once"', "")
        ),
    }
    write_files(
        folder / "submitted", {f"{student}/{name}/{name}.ipynb": work for student, work in works.items()}
    )
    nbgrader("autograde")
    query = """select student_id, sum(auto_score) from grade join submitted_notebook n on grade.notebook_id = n.id
               join submitted_assignment a on n.assignment_id = a.id group by student_id"""
    with sqlite3.connect(folder / "gradebook.db") as database:
        scores = dict(database.execute(query))
    full = sum(exercise.points for exercise in read_source(path).exercises)
    assert scores == {"blank": 0, "solved": full, "partly": full - 3}
    nbgrader("generate_feedback")
    feedback = (folder / "feedback/partly" / name / f"{name}.html").read_text()
    assert "switches off every" in feedback and "_try_operators" not in feedback


def test_the_gradescope_zip_grades_with_the_wheel_inside_it(source, nslab, tmp_path):
    assert nslab("release", "out", "--gradescope", "--seed", 3)[0] == 0
    root = tmp_path / "autograder"
    with zipfile.ZipFile(tmp_path / "out/a09_tiny.zip") as archive:
        archive.extractall(root / "source")
        assert "math.prod(range" not in archive.read("paper.json").decode()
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
