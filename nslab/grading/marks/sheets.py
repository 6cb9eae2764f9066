"""CSV files, as spreadsheets save them and so that spreadsheets do not run them."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from nslab.errors import InputError
from nslab.files import decode_text

MAX_SHEET_BYTES = 20 * 2**20

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)")


@dataclass
class Sheet:
    header: list[str]
    rows: list[list[str]]
    """Each is at least as long as the header. Empty ones are left out."""
    lines: list[int]
    delimiter: str

    def column(self, *names: str) -> int | None:
        """The first column with one of these names, whatever its case and spacing."""
        plain = [squeezed(title) for title in self.header]
        return next((plain.index(squeezed(name)) for name in names if squeezed(name) in plain), None)


def squeezed(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def read_sheet(path: Path, fits: Callable[[Sheet], bool], wanted: str) -> Sheet:
    """The header is the first row that gives a sheet which `fits`; `wanted` describes it in an error."""
    if path.stat().st_size > MAX_SHEET_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_SHEET_BYTES // 2**20} MB for a sheet")
    raw = path.read_bytes()
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is a workbook; save it as CSV")
    try:
        text = decode_text(raw, path)
    except InputError:  # Excel's plain "CSV" is in Windows's own encoding
        text = decode_text(raw.decode("cp1252", "replace").encode(), path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter)
        try:
            rows = [(reader.line_num, row) for row in reader if any(cell.strip() for cell in row)]
        except csv.Error as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from None
        for index, (_, header) in enumerate(rows[:20]):
            below = rows[index + 1 :]
            padded = [row + [""] * (len(header) - len(row)) for _, row in below]
            sheet = Sheet(header, padded, [line for line, _ in below], delimiter)
            if len(header) > 1 and fits(sheet):
                return sheet
    raise InputError(f"{path}: found no header row with {wanted}")


def to_csv(rows: Iterable[Sequence[str]], delimiter: str = ",") -> bytes:
    """UTF-8, with the mark that Excel needs if there is anything but ASCII."""
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter).writerows([as_text(cell) for cell in row] for row in rows)
    return file.getvalue().encode("utf-8" if file.getvalue().isascii() else "utf-8-sig", "replace")


def as_text(cell: str) -> str:
    """A leading apostrophe keeps a spreadsheet from reading `=1+1` as a formula."""
    start = cell.lstrip()
    return (
        f"'{cell}"
        if start[:1] in ("=", "+", "-", "@") and start[1:] and not _NUMBER.fullmatch(start)
        else cell
    )


def from_text(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and as_text(cell[1:]) == cell else cell


def number(cell: str) -> float | None:
    """With a decimal point or a decimal comma; None if it is no number."""
    value = float(cell.strip().replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else math.nan
    return value if math.isfinite(value) else None


def shown(points: float) -> str:
    return f"{points:.4f}".rstrip("0").rstrip(".")
