"""Driving papermill: it sets the parameters and runs the cells, and we do the saving."""

import logging
import sys
from collections.abc import Mapping
from typing import Any

from nbclient.exceptions import DeadKernelError
from nbformat import v4
from papermill.engines import NBClientEngine, NotebookExecutionManager
from papermill.execute import remove_error_markers
from papermill.parameterize import parameterize_notebook

from nslab.course.ipynb import KERNELSPEC, Cell, Notebook, parse_notebook
from nslab.course.run.outcome import Transcript
from nslab.course.run.result_file import ResultFile

SAVE_SECONDS = 10
KERNEL_START_SECONDS = 120


class _SavingSeldom(NotebookExecutionManager):
    """papermill would save before and after each cell, which is a third of a short run."""

    def __init__(self, notebook: Notebook, result: ResultFile, progress: bool) -> None:
        bar = {"desc": result.path.stem, "leave": False, "mininterval": 0.1 if sys.stderr.isatty() else 10}
        super().__init__(notebook, progress_bar=bar if progress else False, autosave_cell_every=SAVE_SECONDS)
        self.result = result

    def save(self, **_: Any) -> None:
        if (self.now() - self.last_save_time).total_seconds() >= SAVE_SECONDS:
            self.save_now()

    def save_now(self) -> Notebook:
        notebook = parse_notebook(v4.writes(self.nb), self.result.path)
        self.result.save(notebook)
        self.last_save_time = self.now()
        return notebook

    def get_cell_description(self, *_: Any) -> None:
        """papermill would look in each cell's code for a title for the progress bar, and can fail on it."""


def run_cells(
    notebook: Notebook, parameters: Mapping[str, Any], result: ResultFile, *, progress: bool
) -> Transcript:
    """Run a prepared notebook in the result's folder. It is saved at the start, and however the run ends."""
    logging.getLogger("papermill").setLevel(logging.CRITICAL)  # we report its errors ourselves
    running = remove_error_markers(v4.to_notebook(notebook))  # an earlier run's notices of failure
    if parameters:
        running = parameterize_notebook(running, dict(parameters))
    replies = {}
    breakdown = ""

    def keep_reply(cell: Cell, execute_reply: dict[str, Any], **_: Any) -> None:
        replies[cell["id"]] = execute_reply["content"]

    manager = _SavingSeldom(running, result, progress)
    try:
        manager.notebook_start()
        manager.save_now()
        NBClientEngine.execute_managed_notebook(
            manager,
            KERNELSPEC["name"],
            start_timeout=KERNEL_START_SECONDS,
            resources={"metadata": {"path": str(result.path.parent.resolve())}},
            on_cell_executed=keep_reply,
        )
        manager.notebook_complete()
    except (RuntimeError, TimeoutError) as error:  # the kernel died, never started, or fell silent
        breakdown = _describe(error)
    finally:
        manager.cleanup_pbar()
        executed = manager.save_now()
    return Transcript(executed, replies, breakdown)


def _describe(error: Exception) -> str:
    if isinstance(error, DeadKernelError):
        return "the kernel died, perhaps for lack of memory"
    return f"the kernel failed ({' '.join(str(error).split())[:200]})"
