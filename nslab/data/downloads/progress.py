"""One indicator for a whole download. It vanishes at the end, and a quick download never shows it."""

import sys
import time
from typing import Any, Self

from tqdm import tqdm

REDRAW_SECONDS = 0.25

_LAYOUT = "{desc}: {percentage:3.0f}% |{bar:20}| {n_fmt}B of {total_fmt}B"


class Progress:
    """Counts bytes: as a display in a notebook, and as a bar on a terminal's standard error."""

    def __init__(self, title: str, total_bytes: int = 0) -> None:
        self.title = title
        self.total_bytes = total_bytes
        self._finished_bytes = 0
        self._current_bytes = 0
        self._drawn_at = time.monotonic()
        self._line = _NotebookLine() if _in_notebook() else _TerminalLine()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._line.erase()

    def update(self, current_bytes: int) -> None:
        """Say how much of the current file is here. It falls back to 0 when a file starts again."""
        self._current_bytes = current_bytes
        if time.monotonic() - self._drawn_at >= REDRAW_SECONDS:
            self._line.draw(self._text())
            self._drawn_at = time.monotonic()

    def finish_file(self, size: int) -> None:
        self._finished_bytes += size
        self.update(0)

    def announce(self, note: str) -> None:
        """Say at once why nothing is moving."""
        self._line.announce(self._text(), f"{self.title}: {note}")

    def _text(self) -> str:
        done = self._finished_bytes + self._current_bytes
        total = max(self.total_bytes, done, 1)
        return tqdm.format_meter(done, total, 0, prefix=self.title, unit_scale=True, bar_format=_LAYOUT)


class _NotebookLine:
    """One display, replaced in place. A widget would leave its state in the saved notebook."""

    def __init__(self) -> None:
        self._handle: Any = None

    def draw(self, text: str) -> None:
        from IPython.display import display

        if self._handle is None:
            self._handle = display({"text/plain": text}, raw=True, display_id=True)
        else:
            self._handle.update({"text/plain": text}, raw=True)

    def announce(self, text: str, note: str) -> None:
        self.draw(f"{text}\n{note}")

    def erase(self) -> None:
        if self._handle is not None:
            self.draw("")  # a display can be emptied, but not taken away


class _TerminalLine:
    """One line, replaced in place. A log file or a pipe gets only the announcements."""

    def __init__(self) -> None:
        self._bar: tqdm | None = None

    def draw(self, text: str) -> None:
        if self._bar is None:
            self._bar = tqdm(desc=text, bar_format="{desc}", leave=False, disable=None)
        else:
            self._bar.set_description_str(text)

    def announce(self, text: str, note: str) -> None:
        tqdm.write(note, file=sys.stderr)
        self.draw(text)

    def erase(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
