"""Reading marks sheets, and merging them."""

import pytest

from nslab.errors import InputError
from nslab.grading.folder.outputs import Outputs
from nslab.grading.marks.entered import read_marks
from nslab.grading.marks.entries import OWN_SHEET, Entry, Opinion
from tests.support.classroom import Work, rows_of
from tests.support.files import edit


@pytest.fixture
def ada(term, source):
    """Gives the mark and the comment that marks.csv has for her."""
    term.upload({"ada.ipynb": Work(source)})
    term.run()
    return lambda: tuple(rows_of(term.out / "marks.csv")[0].values())[3:]


def test_two_markers_who_disagree_are_both_shown_until_the_instructor_decides(term, ada):
    first = term.sheet("first.csv", "ada,question_1,4,Excellent")
    second = term.sheet("second.csv", "ada,question_1,1,Wrong")
    term.run("--marks", first, "--marks", second)
    term.run("--clear", "all")
    assert term.grades()["ada"] == ("9", "flagged") and ada() == ("4 or 1?", "")
    assert "first.csv gives 4 (Excellent) but second.csv gives 1 (Wrong)" in term.notes("ada")
    feedback = (term.out / "feedback/ada.html").read_text()
    assert "Excellent" not in feedback and "Wrong" not in feedback

    edit(term.out / "marks.csv", "4 or 1?", "1")
    term.run("--marks", second, "--marks", first)
    assert term.grades()["ada"] == ("10", "graded") and ada() == ("1", "Wrong")


def test_a_marker_may_correct_their_own_sheet_and_so_end_a_dispute(term, ada):
    term.run("--marks", term.sheet("first.csv", "ada,question_1,4,Clear"))
    assert "4 is replaced by 3" in term.run("--marks", term.sheet("first.csv", "ada,question_1,3,Clear"))
    term.run("--marks", term.sheet("second.csv", "ada,question_1,2,Short"))
    term.run("--marks", term.sheet("second.csv", "ada,question_1,3,Short"))
    assert term.grades()["ada"] == ("12", "graded") and ada() == ("3", "Clear\n\nShort")


def test_a_copy_of_the_sheet_neither_disputes_nor_undoes_a_correction(term, ada):
    edit(term.out / "marks.csv", "question_1,4,,", "question_1,4,4,Good")
    term.run()
    for name in ("merged.csv", "forgotten.csv"):
        (term.root / name).write_bytes((term.out / "marks.csv").read_bytes())
    term.run("--marks", "merged.csv")
    edit(term.out / "marks.csv", "4,Good", "3,Fair")
    printed = term.run("--marks", "merged.csv", "--marks", "forgotten.csv")
    assert "kept 3, and not the earlier 4" in printed and ada() == ("3", "Fair")
    edit(term.out / "marks.csv", "3,Fair", "4,Good")
    term.run()
    assert ada() == ("4", "Good")


def test_an_empty_cell_or_a_lost_sheet_erases_nothing_but_none_does(term, ada):
    term.run("--marks", term.sheet("a.csv", "ada,question_1,4,Good"))
    edit(term.out / "marks.csv", "4,Good", ",")
    term.run()
    (term.out / "marks.csv").unlink()
    term.run()
    assert ada() == ("4", "Good")
    edit(term.out / "marks.csv", "4,Good", "none,Good")
    assert "4 is replaced by none" in term.run("--marks", "a.csv")
    assert ada() == ("", "Good")


def test_a_sheet_saved_during_a_run_is_not_overwritten(term, ada, monkeypatch):
    publish = Outputs.publish

    def save_then_publish(*arguments, **keywords):
        edit(term.out / "marks.csv", "question_1,4,,", "question_1,4,2,")
        publish(*arguments, **keywords)

    with monkeypatch.context() as patch:
        patch.setattr(Outputs, "publish", save_then_publish)
        assert "was saved during this run" in term.run("--marks", term.sheet("a.csv", "ada,question_1,4"))
    term.run()
    assert set(ada()[0].rstrip("?").split(" or ")) == {"2", "4"}


def test_names_that_a_spreadsheet_changes_or_would_run_survive_a_round_trip(term, source):
    term.upload(
        {
            "007.ipynb": Work(source),
            "=1+1.ipynb": Work(source),
            "<img src=x>.ipynb": Work(source, solved=False),
        }
    )
    term.run()
    edit(term.out / "marks.csv", "'=1+1,question_1,4,,", "'=1+1,question_1,4,1,")
    (term.root / "theirs.csv").write_bytes(
        "Student;Question;Mark;Comment\r\n7;question_1;2,5;Schön".encode("cp1252")
    )
    term.run("--marks", "theirs.csv")
    assert term.grades()["007"] == ("11.5", "graded") and term.grades()["'=1+1"] == ("10", "graded")
    assert "Schön" in (term.out / "feedback/007.html").read_text()
    assert not any("<img src=x" in page.read_text() for page in term.out.rglob("*.html"))


def test_a_bad_sheet_is_refused_before_any_code_is_run(term, source):
    term.upload({"ada.ipynb": Work(source)})
    assert "line 2: the mark '40'" in term.run("--marks", term.sheet("a.csv", "ada,question_1,40"), status=2)
    assert term.scored == []


@pytest.fixture
def marks_in(tmp_path, spec):
    """Reads a sheet with these rows, for a class in which Ada has 5 for a question that is now worth 4."""
    marks = {"ada": {"question_1": Entry([Opinion(OWN_SHEET, 5.0, "", "")])}}

    def read(*rows):
        path = tmp_path / "sheet.csv"
        path.write_text("\n".join(["student,question,mark,comment", *rows]))
        return read_marks(path, spec, ["ada", "bo"], marks)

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
