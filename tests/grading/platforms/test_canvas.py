"""What an upload does to a model of Canvas."""

import copy
import json
import random

import pytest

from nslab.errors import InputError
from tests.grading.platforms.sites import Canvas, saved

ZOE = "müllerzoë_11_501_hw.ipynb"
ADA = "leeada_12_502_hw.ipynb"
BO = "wubo_13_503_hw.ipynb"


@pytest.fixture
def site():
    students = {11: "Müller, Zoë", 12: "Lee, Ada", 13: "Wu, Bo", 14: "=1+1"}
    return Canvas(students, {5: ("Quiz", 10), 77: ("A01 Composition", 9)}, {(11, 5): 7.5, (12, 77): 1})


def test_an_old_export_changes_only_our_cells(folder, site):
    export = site.export()
    site.grades.update({(12, 5): 9, (11, 5): 8, (13, 77): 4, (14, 77): 2})
    site.assignments[77] = ("A01 Composition", 12)
    expected = copy.deepcopy(site)
    expected.grades.update({(11, 77): 7.125, (12, 77): 0})

    whole = copy.deepcopy(site)
    whole.upload(saved(export))
    assert (12, 5) not in whole.grades, "the model shows the harm of uploading the whole export"

    site.upload(folder.run({ZOE: 7.125, ADA: 0, BO: None}, export))
    assert site == expected
    assert "Lee, Ada: 1.00 is replaced by 0" in folder.report
    assert "Wu, Bo: left as it was (not fully marked)" in folder.report
    assert "=1+1: left as it was (no submission)" in folder.report
    assert "Quiz" not in json.dumps(folder.memory)


@pytest.mark.parametrize("seed", range(20))
def test_over_a_random_term_canvas_has_our_scores_and_nothing_else_of_ours(folder, site, seed):
    rng = random.Random(seed)
    uploads = {11: ZOE, 12: ADA, 13: BO}
    export = site.export()
    for _ in range(6):
        site.grades[rng.choice(list(site.students)), rng.choice([5, 77])] = rng.randrange(9)
        scores = {id: rng.choice([None, 0, 2.5, 8.3333]) for id in uploads if rng.random() < 0.8}
        expected = site.grades | {(id, 77): score for id, score in scores.items() if score is not None}
        site.upload(folder.run({uploads[id]: score for id, score in scores.items()}, export))
        assert site.grades == expected
        export = rng.choice([None, site.export()])


@pytest.mark.parametrize(
    "how",
    [
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"before": "sep=;\n", "delimiter": ";", "ending": "\r"},
        {"before": "Autumn term,,\n,,\n", "ending": "\n\n"},
    ],
    ids=["bom", "excel", "unicode text", "sep line", "title rows"],
)
def test_an_export_that_was_saved_again(folder, site, how):
    folder.run({"zoë_müller.ipynb": 7.5}, saved(site.export(), **how))
    assert folder.rows == [
        ["Student", "ID", "Section", "A01 Composition (77)"],
        ["Müller, Zoë", "11", "A", "7.5"],
    ]


@pytest.mark.parametrize("points", ["1,800.00", "1.800,00", "1\u202f800,00", "1’800.00", "١٬٨٠٠٫٠٠"])
def test_names_in_two_columns_and_a_locales_numbers(folder, site, points):
    export = [
        ["LastName", "FirstName", "ID", "SIS Login ID", "Section", "Homework 1 (77)"],
        ["    Points Possible", "", "", "", "", points],
        ["Lee", "Ada", "12.0", "alee", "A", "1,00"],
    ]
    site.upload(folder.run({"ada lee.ipynb": 4.5}, export, scale=True))
    assert site.grades[12, 77] == 900


def test_points_possible_that_could_be_two_numbers_are_refused(folder, site):
    export = site.export()
    export[2][6] = "1,800"
    with pytest.raises(InputError, match="line 3: the points possible, '1,800', could be either"):
        folder.run({ADA: 1}, export)


def test_a_cell_that_is_no_number_is_left(folder, site):
    site.grades.update({(11, 77): "EX", (12, 77): "B+"})
    site.unassigned.add((13, 77))
    folder.run({ZOE: 1, ADA: 2, BO: 3}, site.export())
    assert len(folder.rows) == 1 and folder.report.endswith("nothing to upload yet.")
    assert all(
        f"({reason})" in folder.report for reason in ["excused", "its cell says B+", "its cell says N/A"]
    )


@pytest.mark.parametrize("title", ["Syllabus quiz", "Assignment 10", "Assignment 1.2", "Homework 1b", "Reading assignment 1"])  # fmt: skip
def test_another_assignments_column_is_never_guessed(folder, site, title):
    site.assignments = {77: (title, 9)}
    with pytest.raises(InputError, match="say which column is a01_composition's, with --column"):
        folder.run({ADA: 4}, site.export())
    folder.run({ADA: 4}, site.export(), column=title.lower())
    assert folder.rows[1][-1] == "4"


@pytest.mark.parametrize(
    "assignment, title",
    [("a01_x", "Assignment 1: language"), ("a01_x", "HW #01"), ("a01_x", "Programming assignment 1"), ("01b_x", "Lab 1b")],
)  # fmt: skip
def test_a_column_is_found_by_its_number(folder, site, assignment, title):
    site.assignments = {1: ("Lab 1", 9), 8: ("Assignment 11", 9), 9: (title, 9)}
    folder.run({ADA: 4}, site.export(), assignment=assignment)
    assert folder.rows[0][-1] == f"{title} (9)"


@pytest.mark.parametrize("column", ["ID", "Section", "Final Score"])
def test_only_an_assignments_column_can_be_named(folder, site, column):
    with pytest.raises(InputError, match=r"exactly one of: Quiz \(5\), A01 Composition \(77\)$"):
        folder.run({ADA: 4}, site.export(), column=column)


@pytest.mark.parametrize(
    "row, complaint",
    [
        (["Lee", " Ada", "15", "", "", "A", "", "", "1"], "line 8: more cells"),
        (["Lee, Cy", "1.2E+16"], "line 8: '1.2E.16' is not a Canvas ID"),
        (["Lee, Cy", "12"], "line 8: an earlier row has the id 12"),
    ],
)
def test_a_damaged_row_is_refused(folder, site, row, complaint):
    with pytest.raises(InputError, match=complaint):
        folder.run({ADA: 4}, [*site.export(), row])


def test_a_name_with_combining_marks_is_matched_by_its_id(folder, site):
    site.students[101] = "शर्मा, सीता"
    site.upload(folder.run({"शर्मासीता_101_9001_hw.ipynb": 6}, site.export()))
    assert site.grades[101, 77] == 6 and folder.doubts == folder.notes == {}


@pytest.mark.parametrize(
    "upload, doubt",
    [
        ("x_99_1_hw.ipynb", "matches no row of the Canvas export"),
        ("anon_a1B2c_501_hw.ipynb", "once names are shown"),
        ("Ada Lee_12_assignsubmission_file/hw.ipynb", "comes from Moodle"),
    ],
)
def test_work_with_no_row_is_in_doubt_and_never_uploaded(folder, site, upload, doubt):
    folder.run({upload: 5}, site.export())
    [(name, doubts)] = folder.doubts.items()
    assert doubt in doubts[0]
    folder.run({upload: 5}, cleared=[name])
    assert len(folder.rows) == 1 and doubt in folder.report
