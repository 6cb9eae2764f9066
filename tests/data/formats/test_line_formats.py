"""Reading MiniSCAN's episodes and parallel text."""

import gzip

import pytest

from nslab import data
from nslab.errors import InputError
from nslab.files import read_text

SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16, no mark": lambda text: text.encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_readers_take_files_as_people_save_them(tmp_path, how):
    def saved(name, text):
        (tmp_path / name).write_bytes(SAVED_AS[how](text))
        return tmp_path / name

    episode = data.read_miniscan(
        saved("m", "*SUPPORT*\nIN: ä OUT: 1\n*QUERY*\nIN: ä x OUT: 1 1\n*GRAMMAR*\nx\n")
    )
    assert episode == data.MiniScan([(("ä",), ("1",))], [(("ä", "x"), ("1", "1"))])
    (tmp_path / "en").write_text("a bear\nbye\n")
    pairs = data.read_parallel(saved("de", "ein Bär\ntschüss\n"), tmp_path / "en")
    assert pairs == [("ein Bär", "a bear"), ("tschüss", "bye")]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"*QUERY*\nIN: a\n", "line 2: expected 'IN"),
        (b"IN: a OUT: b\n", "line 1: expected .SUPPORT"),
        (b"*QUERY*\nIN: \xe4 OUT: \xc3\xa4\n", "line 2: not UTF-8"),
        (gzip.compress(b"*QUERY*\n" * 99, mtime=0)[:-12], "gzip file is damaged"),
        (b"PK\x03\x04\0\0", "binary"),
        (b"", "empty"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, content, cause):
    (tmp_path / "broken.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"broken.txt.*{cause}"):
        data.read_miniscan(tmp_path / "broken.txt")


@pytest.mark.parametrize(
    "english, cause", [("a\nb\n", "3 sentences but .* 2"), ("a\n\nc\n", "en, line 2: blank")]
)
def test_parallel_files_that_do_not_line_up(tmp_path, english, cause):
    (tmp_path / "de").write_text("x\ny\nz\n")
    (tmp_path / "en").write_text(english)
    with pytest.raises(InputError, match=cause):
        data.read_parallel(tmp_path / "de", tmp_path / "en")


def test_text_past_the_limit_is_refused_even_if_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr("nslab.files.MAX_TEXT_BYTES", 1000)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"a" * 1001))
    with pytest.raises(InputError, match="over the limit"):
        read_text(tmp_path / "big.gz")
