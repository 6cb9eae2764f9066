"""Tables keep every cell, or are refused with the line."""

import csv
import gzip
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.tables import read_rows, read_table

cells = st.text('ab é,;|\t"\n', min_size=1, max_size=6).filter(str.strip)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table"

    def write(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def has_a_name(table):
    return table.column("name") is not None


def pairs(path):
    return read_rows(path, ("name", "note"), lambda *values: values)


@given(st.lists(st.lists(cells, min_size=2, max_size=2), max_size=4), st.sampled_from(",;\t|"), st.booleans())
def test_what_a_spreadsheet_wrote_is_read_cell_for_cell(save, rows, delimiter, has_title):
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter)
    if has_title:
        writer.writerows([["Autumn term", ""], []])
    writer.writerows([[" Name", "NOTE"], *rows, ["", ""]])
    table = read_table(save(file.getvalue()), has_a_name, "a name")
    assert (table.rows, table.delimiter) == (rows, delimiter)


def test_rows_are_padded_and_know_their_lines(save):
    table = read_table(save('title\nname,note\n\nada\nben,"two\nlines"'), has_a_name, "a name")
    assert table.rows == [["ada", ""], ["ben", "two\nlines"]]
    assert (table.header_line, table.lines) == (2, [4, 6])


def test_values_are_taken_by_name_and_trimmed(save):
    assert pairs(save(gzip.compress(b'note, age, name\n"x, y" , 3, "Lee, Ada"\n'))) == [("Lee, Ada", "x, y")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('name,note\nada,"good\nben,bad\n', 'line 2: a cell begins with "'),
        ('name,note\nada,"good\nben,"bad"\n', 'line 2: a cell begins with "'),
        ('name,note\nada,"cut sho', 'line 2: a cell begins with "'),
        ("name,note,Note\nada,x,y\n", "line 1: the header has note twice"),
        ("name,note\nada,x,y\n", "line 2: more values than columns"),
        ("name,note\n\nada, \n", "line 3: there is no value for note"),
        ("a,b\n1,2\n", "expected a header row with the columns name, note"),
        (b"PK\x03\x04\0\0", "is a workbook; save it as CSV"),
    ],
)
def test_a_broken_table_is_refused_with_the_cause(save, content, cause):
    with pytest.raises(InputError, match=f"table.*{cause}"):
        pairs(save(content))


def test_a_table_past_its_limit_is_refused(save):
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        read_table(save("name,note\n" * 200_000), has_a_name, "a name", max_bytes=2**20)
