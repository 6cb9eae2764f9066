"""Reading tables as spreadsheets save them: with any usual delimiter, and perhaps a title above the header."""

import csv
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from nslab import files
from nslab.errors import InputError
from nslab.files import StrPath

T = TypeVar("T")

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50
_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .ods; .xls


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]
    """Each is at least as long as the header. Empty ones are left out."""
    lines: list[int]
    """The line of the file on which each row ends."""
    delimiter: str
    header_line: int = 1

    def column(self, *names: str) -> int | None:
        """The first column with one of these names, whatever its case and spacing."""
        titles = [squeezed(title) for title in self.header]
        for name in map(squeezed, names):
            if name in titles:
                return titles.index(name)
        return None


def squeezed(text: str) -> str:
    """The form in which names are compared: one case, one spelling of each accent, and single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split()).casefold()


def read_table(
    path: StrPath,
    fits: Callable[[Table], bool],
    wanted: str,
    *,
    max_bytes: int | None = None,
    skip_spaces: bool = False,
) -> Table:
    """The header is the first row that gives a table which `fits`. `wanted` describes it in an error.

    With `skip_spaces`, those after a delimiter are dropped, so that `a, "b, c"` is two cells.
    """
    raw = files.read_bytes(path, max_bytes or files.MAX_TEXT_BYTES)
    if raw.startswith(_WORKBOOK_STARTS):
        raise InputError(f"{path} is a workbook; save it as CSV")
    lines = [f"{line}\n" for line in files.decode_text(raw, path).split("\n")]
    for delimiter in _DELIMITERS:
        rows, fault = _split(lines, delimiter, skip_spaces)
        for table in _tables(rows, delimiter):
            if not fits(table):
                continue
            if fault:  # only now is it known to be the file's fault, and not a wrong delimiter's
                raise InputError(f"{path}, {fault}")
            return table
    raise InputError(f"{path}: no header row was found; expected a header row with {wanted}")


def read_rows(path: StrPath, columns: Sequence[str], convert: Callable[..., T]) -> list[T]:
    """`convert` of each row's values in these columns, none of which may be empty."""

    def has_most_columns(table: Table) -> bool:
        found = [name for name in columns if table.column(name) is not None]
        return 2 * len(found) > len(columns)

    table = read_table(path, has_most_columns, f"the columns {', '.join(columns)}", skip_spaces=True)
    line = table.header_line
    converted = []
    try:
        positions = {name: _only_column(table, name) for name in columns}
        for line, row in zip(table.lines, table.rows):  # noqa: B007 (an error names the line)
            converted.append(convert(*_values(table, row, positions)))
    except InputError as error:
        raise InputError(f"{path}, line {line}: {error}") from None
    return converted


def read_mapping(path: StrPath, columns: tuple[str, str], convert: Callable[[str], T]) -> dict[str, T]:
    """From the value in one column to `convert` of that in another. Two rows may not disagree."""
    mapping: dict[str, T] = {}

    def add(key: str, text: str) -> None:
        value = convert(text)
        if mapping.setdefault(key, value) != value:
            raise InputError(f"an earlier row gives {key} another {columns[1]}; delete one")

    read_rows(path, columns, add)
    return mapping


def _only_column(table: Table, name: str) -> int:
    positions = [i for i, title in enumerate(table.header) if squeezed(title) == squeezed(name)]
    if not positions:
        raise InputError(f"the header lacks {name}")
    if len(positions) > 1:
        raise InputError(f"the header has {name} twice; delete or rename one of the columns")
    return positions[0]


def _values(table: Table, row: list[str], positions: dict[str, int]) -> list[str]:
    if any(cell.strip() for cell in row[len(table.header) :]):
        raise InputError(f"more values than columns; quote any value that holds {table.delimiter!r}")
    values = {name: row[position].strip() for name, position in positions.items()}
    empty = [name for name, value in values.items() if not value]
    if empty:
        raise InputError(f"there is no value for {', '.join(empty)}")
    return list(values.values())


def _split(lines: list[str], delimiter: str, skip_spaces: bool) -> tuple[dict[int, list[str]], str]:
    """The rows that are not empty, by the line on which each ends; and the first fault in them, if any."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=skip_spaces)
    rows: dict[int, list[str]] = {}
    start = 0  # how many lines come before the row that is being read
    try:
        for row in reader:
            if any("\n" in cell for cell in row):
                _require_closed_quotes(lines[start : reader.line_num], reader.dialect)
            if any(cell.strip() for cell in row):
                rows[reader.line_num] = row
            start = reader.line_num
    except csv.Error as error:
        return rows, f"line {start + 1}: {error}"
    return rows, ""


def _require_closed_quotes(lines: list[str], dialect: Any) -> None:
    """A stray quotation mark makes one cell of all that follows it, up to the next mark or the file's end."""
    try:
        list(csv.reader([line.rstrip() for line in lines], dialect, strict=True))
    except csv.Error:
        raise csv.Error('a cell begins with " and does not end with one; delete it, or close it') from None


def _tables(rows: dict[int, list[str]], delimiter: str) -> Iterator[Table]:
    """The table under each of the first rows that could be a header."""
    lines = list(rows)
    for index, header_line in enumerate(lines[: _MAX_TITLE_ROWS + 1]):
        header = rows[header_line]
        if len(header) > 1:
            below = lines[index + 1 :]
            padded = [rows[line] + [""] * (len(header) - len(rows[line])) for line in below]
            yield Table(header, padded, below, delimiter, header_line)
