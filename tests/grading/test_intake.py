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


@pytest.mark.parametrize("path", ["../up.ipynb", "/etc/x.ipynb", "a/../../x.ipynb", "C:\\x.ipynb"])
def test_a_path_that_leaves_the_zip_is_refused(tmp_path, path):
    download = write_zip(tmp_path / "class.zip", {"ada.ipynb": b"", path: b""})
    with pytest.raises(InputError, match="points outside"), uploads.uploads_in(download):
        pass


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
        (blank, 1, True),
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
