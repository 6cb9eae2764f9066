"""Waiting for student code's next reply, while holding it to its limits from outside."""

import json
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import psutil

from nslab.grading.sandbox.protocol import MAX_REPLY_BYTES
from nslab.grading.spec import Limits

MAX_PROCESSES = 64
POLL_SECONDS = 0.1


class Stopped(Exception):
    """Student code passed a limit or ended its process. The message is for the student."""


def out_of_memory(limits: Limits) -> Stopped:
    return Stopped(
        f"Your code used more than {limits.memory_mb:,} MB of memory. Does something grow without end?"
    )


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
        self._started_at = time.monotonic()
        self._cpu_at_first_poll: float | None = None

    def reply(self, *, limited: bool = True) -> dict[str, Any]:
        """Raises `Stopped` if a limit is passed first, or if what comes is no reply."""
        line = self._next_line(limited)
        try:
            reply = json.loads(line)
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict):
            raise Stopped("Your code ended the Python process, as `os._exit` or a crash does.")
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
        cpu_seconds, memory_bytes = self._usage(processes)
        if self._cpu_at_first_poll is None:
            self._cpu_at_first_poll = cpu_seconds
        if memory_bytes > limits.memory_mb * 2**20:
            raise out_of_memory(limits)
        if len(processes) > MAX_PROCESSES:
            raise Stopped(f"Your code started more than {MAX_PROCESSES} processes.")
        if cpu_seconds - self._cpu_at_first_poll > limits.cpu_seconds:
            raise Stopped(
                f"Your code ran for more than {limits.cpu_seconds:g} s. Is there a loop that never ends?"
            )
        if time.monotonic() - self._started_at > limits.wall_seconds:
            raise Stopped(
                f"Your code had not finished after {limits.wall_seconds:g} s. Is it waiting for something?"
            )

    def _usage(self, processes: list[psutil.Process]) -> tuple[float, int]:
        """Seconds of processor time and bytes of memory, in all."""
        cpu_seconds = 0.0
        memory_bytes = 0
        for process in processes:
            with suppress(psutil.Error):  # it has just ended
                times = process.cpu_times()
                cpu_seconds += times.user + times.system + times.children_user + times.children_system
                memory_bytes += max(0, process.memory_info().rss - self.baseline_bytes)
        return cpu_seconds, memory_bytes
