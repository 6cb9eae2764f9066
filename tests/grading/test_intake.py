"""From a download to one notebook for each student."""

import io

import pytest

from nslab.errors import InputError
from nslab.grading.intake import uploads
from nslab.grading.intake.students import students_of
from nslab.grading.intake.submission import read_submission
from tests.support.classroom import (
    WRONG_FACTORIAL,
    Work,
    submission_of,
    write_files,
    write_zip,
)


def names_in(tmp_path, paths):
    with uploads.uploads_in(write_zip(tmp_path / "class.zip", dict.fromkeys(paths, b""))) as found:
        students = students_of(found, "a09_tiny")
    return {student.name: [upload.name for upload in student.uploads] for student in students}


@pytest.mark.parametrize(
    "paths, students",
    [
        (["ada.ipynb", "bo.pdf", "bo.ipynb", "hw1 (1).ipynb"], ["ada", "bo", "hw1 (1)"]),
        (["ada/hw.ipynb", "bo/work/hw.ipynb", "cy/"], ["ada", "bo", "cy"]),
        (["all/", "all/ada.ipynb", "all/bo.ipynb", "__MACOSX/all/._ada.ipynb", "all/.DS_Store"], ["ada", "bo"]),
        (["all\\ada\\hw.ipynb", "all\\bo\\hw.ipynb", "all\\.ipynb_checkpoints\\x.ipynb"], ["ada", "bo"]),
        (["ada/hw.ipynb"], ["ada"]),
        (["ada/a09_tiny.ipynb", "ada/notes.ipynb"], ["ada"]),
        (["ada/a09_tiny/a09_tiny.ipynb"], ["ada"]),
        (["leeada_11_501_hw.ipynb", "müller_k_LATE_12_502_hw_1_2_x.ipynb"], ["leeada_11", "müller_k_12"]),
        (["leeada_11_501_hw.ipynb", "leeada_12_502_hw.ipynb", "notes.txt"], ["leeada_11", "leeada_12", "notes"]),
        (["leeada_11_501_hw.ipynb", "wubo_12_link.html"], ["leeada_11", "wubo_12"]),
        (["anon_a1B2c_501_hw.ipynb", "LATE_anon_Zz9_502_hw.ipynb"], ["anon_a1B2c", "anon_Zz9"]),
        (["hw_2026_1_ada.ipynb", "hw_2026_1_bo.ipynb"], ["hw_2026_1_ada", "hw_2026_1_bo"]),
        (["Ada Lee_7_assignsubmission_file_/hw.ipynb", "Ada Lee_8_assignsubmission_file/hw.ipynb"], ["Ada Lee_7", "Ada Lee_8"]),
        (["Ada Lee_7_assignsubmission_file_hw.ipynb", "Ada Lee_7_assignsubmission_onlinetext_t.html"], ["Ada Lee_7"]),
        (["Ada Lee_7_assignsubmission_file_/a.ipynb", "Ada Lee_7_assignsubmission_file_/b.pdf"], ["Ada Lee_7"]),
    ],
)  # fmt: skip
def test_students_are_told_apart(tmp_path, paths, students):
    assert list(names_in(tmp_path, paths)) == students


def test_uploads_are_ordered_by_attachment_or_by_copy(tmp_path):
    assert names_in(tmp_path, ["a_1_1000_x.ipynb", "a_1_999_y.ipynb"]) == {
        "a_1": ["a_1_999_y.ipynb", "a_1_1000_x.ipynb"]
    }
    assert names_in(tmp_path, ["a/hw (10).ipynb", "a/hw.ipynb", "a/hw (2).ipynb"])["a"][-1] == "hw (10).ipynb"


@pytest.mark.parametrize("path", ["../up.ipynb", "/etc/x.ipynb", "a/../../x.ipynb", "C:\\x.ipynb"])
def test_a_path_that_leaves_the_zip_is_refused(tmp_path, path):
    with pytest.raises(InputError, match="points outside"):
        names_in(tmp_path, ["ada.ipynb", path])


@pytest.mark.parametrize(
    "limit, said", [("MAX_FILES", "files is over the limit"), ("MAX_TOTAL_BYTES", "unpacks to")]
)
def test_a_zip_past_a_limit_is_refused_before_anything_is_written(
    source, nslab, monkeypatch, tmp_path, limit, said
):
    monkeypatch.setattr(uploads, limit, 2)
    status, printed = nslab(
        "grade", "a09", write_zip(tmp_path / "c.zip", dict.fromkeys("abc", b"x")), "--out", "out"
    )
    assert status == 2 and said in printed and not (tmp_path / "out").exists()


def test_the_latest_upload_with_work_in_it_is_marked(tmp_path, source, spec):
    right = Work(source)
    wrong = Work(source).write("factorial", WRONG_FACTORIAL)
    blank = Work(source, solved=False)
    for later, chosen, flagged in [
        (wrong, 2, True),
        (right, 2, False),
        (blank, 1, False),
        (b'{"ce', 1, True),
    ]:
        submission = submission_of(tmp_path, spec, {"ada_1_1_hw.ipynb": right, "ada_1_2_hw.ipynb": later})
        assert (submission.file, bool(submission.flags)) == (f"ada_1_{chosen}_hw.ipynb", flagged)


def test_a_notebook_is_found_in_a_students_zip_or_under_another_extension(tmp_path, source, spec):
    inner = write_zip(io.BytesIO(), {"work/hw.ipynb": Work(source), "__MACOSX/._hw.ipynb": b"\0"}).getvalue()
    for files in ({"ada/hw.zip": inner, "ada/hw.pdf": b"%PDF"}, {"ada/hw.ipynb.json": Work(source)}):
        submission = submission_of(tmp_path, spec, files)
        assert submission.attempted and not submission.flags
    assert "not a whole zip" in submission_of(tmp_path, spec, {"ada.zip": inner[:50]}).unreadable


def test_an_oversized_file_and_a_link_are_unreadable(tmp_path, source, spec, monkeypatch):
    write_files(tmp_path / "in", {"ada.ipynb": Work(source)})
    (tmp_path / "in" / "bo.ipynb").symlink_to("ada.ipynb")
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 100)
    with uploads.uploads_in(tmp_path / "in") as found:
        ada, bo = (read_submission(student, spec).unreadable for student in students_of(found, spec.name))
    assert "over the limit" in ada and "a link" in bo
