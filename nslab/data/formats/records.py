"""Taking values out of JSON records, with errors that say what is amiss."""

import json
from collections.abc import Iterator
from typing import Any

from nslab.errors import InputError
from nslab.files import StrPath, read_text


def field(record: Any, key: str, *kinds: type, place: str = "") -> Any:
    """`record[key]`, which must be of one of these types. An error begins with the record's `place`."""
    where = f"{place}: " if place else ""
    if not isinstance(record, dict) or key not in record:
        raise InputError(f'{where}expected an object with "{key}"')
    if type(record[key]) not in kinds:
        raise InputError(f'{where}"{key}" must be of type {kinds[0].__name__}; got {str(record[key])[:40]!r}')
    return record[key]


def read_json(path: StrPath) -> Any:
    """The one value that a file holds."""
    text = read_text(path)
    try:
        return json.loads(text, object_pairs_hook=_object)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg})") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested too deeply") from None
    except ValueError as error:  # a repeated key, or a number of thousands of digits
        raise InputError(f"{path}: {error}") from None


def json_lines(path: StrPath) -> Iterator[tuple[str, dict[str, Any]]]:
    """The object on each line that is not blank, after its place in the file, for an error to name."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        place = f"{path}, line {number}"
        try:
            record = json.loads(line, object_pairs_hook=_object)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{place}: expected one whole JSON object on each line")
        yield place, record


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Of a repeated key's values, `json` would keep the last and say nothing."""
    record: dict[str, Any] = {}
    for key, value in pairs:
        if key in record and record[key] != value:
            raise InputError(f'an object has two different values for "{key}"; delete one')
        record[key] = value
    return record
