"""Making a notebook ready for papermill, whatever its metadata lacks."""

import ast
import re
import uuid
from collections.abc import Collection

from nslab.course.ipynb import KERNELSPEC, Cell, Notebook, cleared, code_cells, tags
from nslab.errors import InputError

INJECTED_TAG = "injected-parameters"
"""Marks the cell in which papermill sets the parameters."""

_CELL_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_ASSIGNED_NAME = re.compile(r"^(\w+) *(?::[^=\n]+)?=(?!=)", re.M)


def prepared(notebook: Notebook, parameters: Collection[str]) -> Notebook:
    """A copy without outputs, in format 4.5, for our kernel, with its parameters cell tagged."""
    _refuse_other_languages(notebook)
    notebook = cleared(notebook)
    notebook.update(nbformat=4, nbformat_minor=5)
    notebook["metadata"].update(kernelspec=dict(KERNELSPEC), papermill={})
    notebook["metadata"].pop("widgets", None)
    for number, cell in enumerate(notebook["cells"], start=1):
        if cell["cell_type"] not in ("code", "markdown", "raw"):
            raise InputError(f"cell {number} is of an unknown type, {cell['cell_type']!r}")
        cell["metadata"]["tags"] = tags(cell)
    _mend_ids(notebook["cells"])
    _forget_earlier_parameters(notebook, parameters)
    cell = _parameters_cell(notebook, parameters)
    if cell is not None and "parameters" not in tags(cell):
        cell["metadata"]["tags"].append("parameters")
    return notebook


def declared_parameters(notebook: Notebook, parameters: Collection[str]) -> list[str]:
    """Those of the parameters that the notebook's parameters cell defines."""
    cell = _parameters_cell(notebook, parameters)
    if cell is None:
        return []
    assigned = _ASSIGNED_NAME.findall(cell["source"])
    return [name for name in parameters if name in assigned]


def _refuse_other_languages(notebook: Notebook) -> None:
    match notebook["metadata"]:
        case {"kernelspec": {"language": str(language)}} | {"language_info": {"name": str(language)}}:
            if language and "python" not in language.lower():
                raise InputError(f"this notebook is in {language}, and nslab runs only Python")


def _mend_ids(cells: list[Cell]) -> None:
    """Sound ids are kept, because a stored run finds its cells by them."""
    seen = set()
    for cell in cells:
        cell_id = cell.get("id")
        if not isinstance(cell_id, str) or not _CELL_ID.fullmatch(cell_id) or cell_id in seen:
            cell["id"] = uuid.uuid4().hex[:8]
        seen.add(cell["id"])


def _forget_earlier_parameters(notebook: Notebook, parameters: Collection[str]) -> None:
    """papermill would replace the cell that an earlier run added, with whatever has been typed into it."""
    for cell in code_cells(notebook):
        if INJECTED_TAG not in tags(cell):
            continue
        if parameters and _constants_set_by(cell["source"]) == set(parameters):
            notebook["cells"].remove(cell)
        else:
            cell["metadata"]["tags"].remove(INJECTED_TAG)


def _parameters_cell(notebook: Notebook, parameters: Collection[str]) -> Cell | None:
    """The cell with the tag. Some editors drop tags, so failing that, the last that only sets them all."""
    cells = code_cells(notebook)
    for cell in cells:
        if "parameters" in tags(cell):
            return cell
    for cell in reversed(cells):
        if parameters and _constants_set_by(cell["source"]).issuperset(parameters):
            return cell
    return None


def _constants_set_by(code: str) -> set[str]:
    """The names that the code gives plain values, or none if it does anything else."""
    try:
        statements = ast.parse(code).body
    except (SyntaxError, ValueError):  # before 3.12, a null character is a ValueError
        return set()
    names = set()
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant()):
                names.add(name)
            case _:
                return set()
    return names
