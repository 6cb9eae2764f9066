"""The course's own assignments, through the grader."""

import pytest

from nslab.course.build.assignment_notebook import generate_assignment
from nslab.course.ipynb import to_text
from nslab.course.source.reading import read_source
from tests.support.classroom import grades_in, write_files
from tests.support.files import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted((ROOT / "solutions/assignments").glob("*.py")), ids=lambda path: path.stem
)
def test_each_assignment_gives_its_solution_full_marks_and_its_blank_none(path, tmp_path, nslab):
    source = read_source(path)
    files = {
        "solved.ipynb": to_text(generate_assignment(source, solved=True)).encode(),
        "blank.ipynb": to_text(generate_assignment(source)).encode(),
    }
    arguments = [path.stem, write_files(tmp_path / "in", files), "--out", tmp_path / "out", "--course", ROOT]
    assert nslab("grade", *arguments, "--seed", 31, "--workers", 1)[0] == 0
    grades = grades_in(tmp_path / "out")
    assert grades["solved"]["score"] == grades["solved"]["max_score"]
    assert grades["blank"]["score"] == "0"
    assert (grades["solved"]["status"], grades["solved"]["notes"]) == ("graded", "")
    assert grades["blank"]["notes"] == "no exercise is attempted; is this the notebook that was meant?"
