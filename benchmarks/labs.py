"""How the labs use a machine: beside other work, and on one core against two. It needs Linux, and a quiet machine.

python benchmarks/labs.py [--table threads|cores] [--labs 08a 01b] [--rounds 3]
"""

import argparse
import ast
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from nslab.course.ipynb import displayed
from nslab.lab.records import FINDING_MIME

ROOT = Path(__file__).resolve().parent.parent
STEPS = 200
UNSET = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NSLAB_WORKERS")
TWO_CORES = sorted(os.sched_getaffinity(0))[:2]


def environment(**settings: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in UNSET}
    return inherited | {"NSLAB_DEVICE": "cpu"} | settings


def serve_trainings() -> None:
    """Run lab 1b as far as its first training. Then, for each line of input, time some steps of its first model."""
    source = ROOT / "solutions" / "labs" / "01b_scan.py"
    sys.argv = [str(source)]
    namespace: dict[str, Any] = {"__name__": "__main__"}
    with redirect_stdout(None):
        for statement in ast.parse(source.read_text(encoding="utf-8")).body:
            if "lab.train_all" in ast.unparse(statement):
                break
            exec(compile(ast.Module([statement], []), source, "exec"), namespace)
    plan = namespace["plan"]("LSTM", "simple", namespace["build_lstm"], steps=STEPS, size=64, lr=8e-3)
    for _ in sys.stdin:
        began = time.perf_counter()
        namespace["training"].fit(plan.build, plan.batches, plan.loss, plan.settings)
        print(time.perf_counter() - began, flush=True)


class Training:
    """Lab 1b in a process of its own."""

    def __init__(self, **settings: str) -> None:
        command = [sys.executable, __file__, "--serve"]
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, text=True, env=environment(**settings)
        )
        self.seconds()  # to warm up

    def begin(self) -> None:
        print(file=self.process.stdin, flush=True)

    def wait(self) -> float:
        return float(self.process.stdout.readline())

    def seconds(self) -> float:
        self.begin()
        return self.wait()

    def seconds_beside(self, other: "Training") -> float:
        other.begin()
        seconds = self.seconds()
        other.wait()
        return seconds


@contextmanager
def busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def threads_table(rounds: int) -> None:
    """The contenders take turns, and each time is the median."""
    settings = {
        "one thread": {"OMP_NUM_THREADS": "1"},
        "nslab's default": {},
        "two threads": {"OMP_NUM_THREADS": "2"},
    }
    pairs = {name: (Training(**variables), Training(**variables)) for name, variables in settings.items()}
    print(f"| {STEPS} steps of lab 1b's LSTM | " + " | ".join(settings) + " |\n|---|---|---|---|")
    one_thread = {}
    for company in ("alone", "beside a busy process", "beside the same training"):
        times: dict[str, list[float]] = {name: [] for name in settings}
        with busy_process() if "busy" in company else nullcontext():
            for _ in range(rounds):
                for name, (ours, twin) in pairs.items():
                    times[name].append(ours.seconds_beside(twin) if "same" in company else ours.seconds())
        medians = [statistics.median(each) for each in times.values()]
        one_thread[company] = medians[0]
        cells = [f"{seconds:.1f} s, {seconds / medians[0]:.2f}×" for seconds in medians]
        print(f"| {company} | " + " | ".join(cells) + " |", flush=True)
    throughput = 2 * one_thread["alone"] / one_thread["beside the same training"]
    print(f"\nTwo processes at once give {throughput:.2f} times the throughput of one.\n")
    for pair in pairs.values():
        for training in pair:
            training.process.kill()


@dataclass(frozen=True)
class LabRun:
    seconds: float
    kernel_mb: int
    workers_mb: list[int]
    findings: list[dict[str, Any]]


def run_lab(name: str, cores: list[int]) -> LabRun:
    """The whole solved notebook, with no checkpoints, from starting its kernel to its last cell."""
    peaks: dict[str, dict[int, int]] = {"ipykernel_launcher": {}, "serve.py": {}}
    with tempfile.TemporaryDirectory() as scratch:
        command = ["taskset", "--cpu-list", ",".join(map(str, cores)), sys.executable, "-m", "nslab"]
        command += ["run", name, "--solved", "--data", "real", "--out", scratch]
        variables = environment(NSLAB_CHECKPOINTS=f"{scratch}/checkpoints")
        began = time.perf_counter()
        with psutil.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.DEVNULL) as runner:
            while runner.poll() is None:
                note_memory(runner, peaks)
                with suppress(psutil.TimeoutExpired):
                    runner.wait(0.5)
        seconds = time.perf_counter() - began
        if runner.returncode:
            raise SystemExit(f"lab {name} failed")
        [notebook] = Path(scratch).glob("*.ipynb")
        findings = displayed(json.loads(notebook.read_bytes()), FINDING_MIME)
    return LabRun(
        seconds, max(peaks["ipykernel_launcher"].values()), list(peaks["serve.py"].values()), findings
    )


def note_memory(runner: psutil.Process, peaks: dict[str, dict[int, int]]) -> None:
    """Each process's peak resident size in MB, by a word in its command and by its id."""
    with suppress(psutil.Error):
        for process in runner.children(recursive=True):
            for word, sizes in peaks.items():
                if word in " ".join(process.cmdline()):
                    sizes[process.pid] = max(sizes.get(process.pid, 0), process.memory_info().rss // 2**20)


def cores_table(names: list[str]) -> None:
    print(
        "| Lab | One core | Two cores | Speed-up | Kernel, MB | Each worker, MB |\n|---|---|---|---|---|---|"
    )
    for name in names:
        one = run_lab(name, TWO_CORES[:1])
        two = run_lab(name, TWO_CORES)
        if one.findings != two.findings or not one.findings:
            raise SystemExit(f"lab {name} does not have the same findings on one core and on two")
        times = f"{one.seconds:.0f} s | {two.seconds:.0f} s | {one.seconds / two.seconds:.2f}×"
        workers = ", ".join(map(str, two.workers_mb))
        print(f"| {name} | {times} | {two.kernel_mb} | {workers} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--table", choices=["threads", "cores"])
    parser.add_argument("--labs", nargs="+", default=["08a", "01b"])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve_trainings()
        return
    if len(TWO_CORES) < 2:
        raise SystemExit("this needs two cores")
    os.sched_setaffinity(0, TWO_CORES)
    if options.table != "cores":
        threads_table(options.rounds)
    if options.table != "threads":
        cores_table(options.labs)


if __name__ == "__main__":
    main()
