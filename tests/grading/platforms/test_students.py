"""Whose each upload is, from the names that a platform or a person gave the files."""

import pytest

from nslab.grading.intake import uploads
from nslab.grading.intake.students import students_of
from tests.support.classroom import write_zip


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
        ([".NET_7_assignsubmission_file/a.ipynb", "._.NET_7_assignsubmission_file", "Default group_assignsubmission_file/a.ipynb"], [".NET_7", "Default group"]),
        (["शर्मासीता_101_9001_hw.ipynb", "ก้อง_LATE_102_9002_hw.ipynb"], ["शर्मासीता_101", "ก้อง_102"]),
        (["red_1_11_501_hw.ipynb", "blue_1_12_502_hw.ipynb"], ["blue_1", "red_1"]),
    ],
)  # fmt: skip
def test_students_are_told_apart(tmp_path, paths, students):
    assert list(names_in(tmp_path, paths)) == students


def test_uploads_are_ordered_by_attachment_or_by_copy(tmp_path):
    assert names_in(tmp_path, ["a_1_1000_x.ipynb", "a_1_999_y.ipynb"]) == {
        "a_1": ["a_1_999_y.ipynb", "a_1_1000_x.ipynb"]
    }
    assert names_in(tmp_path, ["a/hw (10).ipynb", "a/hw.ipynb", "a/hw (2).ipynb"])["a"][-1] == "hw (10).ipynb"
