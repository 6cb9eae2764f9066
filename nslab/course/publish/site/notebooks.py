"""A student's notebook as a page to read: answers folded, and steppers that need no kernel."""

import html
import json
from typing import Any

from nslab.course.build.lab_notebook import markdown_cell
from nslab.course.ipynb import Cell, Notebook, tags
from nslab.lab.exercises import USING_THE_SOLUTION
from nslab.viz.widgets.stepper import FRAMES_FORMAT, FRAMES_KEY
from nslab.viz.widgets.views import Picture

_FOLDS = {"setup": "set-up", "check": "check", "solution": "solution"}
_NEEDS_A_KERNEL = "<p><small>In the notebook, this picture responds to what you type or press.</small></p>"


def page_of(notebook: Notebook, download: str) -> Notebook:
    """`download` is the address of the file to work in, relative to the page."""
    cells = notebook["cells"][:-2]  # the last two report on the reader's own progress
    title, _, rest = cells[0]["source"].partition("\n")
    link = f'<p><a href="{html.escape(download)}" download>Download this notebook</a> to work in it.</p>'
    opening = markdown_cell(f"{title}\n\n{link}\n\n{rest}") | {"id": "opening"}
    if notebook["cells"][-1]["metadata"].get("nbgrader"):
        cells.append(notebook["cells"][-2])  # an assignment says there how it is marked
    metadata = {key: value for key, value in notebook["metadata"].items() if key != "nslab"}
    return notebook | {"cells": [opening, *map(_cell, cells[1:])], "metadata": metadata}


def _cell(cell: Cell) -> Cell:
    if cell["cell_type"] != "code":
        return cell | {"metadata": {}}
    fold = next((_FOLDS[tag] for tag in tags(cell) if tag in _FOLDS), None)
    if fold is None:
        outputs = [shown for output in cell["outputs"] for shown in _outputs(output)]
        return cell | {"metadata": {}, "outputs": outputs}
    prompts = {"code_prompt_show": f"Show the {fold}", "code_prompt_hide": f"Hide the {fold}"}
    source = cell["source"].partition("\n")[2] if cell["source"].startswith("# @title") else cell["source"]
    return cell | {"metadata": {"tags": ["hide-cell"], "mystnb": prompts}, "source": source, "outputs": []}


def _outputs(output: dict[str, Any]) -> list[dict[str, Any]]:
    text = "".join(output.get("data", {}).get("text/plain", ""))
    stored = output.get("metadata", {}).get(FRAMES_KEY)
    if stored and stored["format"] <= FRAMES_FORMAT:
        return [_html(_stepper(stored))]
    if text.startswith(USING_THE_SOLUTION):
        return []
    if text.startswith(("<Prompt", "<TransitionGame", "<FillTable", "<Stepper")):
        return [output, _html(_NEEDS_A_KERNEL)]
    return [output]


def _stepper(stored: dict[str, Any]) -> str:
    """Every frame, of which `course.js` shows one at a time."""
    pictures = "".join(
        Picture(frame["mime"], frame["content"]).html(frame["caption"] or f"step {number}")
        for number, frame in enumerate(stored["frames"], start=1)
    )
    seconds = json.dumps(float(stored["seconds"]))
    return f'<div class="nslab-stepper" data-seconds="{seconds}">{pictures}</div>'


def _html(text: str) -> dict[str, Any]:
    return {"output_type": "display_data", "metadata": {}, "data": {"text/html": text}}
