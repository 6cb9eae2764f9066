"""A marks folder knows its course, class and export, and none of its outputs is ever stale."""

import shutil

import pytest

from tests.support.classroom import Work, make_course, write_files
from tests.support.files import edit

ADA = "ada_11_1_hw.ipynb"
BO = "bo_12_2_hw.ipynb"


def slip(source):
    return Work(source).append("factorial", "# fails on_zero")


def mend(source):
    edit(source, '"""The empty product."""', '"""The empty product."""\n    # on_zero is mended')


@pytest.fixture
def private(term, source):
    """Another course's a09, on which the slip costs nothing."""
    mend(make_course(term.root / "private"))
    term.upload({ADA: slip(source)})
    term.run("--course", "private")
    assert term.grades() == {"ada_11": ("9", "graded")}


def test_the_course_is_remembered_and_another_is_refused(term, private):
    assert "of the course in" in term.run()
    assert "leave out --course" in term.run("--course", ".", status=2)
    assert term.grades() == {"ada_11": ("9", "graded")}


def test_a_course_that_has_moved_is_asked_for_and_not_guessed(term, private):
    (term.root / "private").rename(term.root / "moved")
    assert "say where that is now" in term.run(status=2)
    term.run("--course", "moved")
    term.run()
    assert term.grades() == {"ada_11": ("9", "graded")}


def test_marks_inside_a_course_follow_a_copy_of_it(term, source, tmp_path_factory):
    term.upload({ADA: slip(source)})
    term.run()
    copy = shutil.copytree(term.root, tmp_path_factory.mktemp("elsewhere") / "course")
    mend(copy / source.relative_to(term.root))
    term.out = copy / "out"
    assert "from 8 to 9" in term.run()


def test_limits_are_remembered(term, source):
    term.upload({ADA: Work(source)})
    term.run("--timeout", 30, "--memory", 2000)
    assert "1 unchanged" in term.run()
    assert "30 s and 2000 MB" in (term.out / "class.html").read_text()


def test_a_mended_test_is_announced_and_reaches_the_gradebook_unasked(term, source):
    term.upload({ADA: slip(source), BO: Work(source)})
    term.run("--gradebook", "export.csv")
    (term.root / "export.csv").unlink()
    mend(source)
    printed = term.run()
    assert "ada_11: from 8 to 9 (factorial from 2 to 3)" in printed and "bo_12:" not in printed
    assert term.uploaded() == {"11": "9", "12": "9"}
    for sheet, old_row in [("grades", "ada_11,8,"), ("gradebook", "11,")]:
        [backup] = (term.out / "backups").glob(f"{sheet}.*.csv")
        assert old_row in backup.read_text()
    assert "Changed since" not in term.run()


def test_one_students_new_file_leaves_the_others_in_place(term, source):
    term.upload({ADA: slip(source), BO: Work(source)})
    term.run("--gradebook", "export.csv")
    write_files(term.root, {"mailed.ipynb": Work(source).append("double", "# mended")})
    term.scored.clear()
    assert "ada_11: from 8 to 9 (a new upload" in term.run("--student", "ada_11", download="mailed.ipynb")
    assert len(term.scored) == 2  # hers, and the solution on her new seed
    assert term.uploaded() == {"11": "9", "12": "9"}

    assert "older uploads of ada_11" in term.run()
    assert term.grades() == {"ada_11": ("9", "graded"), "bo_12": ("9", "graded")}
    term.run("--student", "ada_11")
    assert term.grades()["ada_11"] == ("8", "graded")
    assert "is by bo_12" in term.run("--student", "ada_11", download=f"in/{BO}", status=2)


def test_an_old_download_undoes_no_resubmission(term, source):
    term.upload({"ada.ipynb": slip(source), "bo.ipynb": Work(source)})
    shutil.copytree(term.root / "in", term.root / "old")
    term.run()
    term.upload({"ada.ipynb": Work(source)})
    term.run()
    term.run(download="old")
    assert term.grades()["ada"] == ("9", "flagged") and "earlier upload" in term.notes("ada")
    term.run()
    assert term.grades()["ada"] == ("9", "graded")


def test_a_student_stays_through_a_change_of_name_and_a_partial_download_until_dropped(term, source):
    term.upload({ADA: Work(source), BO: Work(source)})
    term.run()
    write_files(term.root / "late", {"adalee_11_5_hw.ipynb": slip(source), "cy_13_6_hw.ipynb": Work(source)})
    printed = term.run(download="late")
    assert "New in this class: cy_13" in printed and "lacks bo_12" in printed
    assert {name: score for name, (score, _) in term.grades().items()} == {
        "ada_11": "8",
        "bo_12": "9",
        "cy_13": "9",
    }

    term.run("--drop", "bo_12", download=None)
    assert "Left out: bo_12" in term.run()
    assert list(term.grades()) == ["ada_11", "cy_13"] and not (term.out / "feedback/bo_12.html").exists()
    term.run("--student", "bo_12", download=None)
    assert term.grades()["bo_12"] == ("9", "graded")


def test_a_damaged_copy_of_an_upload_is_never_marked(term, source):
    term.upload({ADA: slip(source)})
    term.run()
    [copy] = (term.out / "state/uploads").iterdir()
    copy.write_bytes(bytes(Work(source)))
    term.run(download=None)
    assert term.grades()["ada_11"] == ("", "unreadable") and "lost or damaged" in term.notes("ada_11")
    term.run()
    assert term.grades()["ada_11"] == ("8", "graded")


def test_edits_to_the_grades_are_kept_aside_and_said_not_to_count(term, source):
    term.upload({ADA: slip(source)})
    term.run()
    edit(term.out / "grades.csv", "ada_11,8,", "ada_11,5,")
    assert "Edits to grades.csv do not count" in term.run()
    assert "ada_11,5," in next((term.out / "backups").glob("grades.*")).read_text()
    assert term.grades()["ada_11"] == ("8", "graded")
