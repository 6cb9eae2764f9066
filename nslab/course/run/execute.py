"""Executing one notebook with papermill, and reading what came of it."""

import json
import logging
import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nslab.course.ipynb import Cell, Notebook, cleared, code_cells, displayed, read_notebook, tags, to_text
from nslab.lab.findings import Finding
from nslab.lab.records import FINDING_MIME, SUMMARY_MIME


@dataclass(frozen=True)
class Execution:
    notebook: Notebook
    seconds: float
    peak_mb: int
    failure: str
    """The cell and the error, or "" if the last cell was reached."""

    @property
    def findings(self) -> list[Finding]:
        return [Finding.from_record(record) for record in displayed(self.notebook, FINDING_MIME)]

    @property
    def summary(self) -> dict[str, Any]:
        """Each exercise's status, and each data set's origin."""
        return [{"exercises": {}, "data": {}}, *displayed(self.notebook, SUMMARY_MIME)][-1]


def execute(
    notebook: Notebook,
    output: Path,
    parameters: Mapping[str, Any],
    *,
    environment: Mapping[str, str] | None = None,
    progress: bool = False,
) -> Execution:
    """Run a notebook in this Python, saving it to `output` every few seconds and at the end."""
    import papermill
    from nbclient.exceptions import DeadKernelError

    from nslab.course.run.engine import ENGINE

    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # we report its errors ourselves
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    bar = {"desc": output.stem, "leave": False, "mininterval": 0.1 if sys.stderr.isatty() else 10}
    with tempfile.TemporaryDirectory() as scratch:
        staged = Path(scratch, "notebook.ipynb")
        staged.write_text(to_text(cleared(notebook)), encoding="utf-8")
        started, died = time.monotonic(), False
        with _own_kernel(Path(scratch), environment or {}), _watching_memory() as peak:
            try:
                papermill.execute_notebook(
                    staged,
                    _Verbatim(output),
                    parameters=dict(parameters),
                    engine_name=ENGINE,
                    kernel_name="python3",
                    cwd=output.parent,
                    progress_bar=bar if progress else False,
                    start_timeout=120,
                )
            except (papermill.PapermillExecutionError, DeadKernelError) as error:
                died = isinstance(error, DeadKernelError)
    executed = read_notebook(output)
    return Execution(executed, time.monotonic() - started, round(peak[0] / 2**20), _failure(executed, died))


class _Verbatim(str):
    """papermill fills in any {braces} in a path."""

    def format(self, *_: Any, **__: Any) -> str:
        return str(self)


@contextmanager
def _own_kernel(scratch: Path, environment: Mapping[str, str]) -> Iterator[None]:
    """Make "python3" mean this interpreter, whatever kernels the user has installed."""
    argv = [
        sys.executable,
        "-m",
        "ipykernel_launcher",
        "-f",
        "{connection_file}",
        "--Application.log_level=CRITICAL",
    ]
    inline = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    paths = {  # the kernel starts in another folder
        name: str(Path(value).expanduser().resolve())
        for name in ("NSLAB_CACHE", "NSLAB_CHECKPOINTS", "NSLAB_DATA_MIRROR")
        if (value := os.environ.get(name)) and "://" not in value
    }
    env = {name: value.replace("$", "$$") for name, value in {**inline, **paths, **environment}.items()}
    spec = scratch / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": argv, "display_name": "Python 3", "language": "python", "env": env}))
    before = os.environ.get("JUPYTER_PATH")
    os.environ["JUPYTER_PATH"] = str(scratch)
    try:
        yield
    finally:
        del os.environ["JUPYTER_PATH"]
        os.environ.update({} if before is None else {"JUPYTER_PATH": before})


@contextmanager
def _watching_memory() -> Iterator[list[int]]:
    """Yields a list whose one item is the most bytes yet seen in our child processes together."""
    import psutil

    peak, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(0.1):
            with suppress(psutil.Error):
                children = psutil.Process().children(recursive=True)
                peak[0] = max(peak[0], sum(child.memory_info().rss for child in children))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        finished.set()


def _failure(notebook: Notebook, died: bool) -> str:
    """papermill passes over `sys.exit(0)`, so we look for ourselves."""
    cells = [cell for cell in code_cells(notebook) if cell["source"].strip()]
    begun = [cell for cell in cells if cell["metadata"].get("papermill", {}).get("start_time")]
    died_in = begun[-1] if died and begun else None
    for cell in cells:
        for output in cell["outputs"]:
            if output["output_type"] == "error":
                message = " ".join(re.sub(r"\x1b\[[0-9;]*m", "", output["evalue"]).split())[:500]
                return f"{_name(cell, cells)} raised {output['ename']}: {message}"
        if cell is died_in:
            return f"{_name(cell, cells)} did not finish: the kernel died, perhaps for lack of memory"
        if not cell.get("execution_count"):
            return f"{_name(cell, cells)} was never reached"
    return ""


def _name(cell: Cell, cells: list[Cell]) -> str:
    own = [other for other in cells if other is cell or "injected-parameters" not in tags(other)]
    number = next(number for number, other in enumerate(own, start=1) if other is cell)
    return f"code cell {number} (`{cell['source'].strip().splitlines()[0][:70]}`)"
