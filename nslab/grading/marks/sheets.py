"""Sheets and numbers as spreadsheets write them, and CSV files that spreadsheets will not run."""

import csv
import io
import math
import re
import tempfile
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from nslab import files
from nslab.errors import InputError
from nslab.tables import Table, read_table

MAX_SHEET_BYTES = 20 * 2**20
MAX_MARK = 999

_CODE_PAGES = (
    *(f"cp{number}" for number in range(1250, 1258)),
    *("cp874", "cp932", "cp949", "gb18030", "big5hkscs"),  # Thai, Japanese, Korean and Chinese Windows
    *("mac_roman", "cp850", "cp866", "iso8859_2", "koi8_r", "euc_jp"),
)
_CLOSE_RIVAL = 0.75
"""A second reading with this share of the first one's confidence makes a sheet ambiguous."""
_FEWEST_LETTERS = 3
"""Fewer different accented letters cannot rule out the commonest code page: `naïve` passes for Latvian."""
_NOT_TEXT = re.compile("[\x80-\x9f\ufffd]")

_PLAIN_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)")
_SCIENTIFIC_NUMBER = re.compile(r"[+-]?\d([.,]\d+)?[Ee][+-]\d\d")
_NUMBER_SIGNS = str.maketrans("−＋－．，٫٬’\u00a0\u202f\u2009", "-+-.,.''   ")
_THOUSANDS = r"(?!0)\d{1,3}(?P<gap>[., '])(\d{2,3}(?P=gap))*\d{3}"  # India groups by two: 1,00,000
_FORMULA_STARTS = ("=", "+", "-", "@")


def read_sheet(path: Path, fits: Callable[[Table], bool], wanted: str) -> Table:
    """`read_table`, for a sheet that a spreadsheet may have saved in its own country's code page."""
    raw = files.read_bytes(path, MAX_SHEET_BYTES)
    sound_utf8 = raw.decode(errors="ignore")
    if b"\0" in raw or sound_utf8.encode() == raw:  # UTF-16 or a workbook; UTF-8
        return read_table(path, fits, wanted)
    if not sound_utf8.isascii():
        files.decode_text(raw, path)  # refuses damaged UTF-8, which would pass for a code page
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "sheet.csv")
        copy.write_bytes(_decode_code_page(raw, path).encode())
        try:
            return read_table(copy, fits, wanted)
        except InputError as error:
            raise InputError(str(error).replace(str(copy), str(path))) from None


def _decode_code_page(raw: bytes, path: Path) -> str:
    """Only the cells with accents are evidence. The ids and English titles round them would drown it."""
    import chardet  # slow to import

    evidence = b" ".join(cell for cell in re.split(rb'[,;"\t\r\n]', raw) if not cell.isascii())
    guesses = chardet.detect_all(evidence, ignore_threshold=True, include_encodings=_CODE_PAGES)
    bar = _CLOSE_RIVAL * guesses[0]["confidence"]
    encodings = [guess["encoding"] for guess in guesses if guess["confidence"] >= bar]
    if len({byte for byte in evidence if byte > 127}) < _FEWEST_LETTERS:
        encodings.append("cp1252")
    decoded = [raw.decode(encoding, errors="replace") for encoding in encodings if encoding]
    readings = [text for text in dict.fromkeys(decoded) if not _NOT_TEXT.search(text)]
    if len(readings) == 1:
        return readings[0]
    for number, lines in enumerate(zip(*(text.splitlines() for text in readings[:2])), start=1):
        if lines[0] != lines[1]:
            raise InputError(
                f"{path}, line {number}: the encoding cannot be told, so this could be {lines[0][:200]!r} "
                f"or {lines[1][:200]!r}; save the sheet as CSV UTF-8"
            )
    raise InputError(f"{path}: the encoding cannot be told; save the sheet as CSV UTF-8")


def to_csv(rows: Iterable[Sequence[str]]) -> bytes:
    """UTF-8, with the byte-order mark that Excel needs if there is anything but ASCII."""
    file = io.StringIO()
    writer = csv.writer(file)
    for row in rows:
        writer.writerow([escape_formula(cell) for cell in row])
    text = file.getvalue()
    encoding = "utf-8" if text.isascii() else "utf-8-sig"
    return text.encode(encoding, errors="replace")


def escape_formula(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running `=1+1`."""
    return f"'{cell}" if _is_formula(cell) else cell


def unescape_formula(cell: str) -> str:
    """Undo `escape_formula`, and leave any other apostrophe."""
    is_escaped = cell.startswith("'") and _is_formula(cell[1:])
    return cell[1:] if is_escaped else cell


def parse_number(cell: str, at_most: float = MAX_MARK) -> float | None:
    """A number in any locale's form. None if it is no number, or if it could be either of two.

    `1,250` is 1.25 in Berlin and 1250 in Boston. It is read only if `at_most` rules the larger one out.
    """
    visible = "".join(character for character in cell if unicodedata.category(character) != "Cf")
    text = visible.translate(_NUMBER_SIGNS).strip()
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    if _SCIENTIFIC_NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    readings = {_read_with(mark, text) for mark in ".,"}
    numbers = [number for number in readings if number is not None and math.isfinite(number)]
    if len(numbers) > 1:
        numbers = [number for number in numbers if abs(number) <= at_most]
    return numbers[0] if len(numbers) == 1 else None


def _read_with(decimal_mark: str, text: str) -> float | None:
    whole, _, fraction = text.partition(decimal_mark)
    match = re.fullmatch(rf"(?P<sign>[+-]?)(?P<digits>\d*|{_THOUSANDS})", whole)
    if not match or not re.fullmatch(r"\d*", fraction) or not (match["digits"] or fraction):
        return None
    digits = re.sub(r"\D", "", match["digits"])
    return float(f"{match['sign']}0{digits}.{fraction}")


def format_points(points: float) -> str:
    """To four decimal places at most: 7, or 7.25."""
    return f"{points:.4f}".rstrip("0").rstrip(".")


def _is_formula(cell: str) -> bool:
    """A lone `-`, or a number such as `-1`, is none."""
    text = cell.lstrip()
    return text.startswith(_FORMULA_STARTS) and len(text) > 1 and not _PLAIN_NUMBER.fullmatch(text)
