"""Marks folders of format 1, which knew no course, export or uploads."""

import json
import shutil

import pytest

from tests.support.classroom import rows_of
from tests.support.files import ROOT, edit

RELEASED = ROOT / "tests" / "releases" / "7969bb4" / "files"


@pytest.fixture
def released(term, source):
    source.write_bytes((RELEASED / "course/solutions/assignments/a09_tiny.py").read_bytes())
    shutil.copytree(RELEASED / "marks", term.out)
    shutil.copytree(RELEASED / "submissions", term.root / "in")


def test_unchanged_work_keeps_its_seed_and_marks_and_the_old_state_is_kept(term, released):
    term.run()
    assert {task.seed for task in term.scored} == {7}
    assert {status for _, status in term.grades().values()} == {"graded"}
    assert rows_of(term.out / "marks.csv") == rows_of(RELEASED / "marks/marks.csv")
    old_state = (RELEASED / "marks/state/grading.json").read_bytes()
    assert (term.out / "backups/grading.format-1.json").read_bytes() == old_state


def test_edits_that_the_old_sheet_still_holds_are_taken_in(term, released):
    edit(term.out / "marks.csv", "1.5,Say why", "2,Say why")
    assert "1.5 is replaced by 2" in term.run()


def test_work_that_changed_meanwhile_is_flagged(term, released):
    notebook = json.loads((term.root / "in/right.ipynb").read_bytes())
    next(cell for cell in notebook["cells"] if cell["id"] == "answer-question_1")["source"] = "Other words."
    (term.root / "in/right.ipynb").write_text(json.dumps(notebook))
    term.run()
    assert "changed since its mark of 4" in term.notes("right")


def test_a_student_whom_the_download_lacks_keeps_their_row_and_page(term, released):
    (term.root / "in/slip.ipynb").rename(term.root / "slip.ipynb")
    (term.out / "feedback").mkdir()
    (term.out / "feedback/slip.html").write_text("as it was")
    for _ in range(2):
        term.run()
        assert term.grades()["slip"] == ("7.5", "flagged") and "earlier nslab" in term.notes("slip")
        assert (term.out / "feedback/slip.html").read_text() == "as it was"
    term.run(download="slip.ipynb")
    assert term.grades()["slip"][1] == "graded"


def test_its_gradebook_cannot_be_brought_up_to_date_and_is_withdrawn(term, released):
    (term.out / "gradebook.csv").write_text("old scores")
    assert "gradebook.csv was out of date" in term.run()
    assert not (term.out / "gradebook.csv").exists()
    assert next((term.out / "backups").glob("gradebook.*")).read_text() == "old scores"


def test_a_course_with_other_points_must_be_named(term, released, source):
    edit(source, '"double", points=2', '"double", points=5')
    assert "name its course with --course" in term.run(status=2)
    assert "from 13 to 16" in term.run("--course", ".")
