"""`python -m nslab.grading.sandbox.server MODE`: loads torch and the given code once, and then runs jobs.

With "fork", each job gets a new copy of this process, which costs milliseconds. The server itself never reads
a job, so no student's work is left in memory for the next. With "spawn", for systems that cannot fork safely,
this process does the jobs of one submission itself.
"""

import gc
import json
import os
import re
import shutil
import signal
import socket
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from nslab.grading.sandbox.session import Session
from nslab.grading.sandbox.watch import DONE, START
from nslab.grading.scoring.spec import Limits, Paper

_PR_SET_DUMPABLE = 4


def main(mode: str, *scratch: str) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _silence(0, 1)
    session = _prepared(requests, replies, warm=mode == "fork")
    if mode == "fork":
        _fork_on_request(session, socket.socket(fileno=requests.fileno()), [Path(p) for p in scratch])
    _silence(2)
    threading.Thread(target=_leave_with, args=(os.getppid(),), daemon=True).start()
    while session.serve(requests, replies):
        session.prepare()


def _prepared(requests: BinaryIO, replies: BinaryIO, *, warm: bool) -> Session:
    import matplotlib.pyplot  # noqa: F401
    import torch

    torch.set_num_threads(1)  # forking hangs once torch has used a second thread
    paper = Paper.from_json(requests.readline().decode())
    if warm:  # the first gradient check, and the first optimizer, each import up to seconds' worth of modules
        x = torch.zeros(1, requires_grad=True)
        torch.autograd.grad(x + 1, x, torch.ones(1))
        if re.search(
            r"optim|\bmeta\b", "\n".join([*paper.given, *paper.hidden, *(t.stub for t in paper.tasks)])
        ):
            torch.optim.Adam([x])
    session = Session(paper)
    replies.write(json.dumps({"ready": True}).encode() + b"\n")
    replies.flush()
    return session


def _fork_on_request(session: Session, control: socket.socket, scratch: list[Path]) -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # with no handler, a sandbox's first process takes no signal
    _set_readable_by_children(False)
    gc.freeze()  # or each child's first collection would copy every page
    while True:
        message, ends, _, _ = socket.recv_fds(control, 1, 2)
        if message != START:
            os._exit(0)
        child = os.fork()
        if not child:
            _do_one_job(session, *ends)
        for end in ends:
            os.close(end)
        with suppress(OSError):
            control.recv(1)  # STOP, or nothing if the grader has gone
        _clear_up(child, scratch)
        control.sendall(DONE)


def _do_one_job(session: Session, requests: int, replies: int) -> NoReturn:
    try:
        os.setsid()
        _silence(2)
        for descriptor in {*range(3, 64)} - {requests, replies}:
            with suppress(OSError):
                os.close(descriptor)
        _set_readable_by_children(True)
        _limit(session.paper.limits)
        session.serve(os.fdopen(requests, "rb"), os.fdopen(replies, "wb"))
    finally:
        os._exit(0)


def _limit(limits: Limits) -> None:
    """Backstops for what happens between two of the runner's looks at this process."""
    import resource

    import psutil

    memory = psutil.Process().memory_info().data + 2 * limits.memory_mb * 2**20
    for kind, most in [
        (resource.RLIMIT_DATA, memory),
        (resource.RLIMIT_FSIZE, 64 * 2**20),
        (resource.RLIMIT_CORE, 0),
    ]:
        with suppress(ValueError):  # the machine's own limit is lower already
            resource.setrlimit(kind, (most, most))


def _clear_up(child: int, scratch: list[Path]) -> None:
    """Leave no process and no file of this job for the next. If that fails, this server ends."""
    in_a_sandbox = os.getpid() == 1 and os.environ.get("NSLAB_SANDBOX") == "1"
    for target in (-1,) if in_a_sandbox else (-child, child):  # there, -1 is every process but this one
        with suppress(ProcessLookupError):
            os.kill(target, signal.SIGKILL)
    with suppress(ChildProcessError):
        while True:
            os.wait()
    for folder in scratch:
        folder.chmod(0o700)
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _set_readable_by_children(readable: bool) -> None:
    """Whether other processes of this user may trace this one, or open its memory and files under /proc."""
    import ctypes

    ctypes.CDLL(None).prctl(_PR_SET_DUMPABLE, int(readable), 0, 0, 0)


def _silence(*descriptors: int) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def _leave_with(parent: int) -> None:
    import psutil

    while not parent or psutil.pid_exists(parent):  # a sandbox has none, and ends with the grader anyway
        time.sleep(1)
    os._exit(0)


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception:
        traceback.print_exc()
        os._exit(1)
