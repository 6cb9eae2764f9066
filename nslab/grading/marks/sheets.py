"""Numbers as spreadsheets write them, and CSV files that spreadsheets will not run."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

MAX_SHEET_BYTES = 20 * 2**20

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)")
_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(rows: Iterable[Sequence[str]], delimiter: str = ",") -> bytes:
    """UTF-8, with the byte-order mark that Excel needs if there is anything but ASCII."""
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter)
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


def parse_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma; None if it is no number."""
    text = cell.strip()
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def format_points(points: float) -> str:
    """To four decimal places at most: 7, or 7.25."""
    return f"{points:.4f}".rstrip("0").rstrip(".")


def _is_formula(cell: str) -> bool:
    """A lone `-`, or a number such as `-1`, is none."""
    text = cell.lstrip()
    return text.startswith(_FORMULA_STARTS) and len(text) > 1 and not _NUMBER.fullmatch(text)
