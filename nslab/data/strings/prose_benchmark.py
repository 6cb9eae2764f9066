"""String transformation tasks from Microsoft's PROSE benchmark suite."""

import hashlib
from pathlib import PurePosixPath

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.formats.records import field, read_json
from nslab.data.strings.generated_tasks import StringTask, sample_string_tasks
from nslab.errors import InputError
from nslab.files import StrPath


def read_prose(path: StrPath, name: str = "") -> StringTask:
    """A task's `spec.json`. A null cell or output is read as an empty one."""
    record = read_json(path)
    try:
        examples = field(record, "Examples", list)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    rows: list[tuple[tuple[str, ...], str]] = []
    for number, example in enumerate(examples, 1):
        try:
            cells, output = _row(example)
            if rows and len(cells) != len(rows[0][0]):
                raise InputError(f"it has {len(cells)} column(s), but example 1 has {len(rows[0][0])}")
        except InputError as error:
            raise InputError(f"{path}, example {number}: {error}") from None
        rows.append((cells, output))
    if not rows:
        raise InputError(f"{path}: there are no examples")
    return StringTask(name, tuple(rows))


def _row(example: object) -> tuple[tuple[str, ...], str]:
    cells = field(example, "Input", list)
    output = field(example, "Output", str, type(None))
    if not cells or not all(cell is None or isinstance(cell, str) for cell in cells):
        raise InputError('"Input" must be a list of one or more strings')
    return tuple(cell or "" for cell in cells), output or ""


def load_prose(data: str = "auto") -> Corpus[StringTask]:
    """The tasks of four or more rows that are tagged only Substring, Concatenation, Casing or Multicolumn.

    A hash of its name puts each task in `.train` or in `.test`. The fall-back is generated.
    """
    files = real_files("prose", data, "using generated string tasks instead")
    if files is None:
        tasks = sample_string_tasks(24)
        return Corpus(name="string tasks", origin="builtin", train=tasks[:12], test=tasks[12:])
    tasks = [read_prose(path, PurePosixPath(place).parent.name) for place, path in sorted(files.items())]
    train = [task for task in tasks if not _is_held_out(task)]
    test = [task for task in tasks if _is_held_out(task)]
    return Corpus(name="PROSE", origin="real", train=train, test=test)


def _is_held_out(task: StringTask) -> bool:
    return hashlib.sha256(task.name.encode()).digest()[0] % 2 == 1
