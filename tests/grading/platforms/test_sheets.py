"""Numbers and text, as spreadsheets in any country save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.grading.marks.sheets import format_points, parse_number, read_sheet
from tests.grading.platforms.sites import saved


@pytest.mark.parametrize(
    "cell, number",
    [
        (" 2,5 ", 2.5), (".5", 0.5), ("3,", 3), ("0,125", 0.125), ("1.125", 1.125), ("−1,5", -1.5), ("+2", 2), ("2,50E+00", 2.5),
        ("٢٫٥", 2.5), ("\u200f۳\u200e", 3), ("२.५", 2.5), ("２．５", 2.5), ("1\u00a0234,5", 1234.5),
        ("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1'234.5", 1234.5), ("1,00,000", 100000), ("1.234.567", 1234567),
    ],
)  # fmt: skip
def test_a_number_in_any_locales_form(cell, number):
    assert parse_number(cell) == number


@pytest.mark.parametrize(
    "cell", ["", "-", ".", "1,2,3", "2 5", "1.5,2", "3/4", "2²", "1e3", "nan", "9" * 400, "2.5.26"]
)
def test_what_is_no_number(cell):
    assert parse_number(cell) is None


@pytest.mark.parametrize("cell", ["1,250", "1.250"])
def test_a_number_with_two_readings_is_read_only_if_one_is_out_of_range(cell):
    assert parse_number(cell, at_most=4) == 1.25
    assert parse_number(cell, at_most=2000) is None


@given(st.integers(0, 9_990_000))
def test_any_mark_that_we_write_is_read_back(ten_thousandths):
    written = format_points(ten_thousandths / 10_000)
    assert parse_number(written) == parse_number(written.replace(".", ",")) == float(written)


def comments_in(tmp_path, comment, encoding, damage=b""):
    rows = [["student", "question", "max_points", "mark", "comment"]]
    rows += [[f"student_{number}", "why_composition", "4", "3", ""] for number in range(30)]
    rows[1][-1] = comment
    (tmp_path / "marks.csv").write_bytes(saved(rows, ";", encoding) + damage)
    table = read_sheet(tmp_path / "marks.csv", lambda table: table.column("comment") is not None, "comment")
    return [row[-1] for row in table.rows if row[-1]]


@pytest.mark.parametrize(
    "comment, encoding",
    [
        ("Dobře, část chybí", "cp1250"), ("Dobrze, część brakuje", "cp1250"), ("Schön", "cp1252"),
        ("Não está completo", "cp1252"), ("Хорошо, но не всё", "cp1251"), ("Λείπει η απόδειξη", "cp1253"),
        ("よくできました", "cp932"), ("naïve", "cp1252"), ("don’t", "cp1252"), ("Très bien", "cp1252"),
        ("Dobře 犬", "utf-8"), ("Dobře 犬", "utf-16"),
    ],
)  # fmt: skip
def test_one_comment_in_a_long_sheet_is_read_as_typed(tmp_path, comment, encoding):
    assert comments_in(tmp_path, comment, encoding) == [comment]


def test_a_guess_that_gives_control_codes_is_refused(tmp_path):
    with pytest.raises(InputError, match="not text in any known encoding"):
        comments_in(tmp_path, "説明不足", "cp932")


@pytest.mark.parametrize("damage", [b"\xe9", "bo;q;4;3;část".encode()[:10], "bo;q;4;3;část".encode("cp1250")])
def test_damaged_utf8_is_not_taken_for_a_code_page(tmp_path, damage):
    with pytest.raises(InputError, match="line 32: not UTF-8 like the rest"):
        comments_in(tmp_path, "Dobře, část chybí", "utf-8", damage)


def test_an_error_in_a_code_page_sheet_names_the_users_file(tmp_path):
    with pytest.raises(InputError, match="marks.csv, line 32: a cell begins with"):
        comments_in(tmp_path, "Schön", "cp1252", b'bo;"q\r\n')
