"""Numbers as spreadsheets write them, and CSV files that spreadsheets will not run."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

MAX_SHEET_BYTES = 20 * 2**20

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)")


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
