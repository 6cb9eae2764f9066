"""Waiting for student code's next reply, while holding it to its limits from outside."""

import json
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

import psutil

from nslab.grading.sandbox.protocol import MAX_REPLY_BYTES
from nslab.grading.spec import Limits

MAX_PROCESSES = 64
POLL_SECONDS = 0.1


class Stopped(Exception):
    """Student code passed a limit or ended its process."""

    def __init__(self, what_it_did: str, advice: str = "") -> None:
        super().__init__(f"Your code {what_it_did}. {advice}".strip())
        self.what_it_did = what_it_did


def out_of_memory(limits: Limits) -> Stopped:
    return Stopped(f"used more than {limits.memory_mb:,} MB of memory", "Does something grow without end?")


@dataclass
class _Usage:
    """Of all the student's processes together."""

    cpu_seconds: float = 0.0
    memory_bytes: int = 0
    wants_to_run: bool = False
    """One of them is computing, or is in the queue for a processor."""


class Watch:
    """Reads replies. `charged_processes` lists those whose time and memory count."""

    def __init__(
        self, replies: IO[bytes], limits: Limits, charged_processes: Callable[[], list[psutil.Process]]
    ) -> None:
        self.limits = limits
        self.baseline_bytes = 0
        """The size of each process before student code began, which is not charged."""
        self._charged_processes = charged_processes
        self._lines: queue.Queue[bytes] = queue.Queue()
        self._wanted = threading.Semaphore(0)  # a line is read only when asked for, so a flood cannot pile up
        self._closed = False
        threading.Thread(target=self._read_lines, args=(replies,), daemon=True).start()
        self.restart_clock()

    def restart_clock(self) -> None:
        self._cpu_at_first_poll: float | None = None
        self._cpu_at_last_poll = 0.0
        self._waited_seconds = 0.0

    def reply(self, *, limited: bool = True) -> dict[str, Any]:
        """Raises `Stopped` if a limit is passed first, or if what comes is no reply."""
        line = self._next_line(limited)
        try:
            reply = json.loads(line)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise Stopped("ended the Python process", "That is what `os._exit` or a crash does.")
        return reply

    def close(self) -> None:
        self._closed = True
        self._wanted.release()

    def _next_line(self, limited: bool) -> bytes:
        self._wanted.release()
        while True:
            with suppress(queue.Empty):
                return self._lines.get(timeout=POLL_SECONDS)
            if limited:
                self._enforce_limits()

    def _read_lines(self, replies: IO[bytes]) -> None:
        with replies:
            while True:
                self._wanted.acquire()
                if self._closed:
                    return
                try:
                    self._lines.put(replies.readline(MAX_REPLY_BYTES))
                except OSError:
                    self._lines.put(b"")

    def _enforce_limits(self) -> None:
        limits = self.limits
        processes = self._charged_processes()
        usage = self._usage(processes)
        if self._cpu_at_first_poll is None:
            self._cpu_at_first_poll = usage.cpu_seconds
        elif not usage.wants_to_run:
            # Polls are counted, and not the clock, so a suspended grader or a sleeping laptop costs nothing.
            computed = usage.cpu_seconds - self._cpu_at_last_poll
            self._waited_seconds += max(0, POLL_SECONDS - computed)
        self._cpu_at_last_poll = usage.cpu_seconds

        if usage.memory_bytes > limits.memory_mb * 2**20:
            raise out_of_memory(limits)
        if len(processes) > MAX_PROCESSES:
            raise Stopped(f"started more than {MAX_PROCESSES} processes")
        if usage.cpu_seconds - self._cpu_at_first_poll > limits.cpu_seconds:
            raise Stopped(f"ran for more than {limits.cpu_seconds:g} s", "Is there a loop that never ends?")
        if self._waited_seconds > limits.waiting_seconds:
            raise Stopped(
                f"had not finished after {limits.waiting_seconds:g} s", "Is it waiting for something?"
            )

    def _usage(self, processes: list[psutil.Process]) -> _Usage:
        usage = _Usage()
        for process in processes:
            with suppress(psutil.Error):  # it has just ended
                times = process.cpu_times()
                usage.cpu_seconds += times.user + times.system + times.children_user + times.children_system
                usage.memory_bytes += max(0, process.memory_info().rss - self.baseline_bytes)
                if (
                    psutil.LINUX and process.status() == psutil.STATUS_RUNNING
                ):  # elsewhere, sleepers say so too
                    usage.wants_to_run = True
        return usage
