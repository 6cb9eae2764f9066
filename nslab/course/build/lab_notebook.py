"""From a lab's source to the notebook that a student opens."""

import hashlib
import html
import json
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote

from nslab.course.ipynb import FORMAT, KERNELSPEC, Cell, Notebook
from nslab.course.source.cells import SourceCell
from nslab.course.source.exercise import SourceExercise
from nslab.course.source.python_code import code_digest, renamed, trains, uses_workers
from nslab.course.source.reading import Part, Source
from nslab.lab.records import solution_name

PARAMETERS = """\
PROFILE = "laptop"  # "smoke": seconds, and no claims. "laptop": minutes. "full": for a GPU.
DATA = "auto"  # "real" must download; "builtin" needs no network; "auto" tries real data first.
SEED = 0
DRIVE = False  # On Colab, True keeps downloads and checkpoints in your Google Drive."""

_SETUP = """\
# @title Set-up: finds nslab, or installs it
import importlib
import subprocess
import sys

REPOSITORY = {repository}
try:
    from nslab.lab import {kind}
except ModuleNotFoundError as missing:
    if not missing.name.startswith("nslab"):
        raise
    if not REPOSITORY:
        raise ModuleNotFoundError(
            "nslab is not installed, and this copy of the course does not say where it is published. "
            "On your own machine, run `python start.py` in the course's folder. On Colab, ask your "
            "instructor for the course's git address, put it in REPOSITORY in this cell, and run it again."
        ) from None
    print("Installing nslab from", REPOSITORY)
    command = [sys.executable, "-m", "pip", "install", "--quiet", "git+" + REPOSITORY]
    pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError("nslab could not be installed. pip said:\\n" + pip.stderr[-2000:]) from None
    sys.modules.pop("nslab", None)  # a folder of that name may have been taken for the package
    importlib.invalidate_caches()
    from nslab.lab import {kind}

lab = {kind}({name}, PROFILE, DATA, SEED, drive=DRIVE).continuing(globals().get("lab"))"""

_GITHUB_ADDRESS = re.compile(
    r"https://github\.com/(?P<project>[\w.-]+/[\w.-]+?)(?:\.git)?/?(?:@(?P<branch>[\w./-]+))?"
)


def generate(source: Source, *, repository: str = "", place: str = "", solved: bool = False) -> Notebook:
    """The notebook, without outputs. `place` is its path in the repository, for the Colab badge."""
    cells: list[Cell] = []
    for part in source.parts:
        cells += _cells_of(part, source.name, repository, solved)
    cells += [markdown_cell("## Your progress"), code_cell("lab.summary()", "summary")]
    code = [cell for cell in cells if cell["cell_type"] == "code"]
    _parameters, setup, *own_code = code
    if any(uses_workers(cell["source"]) for cell in own_code):
        setup["source"] += "\nlab.start_workers()"
    if not any(trains(cell["source"]) for cell in code):  # its outputs are the same on every machine
        for cell in own_code:
            cell["metadata"].setdefault("tags", []).append("nbval-check-output")
    return assemble(cells, source.name, repository, place)


def assemble(cells: list[Cell], name: str, repository: str, place: str) -> Notebook:
    """A notebook of these cells, with a Colab badge under its title."""
    badge = colab_badge(repository, place)
    if badge:
        title, _, rest = cells[0]["source"].partition("\n")
        cells[0]["source"] = f"{title}\n\n{badge}\n{rest}"
    _assign_ids(cells)
    metadata = {
        "kernelspec": dict(KERNELSPEC),
        "language_info": {"name": "python"},
        "nslab": {"format": FORMAT, "name": name},
    }
    return {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}


def colab_badge(repository: str, place: str) -> str:
    """A link that opens the notebook on Colab, or nothing if Colab could not find it."""
    github = _GITHUB_ADDRESS.fullmatch(repository)
    if not github or not place:
        return ""
    branch = github["branch"] or "main"
    address = f"https://colab.research.google.com/github/{github['project']}/blob/{branch}/{quote(place)}"
    return f"[![Open in Colab](https://colab.research.google.com/assets/colab-badge.svg)]({address})"


def _cells_of(part: Part, name: str, repository: str, solved: bool) -> Iterator[Cell]:
    if isinstance(part, SourceExercise):
        # With `raises-exception`, Run All carries on past a syntax error in a student's attempt.
        yield code_cell(part.solved if solved else part.stub, "exercise", "raises-exception")
        yield code_cell(part.check, "check")
        yield hints_cell(part)
        solution = renamed(part.solved, part.name, solution_name(part.name))
        yield folded_cell(f"# @title Solution to {part.name} (unfold to read)\n{solution}", "solution")
    elif isinstance(part, SourceCell) and part.kind == "setup":
        yield from setup_cells("Lab", name, repository)
    elif isinstance(part, SourceCell):
        yield markdown_cell(part.text) if part.kind == "prose" else code_cell(part.text)


def setup_cells(kind: str, name: str, repository: str) -> list[Cell]:
    """The parameters, and the cell that makes `lab`: a `Lab` or an `Assignment`."""
    setup = _SETUP.format(kind=kind, repository=json.dumps(repository), name=json.dumps(name))
    if kind == "Lab":
        setup += "\nworking = lab.working"
    return [code_cell(PARAMETERS, "parameters"), folded_cell(setup, "setup")]


def hints_cell(exercise: SourceExercise) -> Cell:
    return markdown_cell("\n\n".join(_hint(symptom, text) for symptom, text in exercise.hints))


def _hint(symptom: str, text: str) -> str:
    title = re.sub(r"`(.+?)`", r"<code>\1</code>", html.escape(symptom, quote=False))
    return f"<details><summary><b>Hint:</b> {title}</summary>\n\n{text}\n\n</details>"


def markdown_cell(text: str) -> Cell:
    return {"cell_type": "markdown", "metadata": {}, "source": text}


def code_cell(text: str, *tags: str) -> Cell:
    metadata = {"tags": list(tags)} if tags else {}
    return {"cell_type": "code", "metadata": metadata, "source": text, "outputs": [], "execution_count": None}


def folded_cell(text: str, tag: str) -> Cell:
    """A code cell that JupyterLab and Colab both show closed."""
    cell = code_cell(text, tag)
    cell["metadata"].update(jupyter={"source_hidden": True}, cellView="form")
    return cell


def _assign_ids(cells: list[Cell]) -> None:
    """A code cell's id follows from its code alone, which is how it finds its stored outputs again."""
    seen: Counter[str] = Counter()
    for cell in cells:
        if "id" in cell:
            continue
        stem = _id_stem(cell)
        seen[stem] += 1
        cell["id"] = stem if seen[stem] == 1 else f"{stem}-{seen[stem]}"


def prose_id(text: str) -> str:
    """The grader knows by it that a cell is as it was handed out, even in an earlier version of an assignment."""
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _id_stem(cell: Cell) -> str:
    if cell["cell_type"] == "markdown":
        return prose_id(cell["source"])
    if cell["metadata"].get("tags") in (["parameters"], ["setup"]):
        return cell["metadata"]["tags"][0]
    return code_digest(cell["source"])[:8]
