"""Filling in the gradebooks that Canvas and Moodle export."""

import csv
import io

import pytest

from nslab.errors import InputError
from nslab.grading.intake.students import Student
from nslab.grading.marks.grades import Grade
from nslab.grading.platforms.gradebook import Gradebook
from nslab.grading.scoring.records import StudentRecord

CANVAS = [
    [
        "Student",
        "ID",
        "SIS User ID",
        "SIS Login ID",
        "Section",
        "Quiz (5)",
        "A01 Composition (77)",
        "Final Score",
    ],
    ["    Points Possible", "", "", "", "", "10.00", "9.00", "(read only)"],
    ["Müller, Zoë", "11", "0042", "zoe", "A", "7.50", "", "75"],
    ["Lee, Ada", "12", "0043", "alee", "A", "", "1", ""],
    ["Lee, Ada", "13", "0044", "alee2", "B", "", "EX", ""],
    ["=1+1", "14", "0045", "sum", "B", "-1", "", ""],
]
MOODLE = [
    ["Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade", "Last modified (grade)"],
    ["Participant 11", "Zoë Müller", "zoe@example.org", "Submitted", "", "18.00", "-"],
    ["Participant 12", "Ada Lee", "alee@example.org", "Submitted", "", "18.00", "-"],
]


def grade(name, score, platform="", id=""):
    return Grade(StudentRecord(Student(name, platform, id), "hw.ipynb"), 9, {"only": score})


def saved(rows, delimiter=",", encoding="utf-8", before="", ending="\r\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator=ending).writerows(rows)
    return (before + file.getvalue()).encode(encoding)


def fill(tmp_path, content, grades, column=None, scale=False):
    (tmp_path / "export.csv").write_bytes(content)
    filled, report = Gradebook(tmp_path / "export.csv", "a01_composition", column).filled(grades, scale=scale)
    assert (tmp_path / "export.csv").read_bytes() == content
    text = filled.decode("utf-8-sig")
    return list(csv.reader(io.StringIO(text), delimiter=";" if ";" in text else ",")), "\n".join(report)


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"encoding": "utf-8-sig"},
        {"encoding": "cp1252", "delimiter": ";"},
        {"encoding": "utf-16", "delimiter": "\t"},
        {"before": "sep=;\n", "delimiter": ";", "ending": "\r"},
        {"before": "Autumn term,,\n,,\n", "ending": "\n\n"},
    ],
    ids=["plain", "bom", "excel", "unicode text", "sep line", "title rows"],
)
def test_canvas_is_filled_by_id_and_nothing_else_changes(tmp_path, how):
    scores = {"11": 7.5, "12": 0, "13": 9, "99": 3}
    rows, report = fill(
        tmp_path, saved(CANVAS, **how), [grade(f"x_{i}", s, "Canvas", i) for i, s in scores.items()]
    )
    expected = [list(row) for row in CANVAS]
    expected[2][6] = "7.5"
    expected[3][6] = "0"
    expected[5][0] = "'=1+1"
    assert rows == expected
    assert (
        "x_99: matches no rows" in report
        and "(excused)" in report
        and "=1+1: left as it was (no submission)" in report
    )


def test_plain_names_match_a_name_a_login_or_an_id_but_never_a_namesake(tmp_path):
    grades = [grade("zoë_müller", 1), grade("alee", 2), grade("0045", 3), grade("Ada Lee", 4)]
    rows, report = fill(tmp_path, saved(CANVAS), grades)
    assert [row[6] for row in rows[2:]] == ["1", "2", "EX", "3"] and "Ada Lee: matches 2 rows" in report
    rows, report = fill(tmp_path, saved(CANVAS), [grade("zoe", 1), grade("11", 2)])
    assert rows[2][6] == "" and "it matches zoe and 11" in report


def test_moodle_in_another_language_with_decimal_commas(tmp_path):
    header = ["Tunniste", "Koko nimi", "Sähköposti", "Tila", "Arvosana", "Maksimiarvosana", "Muokattu"]
    body = [[row[0].replace("Participant ", "Osallistuja"), *row[1:5], "9,00", "-"] for row in MOODLE[1:]]
    rows, _ = fill(tmp_path, saved([header, *body], ";"), [grade("Ada Lee_12", 7.5, "Moodle", "12")])
    assert [row[4:] for row in rows[1:]] == [["", "9,00", "-"], ["7,5", "9,00", "-"]]


def test_other_points_possible_are_reported_and_scaled_only_on_request(tmp_path):
    rows, report = fill(tmp_path, saved(MOODLE), [grade("zoe", 4.5)])
    assert rows[1][4] == "4.5" and "out of 18" in report
    assert fill(tmp_path, saved(MOODLE), [grade("zoe", 4.5)], scale=True)[0][1][4] == "9"


def test_one_platforms_ids_are_not_taken_for_anothers_and_half_marked_work_is_held_back(tmp_path):
    rows, report = fill(
        tmp_path, saved(MOODLE), [grade("x_11", 5, "Canvas", "11"), grade("y", None, "Moodle", "12")]
    )
    assert [row[4] for row in rows[1:]] == ["", ""] and "not fully marked" in report


def test_an_ambiguous_column_is_asked_for(tmp_path):
    content = saved(CANVAS).replace(b"A01 Composition", b"Homework")
    with pytest.raises(InputError, match=r"--column; it has Quiz \(5\), Homework \(77\)"):
        fill(tmp_path, content, [])
    assert fill(tmp_path, content, [grade("zoe", 4)], column="homework")[0][2][6] == "4"
    with pytest.raises(InputError, match="save it as CSV"):
        fill(tmp_path, b"PK\x03\x04", [])


def test_moodles_columns_may_be_rearranged(tmp_path):
    rows, report = fill(tmp_path, saved([row[::-1] for row in MOODLE]), [grade("Zoe\u0308 Mu\u0308ller", 4)])
    assert (
        [row[2] for row in rows] == ["Grade", "4", ""] and "Ada Lee: left" in report and "out of 18" in report
    )


def test_a_replaced_grade_is_reported_and_the_column_is_found_by_its_number(tmp_path):
    content = (
        saved(CANVAS)
        .replace(b"A01 Composition", b"Assignment 1: language")
        .replace(b"Quiz", b"Assignment 10")
    )
    for column in (None, "assignment 1"):
        rows, report = fill(tmp_path, content, [grade("alee", 4)], column)
        assert rows[3][6] == "4" and "Lee, Ada: 1 is replaced by 4" in report
