"""`nslab grade` as a whole."""

import json

import pytest

from nslab.grading.folder.state import State
from tests.support.classroom import Work, grades_in, rows_of, write_files, write_zip


@pytest.mark.parametrize(
    "arguments, said",
    [
        (["a07", "in", "--out", "out"], "this course has a09_tiny"),
        (["a09", "nowhere", "--out", "out"], "does not exist"),
        (["a09", "in/mine/grades.csv", "--out", "out"], "not a whole zip"),
        (["a09", "in", "--out", "in"], "choose another"),
        (["a09", "in", "--out", "in/mine"], "not from an earlier grading run"),
        (["a09", "in", "--out", "other"], "holds the marks of a08"),
        (["a09", "in", "--out", "newer"], "written by a newer nslab"),
        (["a09", "in", "--out", "damaged"], "is damaged"),
        (["a09", "--out", "out"], "has no submissions yet"),
        (["a09", "in", "--out", "out", "--clear", "zed"], "no student 'zed'"),
        (["a09", "in", "--out", "out", "--student", "zed"], "no student 'zed'"),
        (["a09", "in", "--out", "out", "--drop", "ada", "--drop", "mine"], "nobody in the class"),
        (["a09", "in", "--out", "out", "--timeout", "0"], "above 0"),
        (["a09", "in", "--out", "out", "--gradebook", "in/mine/grades.csv"], "no header row"),
        (["a09", "in", "--out", "out", "--marks", "missing.csv"], "missing.csv"),
    ],
)
def test_a_mistaken_command_is_one_line(tmp_path, source, nslab, arguments, said):
    files = {
        "in/ada.ipynb": Work(source),
        "in/mine/grades.csv": b"a,b",
        "other/state/grading.json": json.dumps(vars(State("a08", 0))).encode(),
        "newer/state/grading.json": b'{"format": 99}',
        "damaged/state/grading.json": b'{"format": 2, "assi',
    }
    write_files(tmp_path, files)
    status, printed = nslab("grade", *arguments)
    assert status == 2 and said in printed and printed.count("\n") == 1


@pytest.mark.slow
def test_a_canvas_zip_reaches_the_gradebook(tmp_path, source, nslab):
    write_zip(
        tmp_path / "submissions.zip",
        {
            "leeada_LATE_11_501_hw.ipynb": Work(source),
            "wubo_12_502_hw.pdf": b"%PDF",
            "cy_13_503_hw.ipynb": Work(source, solved=False),
            "cy_13_504_essay.pdf": b"%PDF",
        },
    )
    (tmp_path / "export.csv").write_text('Student,ID,Section,a09 (77)\n"Lee, Ada",11,A,\n"Wu, Bo",12,A,\n')
    status, printed = nslab("grade", "a09", "submissions.zip", "--out", "out", "--gradebook", "export.csv")
    assert status == 0 and "Wu, Bo: left as it was (unreadable)" in printed
    assert [row["a09 (77)"] for row in rows_of(tmp_path / "out/gradebook.csv")] == ["9"]
    assert grades_in(tmp_path / "out")["leeada_11"]["notes"] == "late"
    assert "may be in cy_13_504_essay.pdf" in grades_in(tmp_path / "out")["cy_13"]["notes"]
