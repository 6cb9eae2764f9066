"""The run that a published notebook carries: its outputs, and a record for each seed under `nslab.runs`."""

import copy
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

from nslab.course.build.packing import unpacked
from nslab.course.ipynb import Notebook, code_cells, displayed, tags
from nslab.course.source.python_code import code_digest
from nslab.errors import NslabError
from nslab.lab.records import FINDING_MIME, REPLICATION_MIME, SUMMARY_MIME
from nslab.viz.widgets.stored import refreshed
from nslab.viz.widgets.views import WIDGET_MIME

_NOT_THE_LAB = {"setup", "parameters", "injected-parameters"}


class UnfitToStore(NslabError):
    """A run finished, but is not one to publish."""


def notebook_digest(notebook: Notebook) -> str:
    """What stored outputs depend on: the lab's own code, without its comments or its set-up."""
    cells = [cell for cell in code_cells(unpacked(notebook)) if _NOT_THE_LAB.isdisjoint(tags(cell))]
    return code_digest(*(cell["source"] for cell in cells))


def runs(notebook: Notebook) -> dict[str, dict[str, Any]]:
    """The stored records, by seed."""
    return notebook["metadata"].get("nslab", {}).get("runs", {})


def current_runs(notebook: Notebook) -> dict[str, dict[str, Any]]:
    """The records of runs of the code as it is now."""
    digest = notebook_digest(notebook)
    return {seed: run for seed, run in runs(notebook).items() if run["code"] == digest}


def is_outdated(notebook: Notebook) -> bool:
    """Whether the code has changed since the run whose outputs are stored."""
    return "0" in runs(notebook) and "0" not in current_runs(notebook)


def with_outputs_of(notebook: Notebook, other: Notebook) -> Notebook:
    """The notebook with the other's records, and its outputs for every cell whose code is the same."""
    notebook = copy.deepcopy(notebook)
    outputs = {cell.get("id"): cell["outputs"] for cell in code_cells(other) if cell.get("execution_count")}
    if runs(other):
        notebook["metadata"]["nslab"]["runs"] = runs(other)
    if "0" not in runs(other):
        return notebook
    for count, cell in enumerate(code_cells(notebook), start=1):
        if cell["id"] in outputs:
            cell["execution_count"] = count
            cell["outputs"] = []
            for output in outputs[cell["id"]]:
                if not _is_blank(output):
                    cell["outputs"] += _tidy(output, count)
    return notebook


def with_run(notebook: Notebook, executed: Notebook, seed: int, measures: dict[str, Any]) -> Notebook:
    """The notebook with one more run stored: seed 0's outputs, or another seed's findings and replications."""
    _refuse_stand_ins(executed)
    if seed == 0:
        _refuse_litter(executed)
    record = {"code": notebook_digest(executed), **measures}
    if record["code"] != notebook_digest(notebook):
        raise UnfitToStore("the lab's code changed while it ran; run it again")
    if seed == 0:
        records = current_runs(notebook)
        shown = executed
    else:
        record["findings"] = displayed(executed, FINDING_MIME)
        record["replications"] = displayed(executed, REPLICATION_MIME)
        records = runs(notebook)
        shown = notebook
    metadata = {"nslab": {"runs": records | {str(seed): record}}}
    return with_outputs_of(notebook, shown | {"metadata": metadata})


def _is_blank(output: dict[str, Any]) -> bool:
    """What a download's progress leaves behind."""
    return output.get("data") in ({"text/plain": ""}, {"text/plain": []})


def _tidy(output: dict[str, Any], count: int) -> list[dict[str, Any]]:
    """A widget leaves only what needs no kernel, in the form that it has today."""
    output = dict(output)
    if "data" in output:
        output["data"] = {mime: value for mime, value in output["data"].items() if mime != WIDGET_MIME}
    if "execution_count" in output:
        output["execution_count"] = count
    return refreshed(output)


def _refuse_stand_ins(executed: Notebook) -> None:
    origins = displayed(executed, SUMMARY_MIME)[-1]["data"]
    missing = [name for name, origin in origins.items() if origin == "builtin"]
    if missing:
        raise UnfitToStore(f"the run lacked real data ({', '.join(missing)}); see `nslab data fetch`")


def _refuse_litter(executed: Notebook) -> None:
    """Published outputs hold no warning, and no path of the author's machine."""
    folders = {Path.home(), Path.cwd(), Path(sys.prefix), Path(tempfile.gettempdir())}
    as_in_json = [json.dumps(str(folder))[1:-1] for folder in folders if folder.name]
    local = "|".join(map(re.escape, as_in_json))
    for number, cell in enumerate(executed["cells"], start=1):
        for output in cell.get("outputs", []):
            if output.get("name") == "stderr":
                warning = " ".join("".join(output["text"]).split())[:200]
                raise UnfitToStore(f"cell {number} wrote to stderr ({warning}); mend that first")
            without_pictures = output.get("data", {}) | {"image/png": ""}
            text = json.dumps(output | {"data": without_pictures})
            if re.search(rf"(?<![\w<])({local})[/\\]", text):
                raise UnfitToStore(f"cell {number} shows a path on this machine; remove that first")
