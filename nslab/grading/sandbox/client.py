"""The grader's end of one server: starting it, sending it jobs, and leaving nothing of it behind."""

import os
import shutil
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO

import psutil

from nslab.errors import NslabError
from nslab.grading.sandbox.isolation import Isolation
from nslab.grading.sandbox.protocol import DONE, START, STOP
from nslab.grading.sandbox.watch import Stopped, Watch
from nslab.grading.spec import AssignmentSpec
from nslab.library import Software, differences, software

CLEAR_UP_TIMEOUT = 30


class ServerClient:
    """Making one starts the server, and waits until it has loaded the assignment."""

    def __init__(self, spec: AssignmentSpec, isolation: Isolation) -> None:
        self._limits = spec.limits
        self._resources = ExitStack()
        self.end = weakref.finalize(self, self._resources.close)
        """Kill the server and delete its files. This happens once, at the latest when Python exits."""
        self._uncharged: set[psutil.Process] = set()
        try:
            with tempfile.TemporaryFile() as stderr:
                self._start(isolation, stderr)
                _require_our_software(self._load(spec, stderr))
        except BaseException:
            self.end()
            raise
        server_processes = self._charged_processes()
        self._watch.baseline_bytes = max(process.memory_info().rss for process in server_processes)
        if isolation.forks:  # student code will run only in their children
            self._uncharged = set(server_processes)

    def is_running(self) -> bool:
        return self._process.poll() is None

    @contextmanager
    def job_in_fork(self, request: bytes) -> Iterator[Watch]:
        their_requests, requests = os.pipe()
        replies, their_replies = os.pipe()
        with suppress(OSError):  # if the server has gone, the missing reply will say so
            socket.send_fds(self._control, [START], [their_requests, their_replies])
        os.close(their_requests)
        os.close(their_replies)
        with suppress(OSError), os.fdopen(requests, "wb") as file:
            file.write(request)
        watch = Watch(os.fdopen(replies, "rb"), self._limits, self._charged_processes)
        watch.baseline_bytes = self._watch.baseline_bytes
        try:
            yield watch
        finally:
            watch.close()
            if not self._stop_fork():
                self.end()

    @contextmanager
    def job_in_server(self, request: bytes) -> Iterator[Watch]:
        self._send(request)
        self._watch.restart_clock()
        try:
            yield self._watch
        except BaseException:
            self.end()
            raise

    def _start(self, isolation: Isolation, stderr: IO[bytes]) -> None:
        folder = Path(tempfile.mkdtemp(prefix="nslab-grading-"))
        self._resources.callback(shutil.rmtree, folder, ignore_errors=True)
        if not isolation.forks:
            _copy_font_list(folder)
        if isolation.forks:  # only a socket can carry the pipes of each job
            self._control, their_end = socket.socketpair()
            self._resources.enter_context(self._control)
            with their_end:
                self._process = _launch(isolation, folder, their_end.fileno(), stderr)
        else:
            self._process = _launch(isolation, folder, subprocess.PIPE, stderr)
        self._requests: IO[bytes] = self._process.stdin or self._control.makefile("wb")
        replies = self._process.stdout or self._control.makefile("rb")
        self._watch = Watch(replies, self._limits, self._charged_processes)
        self._root = psutil.Process(self._process.pid)
        self._resources.callback(_close_quietly, self._requests)
        self._resources.callback(self._watch.close)
        self._resources.callback(_kill_all, self._process, self._root)

    def _load(self, spec: AssignmentSpec, stderr: IO[bytes]) -> Software:
        """Have the server run the given code and define the tests. It then says what it runs on."""
        self._send(replace(spec, questions=[]).to_json().encode() + b"\n")  # no rubric is left within reach
        try:
            return self._watch.reply(limited=False)["software"]
        except Stopped:
            self.end()
            cause = _last_line(stderr) or "it was killed"
            raise NslabError(f"the given code and tests of {spec.name} do not run here: {cause}") from None

    def _send(self, line: bytes) -> None:
        with suppress(OSError):  # if the server has gone, the missing reply will say so
            self._requests.write(line)
            self._requests.flush()

    def _stop_fork(self) -> bool:
        """Whether the server ended the job and cleared up after it."""
        try:
            self._control.settimeout(CLEAR_UP_TIMEOUT)
            self._control.sendall(STOP)
            return self._control.recv(1) == DONE
        except OSError:
            return False

    def _charged_processes(self) -> list[psutil.Process]:
        """Those whose time and memory count against the student."""
        try:
            family = [self._root, *self._root.children(recursive=True)]
        except psutil.Error:
            return []
        return [process for process in family if process not in self._uncharged]


def _launch(isolation: Isolation, folder: Path, channel: int, stderr: IO[bytes]) -> subprocess.Popen[bytes]:
    command, environment = isolation.server_command(folder)
    return subprocess.Popen(
        command,
        stdin=channel,
        stdout=channel,
        stderr=stderr,
        env=environment,
        cwd=folder,
        start_new_session=True,  # Ctrl-C is for the grader
    )


def _copy_font_list(folder: Path) -> None:
    """Without it, each submission's server would search the system's fonts, which takes 10 s on a Mac."""
    import matplotlib.font_manager  # which builds the list, if this user has none

    for path in Path(matplotlib.get_cachedir()).glob("fontlist-*.json"):
        shutil.copy(path, folder)


def _require_our_software(servers: Software) -> None:
    """Results are kept under our versions, but a server loads whatever is installed when it starts."""
    found = differences(software("grading"), servers)
    if found:
        raise NslabError(
            f"student code would run with {found}; after an upgrade, start the grader and its workers again, "
            "and install any package that is only on PYTHONPATH"
        )


def _last_line(file: IO[bytes]) -> str:
    file.seek(0)
    lines = file.read().decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else ""


def _close_quietly(file: IO[bytes]) -> None:
    with suppress(OSError):
        file.close()


def _kill_all(process: subprocess.Popen[bytes], root: psutil.Process) -> None:
    with suppress(psutil.Error):
        for member in [*root.children(recursive=True), root]:
            with suppress(psutil.Error):
                member.kill()
    process.wait()
