"""Waiting for student code's next reply, while holding it to its limits from outside."""

import json
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import psutil

from nslab.grading.scoring.spec import Limits

START, STOP, DONE = b"+", b"-", b"."
"""What a runner and its fork server say to each other."""

MOST_PROCESSES = 64
_LONGEST_REPLY = 2**20
_LOOK_EVERY = 0.1


class Stopped(Exception):
    """Student code passed a limit or ended its process. The message is for the student."""


def out_of_memory(limits: Limits) -> Stopped:
    return Stopped(
        f"Your code used more than {limits.memory_mb:,} MB of memory. Does something grow without end?"
    )


class Watch:
    """Reads replies. `family` lists the processes to charge, and `resting` is each one's size before it began."""

    def __init__(
        self, replies: IO[bytes], limits: Limits, family: Callable[[], list[psutil.Process]]
    ) -> None:
        self.limits, self.family, self.resting = limits, family, 0
        self._lines: queue.Queue[bytes] = queue.Queue()
        self._wanted = threading.Semaphore(0)  # a line is read only when asked for, so a flood cannot pile up
        self._closed = False
        threading.Thread(target=self._read, args=(replies,), daemon=True).start()
        self.restart_clock()

    def restart_clock(self) -> None:
        self._began, self._processor_at_first = time.monotonic(), -1.0

    def reply(self, *, limited: bool = True) -> dict[str, Any]:
        self._wanted.release()
        while True:
            with suppress(queue.Empty):
                line = self._lines.get(timeout=_LOOK_EVERY)
                break
            if limited:
                self._enforce()
        with suppress(ValueError, RecursionError):
            if isinstance(reply := json.loads(line), dict):
                return reply
        raise Stopped("Your code ended the Python process, as `os._exit` or a crash does.")

    def close(self) -> None:
        self._closed = True
        self._wanted.release()

    def _read(self, replies: IO[bytes]) -> None:
        with replies:
            while self._wanted.acquire() and not self._closed:
                try:
                    self._lines.put(replies.readline(_LONGEST_REPLY))
                except OSError:
                    self._lines.put(b"")

    def _enforce(self) -> None:
        family, processor, memory = self.family(), 0.0, 0
        for process in family:
            with suppress(psutil.Error):
                processor += sum(process.cpu_times()[:4])
                memory += max(0, process.memory_info().rss - self.resting)
        if self._processor_at_first < 0:
            self._processor_at_first = processor
        if memory > self.limits.memory_mb * 2**20:
            raise out_of_memory(self.limits)
        if len(family) > MOST_PROCESSES:
            raise Stopped(f"Your code started more than {MOST_PROCESSES} processes.")
        if processor - self._processor_at_first > self.limits.seconds:
            raise Stopped(
                f"Your code ran for more than {self.limits.seconds:g} s. Is there a loop that never ends?"
            )
        if time.monotonic() - self._began > self.limits.patience:
            raise Stopped(
                f"Your code had not finished after {self.limits.patience:g} s. Is it waiting for something?"
            )
