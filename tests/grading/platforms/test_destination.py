"""A marks folder remembers where its grades go, and no later run changes that in silence."""

import pytest

from nslab.errors import InputError
from tests.grading.platforms.sites import Canvas, Moodle, Participant

ADA = "ada lee.ipynb"


def canvas(assignment_id=77, title="Homework 1", points=18):
    assignments = {5: ("Quiz", 10), assignment_id: (title, points)}
    return Canvas({11: "Lee, Ada", 12: "Wu, Bo"}, assignments).export()


def moodle(first_id=1, names=("Ada Lee", "Bo Wu")):
    return Moodle({id: Participant(name) for id, name in enumerate(names, first_id)}).export()


def test_with_no_export_and_no_roster_there_is_nothing_to_fill(folder):
    assert folder.run({ADA: 4}) is None and folder.memory == {}
    for option in ({"scale": True}, {"column": "Quiz"}):
        with pytest.raises(InputError, match="give its file with --gradebook"):
            folder.run({ADA: 4}, **option)


def test_a_regrade_refills_the_same_column_on_the_same_scale(folder):
    folder.run({ADA: 4.5}, canvas(), column="quiz", scale=True)
    for export in (None, canvas()):
        folder.run({ADA: 9}, export)
        assert [row[-1] for row in folder.rows] == ["Quiz (5)", "10"]
        assert "out of 9, are scaled to the column's 10" in folder.report


def test_a_fresh_export_is_followed_through_a_new_title_and_new_points(folder):
    folder.run({ADA: 4.5}, canvas(), scale=True)
    folder.run({ADA: 4.5}, canvas(title="Composition", points=20))
    assert [row[-1] for row in folder.rows] == ["Composition (77)", "10"]
    assert "was out of 18, and is now out of 20" in folder.report
    folder.run({ADA: 4.5}, scale=False)
    assert folder.rows[1][-1] == "4.5" and "no longer scaled" in folder.report


@pytest.mark.parametrize(
    "first, second, column",
    [
        (canvas(), canvas(assignment_id=78), "Homework 1"),
        (canvas(), moodle(), "Grade"),
        (moodle(), canvas(), "Homework 1"),
        (moodle(), moodle(first_id=31), "Grade"),
        (moodle(), moodle(names=("Cy Ito", "Ada Lee")), "Grade"),
    ],
)
def test_another_gradebook_is_refused_unless_its_column_is_named(folder, first, second, column):
    folder.run({ADA: 4}, first)
    with pytest.raises(InputError, match="another course's.*--column"):
        folder.run({ADA: 4}, second)
    folder.run({ADA: 4}, second, column=column)
    assert "This is another gradebook or column" in folder.report and len(folder.rows) == 2


def test_another_column_needs_the_export_again(folder):
    folder.run({ADA: 4}, canvas())
    assert folder.run({ADA: 4}, column="homework")
    with pytest.raises(InputError, match="give --gradebook again"):
        folder.run({ADA: 4}, column="quiz")


def test_the_sheet_for_uploading_cannot_take_the_exports_place(folder):
    content = folder.run({ADA: 4}, canvas())
    with pytest.raises(InputError, match="is a sheet for uploading"):
        folder.run({ADA: 4}, content)


def test_a_score_that_is_held_after_it_was_offered_is_pointed_out(folder):
    folder.run({ADA: 4}, canvas())
    folder.run({ADA: None})
    assert "Lee, Ada: an earlier gradebook.csv had 4. If you uploaded it, Canvas keeps that." in folder.report


def test_scaling_needs_the_points_possible(folder):
    with pytest.raises(InputError, match="how many points are possible"):
        folder.run({ADA: 4}, canvas(points=0), scale=True)
