"""Running a piece: each job in a process of its own, several at once, and none past the deadline."""

import json
import os
import signal
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from commands import ROOT

from gpu_check import report, verdicts, watching
from gpu_check.plan import Job
from gpu_check.verdicts import Verdict

_POLL_SECONDS = 0.1
_HERE = Path(__file__).resolve().parent


class Session:
    """It writes the results, the table and a log for each piece into the folder `out`, as each job ends."""

    def __init__(
        self, out: Path, scratch: Path, packages: Path, device: str, profile: str, machine: str
    ) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self.out = out
        self.scratch = scratch
        self.packages = packages
        self.device = device
        self.profile = profile
        self.machine = machine
        self.results = report.load(out)

    def run_piece(self, number: int, jobs: list[Job], at_once: int, deadline: float) -> None:
        waiting = deque(job for job in jobs if not self._has_passed(job))
        print(f"Piece {number}: {len(waiting)} to run, {len(jobs) - len(waiting)} done before", flush=True)
        for job in waiting:  # this stands if we are killed
            self._keep(job, Verdict(["the piece ended before it had finished"]), 0)
        running: dict[Job, tuple[subprocess.Popen[bytes], float]] = {}
        try:
            while (waiting or running) and time.monotonic() < deadline:
                if waiting and len(running) < at_once:
                    job = waiting.popleft()
                    running[job] = (self._start(job), time.monotonic())
                time.sleep(_POLL_SECONDS)
                for job, (process, started) in list(running.items()):
                    if process.poll() is not None:
                        _end(process)
                        del running[job]
                        self._finish(number, job, self._judge(job, process.returncode), started)
        finally:
            for process, _ in running.values():
                _end(process)
        for job, (_, started) in running.items():
            waits = verdicts.mean_waits(self._events(job))
            self._finish(number, job, Verdict(["it ran out of time"], waits=waits), started)
        for job in waiting:
            self._keep(job, Verdict(["the piece ran out of time before it started"]), 0)

    def command(self, job: Job) -> list[Any]:
        """What follows `python`."""
        if job.is_source:
            return ["-m", "gpu_check.source", *job.files, "--profile", self.profile]
        if job.name == "tests":
            return ["-m", "pytest", "-m", "gpu", f"--junitxml={self._folder(job) / 'junit.xml'}", *job.files]
        if job.name == "bench":
            return ["-m", "nslab", "doctor", "--bench"]
        return [ROOT / "benchmarks" / "kernels.py", "--device", self.device, "--rounds", 3]

    def _has_passed(self, job: Job) -> bool:
        result = self.results.get(job.name)
        if result is None or result.faults or (job.is_source and result.profile != self.profile):
            return False
        return (result.digest, result.device, result.machine) == (job.digest, self.device, self.machine)

    def _folder(self, job: Job) -> Path:
        return self.scratch / job.name

    def _start(self, job: Job) -> subprocess.Popen[bytes]:
        folder = self._folder(job)
        folder.mkdir()
        paths = [ROOT, _HERE.parent, self.packages]
        if job.is_source:
            paths.append(_HERE / "startup")
        if inherited := os.environ.get("PYTHONPATH"):
            paths.append(inherited)
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join(map(str, paths)),
            "PYTHONUNBUFFERED": "1",
            "MPLBACKEND": "agg",
            "NSLAB_DEVICE": self.device,
            "NSLAB_CHECKPOINTS": str(folder / "checkpoints"),  # empty, so that every model is trained
            watching.EVENTS: str(folder / "events"),
        }
        environment.pop("NSLAB_GRADING", None)  # it would skip an assignment's experiments
        with (folder / "log").open("wb") as log:
            return subprocess.Popen(
                [sys.executable, *map(str, self.command(job))],
                cwd=folder if job.is_source else ROOT,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
                process_group=0,
            )

    def _log(self, job: Job) -> str:
        return (self._folder(job) / "log").read_text(encoding="utf-8", errors="replace")

    def _events(self, job: Job) -> list[dict[str, Any]]:
        path = self._folder(job) / "events"
        return [json.loads(line) for line in path.read_bytes().splitlines()] if path.exists() else []

    def _judge(self, job: Job, status: int) -> Verdict:
        if status != 0:
            last_line = self._log(job).strip().rpartition("\n")[2]
            return Verdict([f"exit status {status}: {last_line[:100]}"])
        if job.is_source:
            return verdicts.of_source(
                self._events(job), job.files[0].read_text(encoding="utf-8"), self.device
            )
        if job.name == "tests":
            return verdicts.of_tests((self._folder(job) / "junit.xml").read_text(encoding="utf-8"))
        if job.name == "bench":
            return verdicts.of_bench(self._log(job), self.device)
        return Verdict(note="the times are in the log")

    def _finish(self, number: int, job: Job, verdict: Verdict, started: float) -> None:
        seconds = time.monotonic() - started
        with (self.out / f"piece-{number}.log").open("a", encoding="utf-8") as log:
            log.write(f"===== {job.name}, on {self.machine} =====\n{self._log(job)}\n")
        self._keep(job, verdict, seconds)
        print(f"  {job.name}: {'; '.join(verdict.faults) or 'done'} ({seconds:.0f} s)", flush=True)

    def _keep(self, job: Job, verdict: Verdict, seconds: float) -> None:
        self.results[job.name] = report.Result(
            **vars(verdict),
            seconds=round(seconds, 1),
            device=self.device,
            machine=self.machine,
            profile=self.profile,
            digest=job.digest,
        )
        report.save(self.out, self.results)


def _end(process: subprocess.Popen[bytes]) -> None:
    """End a job's process, and any workers that it started."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
