"""Headings give exercises their titles, and may not promise points that cannot be earned."""

import re

import pytest

from nslab.course.folder import Course
from nslab.course.source.headings import Heading
from nslab.course.source.reading import read_source
from nslab.errors import InputError
from tests.support.files import ROOT

SETUP = "# %% setup\nfrom nslab.lab import Assignment\n\nlab = Assignment.from_command_line()"

EXERCISE = '''\
# %% exercise
def {name}(x):
    # BEGIN SOLUTION
    return x
    # END SOLUTION
# %% check
@lab.check("{name}", points=1)
def check_{name}(attempt):
    assert attempt(1) == 1
# %% hidden
@lab.hidden("{name}", points=2)
def hidden_{name}(attempt, rng):
    """Two."""
    assert attempt(2) == 2
# %% wrong
@lab.wrong("{name}")
def wrong_{name}(x):
    return 0'''


def cell_for(part):
    """A name stands for an exercise of 3 points, and a heading for its cell."""
    if part.isidentifier():
        return EXERCISE.format(name=part)
    text = "\n".join(f"# {row}" for row in part.split("\n"))
    if "Question" in part:
        return f"# %% written [markdown]\n{text}\n# %% rubric [markdown]\n# Be kind."
    return f"# %% [markdown]\n{text}"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "assignments").mkdir()
    return tmp_path / "assignments" / "hw.py"


def read(path, title, *parts):
    path.write_text("\n\n".join([cell_for(title), SETUP, *map(cell_for, parts)]), encoding="utf-8")
    return read_source(path)


@pytest.mark.parametrize(
    ("text", "title", "points"),
    [
        ("Exercise 1: depth (10 minutes, 3 points)", "Exercise 1: depth", 3),
        ("Exercise 1: depth (3 points, 10 minutes)", "Exercise 1: depth", 3),
        ("Depth (1 point)", "Depth", 1),
        ("Depth [2.5 pts]", "Depth", 2.5),
        ("Depth (0,5 Marks)", "Depth", 0.5),
        ("Depth (5 minutes)", "Depth", None),
        ("Depth (of a tree)", "Depth (of a tree)", None),
        ("A line through 2 points in a plane", "A line through 2 points in a plane", None),
        ("A line through 2 points (4 points)", "A line through 2 points", 4),
    ],
)
def test_a_heading_is_a_title_and_points(text, title, points):
    assert (Heading(text).title, Heading(text).points) == (title, points)


@pytest.mark.parametrize(
    ("parts", "titles"),
    [
        (["## Trees", "### Exercise 1: f (3 points)", "f", "### Another", "g"], ["Exercise 1: f", "Another"]),
        (["### Exercise 1", "#### A hint", "f"], ["Exercise 1"]),
        (["### Exercise 1\n```\n# Exercise 2, in a comment\n```", "f"], ["Exercise 1"]),
        (["## Two exercises", "f", "g"], ["f", "g"]),
        (["f"], ["f"]),
    ],
)
def test_an_exercise_is_titled_by_its_own_heading_or_else_its_name(path, parts, titles):
    assert [exercise.title for exercise in read(path, "# Homework", *parts).exercises] == titles


@pytest.mark.parametrize(
    "parts",
    [
        ["# Homework", "### Exercise 1 (3 points)", "f"],
        ["# Homework (8 points)", "### Exercise 1 (3 points)", "f", "### Exercise 2", "g", "### Question 1 (2 points)"],
        ["# Homework", "## Part A (6 points)", "### First", "f", "### Second", "g", "## Part B (3 points)", "h"],
        ["# Homework", "## Part A (5 points)", "f", "### Question 1 (2 points)"],
        ["# Homework", "## Exercise 1 (3 points)", "f", "### Question 1 (2 points)"],
        ["# Homework", "### Exercise 1 (3 points)", "### Background", "f"],
        ["# Homework", "### Question 1 (2 points)\n#### The first half (1 point)", "f"],
        ["# Homework", "f", "## For the keen (5 points)"],
    ],
)  # fmt: skip
def test_true_points_are_accepted(path, parts):
    assert read(path, *parts).exercises[0].points == 3


@pytest.mark.parametrize(
    ("parts", "false", "said"),
    [
        (["# Homework", "### Exercise 1 (4 points)", "f"], 1, "says 4 points, but the tests under it add up to 3"),
        (["# Homework", "### Exercise 1 (4 points)", "### Background", "f"], 1, "add up to 3"),
        (["# Homework", "### First (3 points)", "f", "### Second (2.5 pts)", "g"], 3, "says 2.5 points"),
        (["# Homework", "## Two exercises (3 points)", "f", "g"], 1, "add up to 6"),
        (["# Homework", "## Part A (7 points)", "### Exercise 1", "f", "### Exercise 2", "g"], 1, "add up to 6"),
        (["# Homework", "f", "## Essays (5 points)", "### Question 1 (2 points)"], 2, "questions under it add up to 2"),
        (["# Homework (3 points)", "f", "### Question 1 (2 points)"], 0, "tests and questions under it add up to 5"),
    ],
)  # fmt: skip
def test_false_points_are_refused_at_their_line(path, parts, false, said):
    with pytest.raises(InputError, match=said) as refusal:
        read(path, *parts)
    line = path.read_text(encoding="utf-8").split("\n").index(f"# {parts[false]}") + 1
    assert f"hw.py, line {line}:" in str(refusal.value)


@pytest.mark.parametrize("source", Course.at(ROOT).assignments().values(), ids=lambda source: source.stem)
def test_the_courses_rubrics_share_out_their_questions_points(source):
    questions = read_source(source).questions
    shares = [re.findall(r"^- \*\*(\d) points?", question.rubric, flags=re.M) for question in questions]
    assert [sum(map(int, share)) for share in shares] == [question.points for question in questions]
