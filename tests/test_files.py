"""Bytes become the text that was saved, or are refused."""

import gzip
import random

import chardet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.errors import InputError
from nslab.files import decode_text, read_text

SHEET = 'student,question,max_points,mark,comment\nada,q1,4,3,"{}"\n'
needs_chardet_7 = pytest.mark.skipif(int(chardet.__version__.split(".")[0]) < 7, reason="needs chardet 7")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1))
def test_unicode_is_read_exactly(text):
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "utf-32"]:
        assert decode_text(text.encode(encoding), "file") == text
    for encoding in ["utf-16-be", "utf-32-be"]:
        assert decode_text(f"\ufeff{text}".encode(encoding), "file") == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_unicode_with_no_mark_is_read_or_refused(encoding):
    accented = SHEET.format("Dobře, část chybí")
    assert decode_text(accented.encode(encoding), "file") == accented
    with pytest.raises(InputError, match="UTF-16 with no byte-order mark; save it as UTF-8"):
        decode_text(SHEET.format("good").encode(encoding), "file")  # these bytes are valid UTF-8 too


@pytest.mark.parametrize(
    "comment", ["Schön", "Très bien", "José Núñez", "Søren Åse", "Émile", "don’t", "però è così", "lisää"]
)
def test_a_short_windows_1252_sheet(comment):
    assert decode_text(SHEET.format(comment).encode("cp1252"), "file") == SHEET.format(comment)


@needs_chardet_7
@pytest.mark.parametrize(
    ("comment", "encoding"),
    [
        ("Dobře, část chybí", "cp1250"),
        ("Dobrze, część brakuje", "cp1250"),
        ("Хорошо, но не всё", "cp1251"),
        ("Çok iyi, ağaç eksik", "cp1254"),
        ("よくできました", "cp932"),
    ],
)
def test_a_short_sheet_in_another_code_page(comment, encoding):
    assert decode_text(SHEET.format(comment).encode(encoding), "file") == SHEET.format(comment)


@pytest.mark.parametrize("encoding", ["utf-8", pytest.param("cp1252", marks=needs_chardet_7)])
def test_a_large_file_whose_first_accent_comes_late(encoding):
    text = "the cat sat on the mat\n" * 20_000 + "café déjà vu\n"
    assert decode_text(text.encode(encoding), "file") == text


@pytest.mark.parametrize("raw", [b"", b"\xef\xbb\xbf", gzip.compress(b"")], ids=["bare", "marked", "gzip"])
def test_an_empty_file_is_empty_text(tmp_path, raw):
    (tmp_path / "file").write_bytes(raw)
    assert read_text(tmp_path / "file") == ""


def test_every_line_end_becomes_a_newline():
    assert decode_text(b"a\r\nb\rc\r\r\nd\n", "file") == "a\nb\nc\nd\n"


def test_utf8_with_any_one_byte_damaged_is_refused_at_its_line():
    raw = "Dobře,\nčást chybí\n犬 déjà\n".encode()
    for position in range(len(raw)):
        damaged = raw[:position] + b"\xe9" + raw[position + 1 :]
        if raw[position] == "犬".encode()[0]:
            continue  # that makes another sound character
        line = raw.count(b"\n", 0, position) + 1
        with pytest.raises(InputError, match=f"file, line {line}: not UTF-8"):
            decode_text(damaged, "file")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_a_file_cut_inside_a_character_is_refused(encoding):
    with pytest.raises(InputError, match="cut short"):
        decode_text("a plain line\nand a café".encode(encoding)[:-1], "file")


@pytest.mark.parametrize("start", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b"PK\x03\x04\0\0", b""])
def test_a_binary_file_is_refused(start):
    with pytest.raises(InputError, match="save it as UTF-8"):
        decode_text(start + random.Random(0).randbytes(300), "file")
