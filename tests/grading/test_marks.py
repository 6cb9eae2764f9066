"""Entering marks, merging sheets, and the grades that come of them."""

import json

import pytest

from nslab.errors import InputError
from nslab.grading.intake.students import Student
from nslab.grading.marks.entered import read_marks
from nslab.grading.store import Store
from tests.support.classroom import (
    WRONG_FACTORIAL,
    Work,
    grades_in,
    rows_of,
    write_files,
)
from tests.support.files import edit


@pytest.mark.slow
def test_a_term_of_marking(tmp_path, source, nslab):
    hostile = "<script>alert(1)</script>"
    figure = {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgoAAAA\n"}}
    forged = {"output_type": "display_data", "data": {"image/png": f'">{hostile}', "text/html": hostile}}
    files = {
        "ada.ipynb": Work(source).changed("experiment", outputs=[figure, forged]),
        "007.ipynb": Work(source).write("factorial", WRONG_FACTORIAL),
        "=1+1.ipynb": Work(source).body("factorial", f"print({hostile!r})", f"return {hostile!r}").write("question_1", hostile),
        "<img src=x>.ipynb": Work(source, solved=False),
        "zed.pdf": b"%PDF",
    }  # fmt: skip
    write_files(tmp_path / "in", files)
    out = tmp_path / "out"

    def run(*flags, status=0):
        result, printed = nslab("grade", "a09", "in", "--out", "out", "--workers", 1, *flags)
        assert result == status, printed
        return printed

    def scores():
        return {name: (row["score"], row["max_score"], row["status"]) for name, row in grades_in(out).items()}

    run()
    assert scores()["'=1+1"] == ("6", "9", "graded") and scores()["zed"] == ("", "9", "unreadable")
    pages = [path.read_text() for path in out.rglob("*.html")]
    assert not any("<script" in page or "<img src=x" in page for page in pages) and len(pages) == 7
    written = (out / "written.html").read_text()
    assert (
        "&lt;script" in written and "identity of multiplication" in written and "iVBORw0KGgoAAAA" in written
    )
    seed = json.loads((out / "state/grading.json").read_text())["seed"]

    # One marker types into the folder's own sheet. Another sends a copy, as a German Excel saves it.
    edit(out / "marks.csv", "ada,question_1,4,,", "ada,question_1,4,4,Exactly so")
    (tmp_path / "theirs.csv").write_bytes(
        "Student;Question;Mark;Comment\r\n7;question_1;2,5;Schön\r\nada;question_1;;".encode("cp1252")
    )
    printed = run("--marks", "theirs.csv")
    assert "4 unchanged" in printed and f"seed {seed}" in printed
    assert scores()["ada"] == ("13", "13", "graded") and scores()["007"] == ("8.5", "13", "graded")
    assert scores()["'=1+1"] == ("6", "13", "flagged") and scores()["<img src=x>"] == ("0", "13", "graded")
    assert "Schön" in (out / "feedback/007.html").read_text()

    # An old copy of the sheet cannot undo a correction, whichever comes first; the folder's own sheet can.
    (tmp_path / "old.csv").write_bytes((out / "marks.csv").read_bytes())
    (tmp_path / "new.csv").write_text("student,question,mark\nada,question_1,3\n")
    printed = run("--marks", "new.csv", "--marks", "old.csv")
    assert (
        "4 is replaced by 3" in printed
        and "kept 3, and not the earlier 4" in printed
        and scores()["ada"][0] == "12"
    )
    edit(out / "marks.csv", "ada,question_1,4,3", "ada,question_1,4,4")
    run("--marks", "new.csv")
    assert scores()["ada"][0] == "13"

    (tmp_path / "bad.csv").write_text("student,question,mark\nada,question_1,1\n007,question_1,40\n")
    assert "line 3: the mark '40' is not a number from 0 to 4" in run("--marks", "bad.csv", status=2)

    # The sheet is lost, one student resubmits and another is withdrawn, and the instructor edits the grades.
    (out / "marks.csv").unlink()
    (tmp_path / "in" / "007.ipynb").unlink()
    write_files(tmp_path / "in", {"ada.ipynb": Work(source).write("question_1", "Second thoughts.")})
    edit(out / "grades.csv", "zed,,", "zed,5,")
    (tmp_path / "overrule.csv").write_text("student,question,mark\n=1+1,factorial,2\n=1+1,question_1,0\n")
    assert "lacks 1 of the last run's students" in run("--seed", 1, "--marks", "overrule.csv")
    assert scores()["ada"] == ("13", "13", "flagged") and "changed since" in grades_in(out)["ada"]["notes"]
    assert scores()["'=1+1"] == ("8", "13", "graded") and (out / "feedback/007.html").exists()
    assert ("007", "2.5") in [(row["student"], row["mark"]) for row in rows_of(out / "marks.csv")]
    assert any("zed,5," in path.read_text() for path in (out / "backups").glob("grades.*"))


@pytest.fixture
def marks_in(tmp_path, spec):
    """Reads a sheet with these rows, for a class in which Ada has 5 for a question that is now worth 4."""
    store = Store(tmp_path / "out", spec.name)
    store.marks = {"ada": {"question_1": {"mark": 5.0, "comment": ""}}}

    def read(*rows):
        path = tmp_path / "sheet.csv"
        path.write_text("\n".join(["student,question,mark,comment", *rows]))
        return read_marks(path, spec, [Student("ada"), Student("bo")], store)

    return read


@pytest.mark.parametrize(
    "row, entered",
    [
        ("ada,question_1,2.5,Good", {"mark": 2.5, "comment": "Good"}),
        ("ada,question_1,,'=so", {"comment": "=so"}),
        (" ADA ,Question_1,None,", {"mark": None}),
        ("ada,question_1,5,", {"mark": 5.0}),
    ],
    ids=["both", "comment alone", "erased", "over the maximum but unchanged"],
)
def test_a_row_is_read_and_may_be_repeated(marks_in, row, entered):
    assert marks_in(row, "bo,question_1,,", row) == {"ada": {"question_1": entered}}


@pytest.mark.parametrize(
    "row, said",
    [
        ("cy,question_1,1,", "there is no student 'cy'"),
        ("bo,question_2,1,", "there is no question 'question_2'"),
        ("bo,question_1,5,", "the mark '5' is not a number from 0 to 4"),
        ("bo,question_1,good,", "the mark 'good' is not a number"),
        ("bo,question_1,2,5,Good", "more cells than the header has"),
        ("ada,question_1,2,", "an earlier row gives ada another mark"),
    ],
)
def test_a_bad_row_refuses_the_sheet_by_its_line(marks_in, row, said):
    with pytest.raises(InputError, match=f"sheet.csv, line 3: {said}"):
        marks_in("ada,question_1,1,", row)
