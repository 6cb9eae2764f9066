"""A roster: who is in the class, and in which group. Canvas's export of a group set is one."""

from pathlib import Path

from nslab.errors import InputError
from nslab.grading.marks.sheets import read_sheet
from nslab.grading.platforms.export import ROSTER, Export, Row, cell_at, refuse_shifted_rows
from nslab.grading.platforms.names import words
from nslab.tables import Table, squeezed

_NAME_TITLES = ("name", "student", "full name", "student name", "member")
_LAST_NAME_TITLES = ("last name", "lastname", "surname", "family name")
_FIRST_NAME_TITLES = ("first name", "firstname", "given name")
_ALIAS_TITLES = (
    *("id", "student id", "user id", "id number", "student number", "sis user id"),
    *("login", "login id", "username", "sis login id", "email", "e-mail", "email address"),
)
_GROUP_TITLES = ("group", "team", "group name", "team name", "groups")


def read_roster(path: Path) -> Export:
    table = read_sheet(path, _is_roster, "`name`, `login`, `email` or `id`, and `group`")
    refuse_shifted_rows(path, table)
    table = _with_plain_titles(table)
    rows: dict[tuple[str, ...], Row] = {}
    group_names: dict[str, str] = {}
    for line, cells in zip(table.lines, table.rows):
        group = cell_at(cells, table.column(*_GROUP_TITLES))
        row = _row(table, cells, group_names.setdefault(squeezed(group), group))
        identity = tuple(squeezed(text) for text in (row.id, row.name, *row.aliases))
        if not words(" ".join(identity)):
            if group:
                raise InputError(f"{path}, line {line}: the group {group!r} has no member in this row")
            continue
        if rows.setdefault(identity, row).groups != row.groups:
            raise InputError(
                f"{path}, line {line}: an earlier row has {row.label} in another group; "
                "delete one, or tell namesakes apart with a column `login` or `email`"
            )
    if not rows:
        raise InputError(f"{path} has no students in it")
    return Export(ROSTER, ["student", "id", "group"], "score", list(rows.values()), by_groups=True)


def _with_plain_titles(table: Table) -> Table:
    header = [title.replace("_", " ") for title in table.header]
    return Table(header, table.rows, table.lines, table.delimiter)


def _is_roster(table: Table) -> bool:
    table = _with_plain_titles(table)
    person = table.column(*_NAME_TITLES, *_LAST_NAME_TITLES, *_ALIAS_TITLES, "canvas user id")
    return person is not None and table.column(*_GROUP_TITLES) is not None


def _row(table: Table, cells: list[str], group: str) -> Row:
    name_parts = [cell_at(cells, table.column(*titles)) for titles in (_LAST_NAME_TITLES, _FIRST_NAME_TITLES)]
    name = cell_at(cells, table.column(*_NAME_TITLES)) or ", ".join(part for part in name_parts if part)
    aliases = [cell_at(cells, table.column(title)) for title in _ALIAS_TITLES]
    row = Row(
        cell_at(cells, table.column("canvas user id")),
        name,
        aliases=[alias for alias in aliases if alias],
        groups=[group] if group else [],
    )
    row.cells = [name, row.aliases[0] if row.aliases else row.id, group]
    return row
