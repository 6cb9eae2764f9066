"""Starting and stopping the processes in which student code runs."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import psutil

from nslab.errors import NslabError
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.watch import DONE, START, STOP, Stopped, Watch
from nslab.grading.scoring.spec import Paper


class Runner:
    """Runs one job at a time. Its server starts with the first job, and again if a job destroys it."""

    def __init__(self, paper: Paper, isolation: Isolation) -> None:
        self.paper, self.isolation = paper, isolation
        self._server: _Server | None = None
        self._closed = False

    @contextmanager
    def job(self, request: dict[str, Any]) -> Iterator[Watch]:
        if self._server is None or self._server.process.poll() is not None:
            self._discard()
            self._refuse_if_closed()
            self._server = _Server(self.paper, self.isolation)
        server, line = self._server, json.dumps(request).encode() + b"\n"
        try:
            with server.forked(line) if self.isolation.mode == "fork" else server.itself(line) as watch:
                yield watch
        finally:
            self._refuse_if_closed()  # being stopped by the grader must not be held against the student

    def next_submission(self) -> None:
        """A process that has run one student's code is never used for another's."""
        if self.isolation.mode != "fork":
            self._discard()

    def close(self) -> None:
        self._closed = True
        self._discard()

    def _discard(self) -> None:
        if server := self._server:
            self._server = None
            server.end()

    def _refuse_if_closed(self) -> None:
        if self._closed:
            self._discard()
            raise NslabError("grading was interrupted")


class _Server:
    def __init__(self, paper: Paper, isolation: Isolation) -> None:
        self.paper, folder, resources = paper, Path(tempfile.mkdtemp(prefix="nslab-grading-")), ExitStack()
        self.end = weakref.finalize(self, resources.close)
        resources.callback(shutil.rmtree, folder, ignore_errors=True)
        command, environment = isolation.server(folder)
        with tempfile.TemporaryFile() as complaints, ExitStack() as theirs:
            channel: Any = subprocess.PIPE
            if isolation.mode == "fork":
                self.control, channel = socket.socketpair()
                resources.enter_context(self.control)
                theirs.enter_context(channel)
            self.process = subprocess.Popen(
                command,
                stdin=channel,
                stdout=channel,
                stderr=complaints,
                env=environment,
                cwd=folder,
                start_new_session=True,  # Ctrl-C is for the grader
            )
            theirs.close()
            self._requests: IO[bytes] = self.process.stdin or self.control.makefile("wb")
            self._watch = Watch(
                self.process.stdout or self.control.makefile("rb"), paper.limits, self._family
            )
            self._root, self._ours = psutil.Process(self.process.pid), set[psutil.Process]()
            resources.callback(_close_quietly, self._requests)
            resources.callback(self._watch.close)
            resources.callback(_kill_all, self.process, self._root)
            try:
                _send(self._requests, paper.to_json().encode() + b"\n")
                self._watch.reply(limited=False)
            except Stopped:
                self.end()
                complaints.seek(0)
                last = (complaints.read().decode(errors="replace").strip().splitlines() or ["it was killed"])[
                    -1
                ]
                raise NslabError(
                    f"the given code and tests of {paper.name} do not run here: {last}"
                ) from None
        self._watch.resting = max(process.memory_info().rss for process in self._family())
        self._ours = set(self._family()) if isolation.mode == "fork" else set()

    @contextmanager
    def forked(self, request: bytes) -> Iterator[Watch]:
        (their_requests, requests), (replies, their_replies) = os.pipe(), os.pipe()
        with suppress(OSError):
            socket.send_fds(self.control, [START], [their_requests, their_replies])
        os.close(their_requests)
        os.close(their_replies)
        with suppress(OSError), os.fdopen(requests, "wb") as file:
            file.write(request)
        watch = Watch(os.fdopen(replies, "rb"), self.paper.limits, self._family)
        watch.resting = self._watch.resting
        try:
            yield watch
        finally:
            watch.close()
            if not self._cleared_up():
                self.end()

    @contextmanager
    def itself(self, request: bytes) -> Iterator[Watch]:
        _send(self._requests, request)
        self._watch.restart_clock()
        try:
            yield self._watch
        except BaseException:
            self.end()
            raise

    def _cleared_up(self) -> bool:
        with suppress(OSError):
            self.control.settimeout(30)
            self.control.sendall(STOP)
            return self.control.recv(1) == DONE
        return False

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return [p for p in (self._root, *self._root.children(recursive=True)) if p not in self._ours]
        return []


def _send(file: IO[bytes], line: bytes) -> None:
    with suppress(OSError):  # if the process has gone, the missing reply will say so
        file.write(line)
        file.flush()


def _close_quietly(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()


def _kill_all(process: "subprocess.Popen[bytes]", root: psutil.Process) -> None:
    with suppress(psutil.Error):
        for member in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                member.kill()
    process.wait()
