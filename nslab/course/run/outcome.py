"""What became of each cell of a run.

We go by the kernel's replies. papermill passes over `sys.exit(0)`, and some errors leave no output.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nslab.course.ipynb import Cell, Notebook, code_cells, tags
from nslab.course.run.preparing import INJECTED_TAG

SKIP_TAG = "skip-execution"
RAISE_TAG = "raises-exception"

_TERMINAL_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


@dataclass(frozen=True)
class Transcript:
    notebook: Notebook
    replies: dict[str, dict[str, Any]]
    """The kernel's reply to each cell that ran to its end, by the cell's id."""
    breakdown: str
    """What went wrong with the kernel itself, or ""."""

    def failure(self) -> str:
        """The first cell that went wrong and how, or "" if none did."""
        for title, cell in self._titled_cells():
            if SKIP_TAG in tags(cell):
                continue
            if cell["id"] not in self.replies:
                if self.breakdown:
                    return f"{title} did not finish: {self.breakdown}"
                return f"{title} was never reached"
            error = self._error(cell)
            if error and not _may_raise(cell):
                return f"{title} raised {error}"
            if _asks_to_exit(self.replies[cell["id"]]):
                return f"{title} told the kernel to exit"
        return self.breakdown

    def remarks(self) -> list[str]:
        """What "finished" would hide: cells that their tags excused from running, or from succeeding."""
        remarks = []
        for title, cell in self._titled_cells():
            if SKIP_TAG in tags(cell):
                remarks.append(f"{title} was not run, because it is tagged {SKIP_TAG}")
            elif _may_raise(cell) and self._error(cell):
                remarks.append(f"{title} raised {self._error(cell)}, which its tag {RAISE_TAG} allows")
        return remarks

    def _titled_cells(self) -> Iterator[tuple[str, Cell]]:
        """The cells that have code, numbered as they were before papermill added its own."""
        number = 0
        for cell in code_cells(self.notebook):
            lines = cell["source"].strip().splitlines()
            if not lines:
                continue
            if INJECTED_TAG in tags(cell):
                yield "the cell that sets the parameters", cell
            else:
                number += 1
                yield f"code cell {number} (`{lines[0][:70]}`)", cell

    def _error(self, cell: Cell) -> str:
        errors = [output for output in cell["outputs"] if output["output_type"] == "error"]
        reply = self.replies.get(cell["id"], {"status": "ok"})
        if reply["status"] != "ok":
            errors.append(reply)
        if not errors:
            return ""
        name = errors[0].get("ename", "an error")
        words = _TERMINAL_COLOUR.sub("", errors[0].get("evalue", "")).split()
        return f"{name}: {' '.join(words)[:500]}"


def _may_raise(cell: Cell) -> bool:
    """An exercise has the tag only so that Run All carries on. An error in it is still a failure."""
    return RAISE_TAG in tags(cell) and "exercise" not in tags(cell)


def _asks_to_exit(reply: dict[str, Any]) -> bool:
    return any(action.get("source") == "ask_exit" for action in reply.get("payload", []))
