"""The results in a folder, and the table that is made from them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from gpu_check import plan
from gpu_check.verdicts import Verdict

RESULTS = "results.json"
_LINES_OF_WAITS = 3


@dataclass(kw_only=True)
class Result(Verdict):
    seconds: float
    device: str
    machine: str
    profile: str
    digest: str


Results = dict[str, Result]


def load(folder: Path) -> Results:
    path = folder / RESULTS
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    return {name: Result(**fields) for name, fields in stored.items()}


def save(folder: Path, results: Results) -> None:
    from nslab.files import write_atomically

    stored = {name: asdict(result) for name, result in results.items()}
    write_atomically(folder / RESULTS, json.dumps(stored, indent=1))
    write_atomically(folder / "report.txt", render(results) + "\n")


def is_success(results: Results) -> bool:
    current = _current(results)
    passed = [result for result in current.values() if result.device == "cuda" and not result.faults]
    return len(passed) == len(plan.jobs())


def render(results: Results) -> str:
    current = _current(results)
    rehearsed = [name for name, result in current.items() if result.device != "cuda"]
    lines = [f"On {machine}" for machine in sorted({result.machine for result in current.values()})]
    lines += ["", f"{'Job':31}{'Verdict':11}{'Profile':9}{'Seconds':>7}{'Waits':>7}  Notes"]
    lines += [_row(name, result) for name, result in current.items()]
    lines += _waits(current)

    groups = {
        "Never used the card": [name for name, result in current.items() if result.cpu_only],
        "Used stand-ins for data or pretrained models": [
            name for name, result in current.items() if result.stand_ins
        ],
        "Run on other code, and so not counted": [name for name in results if name not in current],
        "Not run": [name for name in plan.jobs() if name not in results],
    }
    lines.append("")
    lines += [f"{title}: {_short(names)}" for title, names in groups.items() if names]
    if rehearsed:
        lines.append(f"REHEARSAL on the CPU, which shows nothing about a GPU: {_short(rehearsed)}")
    lines.append(_conclusion(results))
    return "\n".join(lines)


def _current(results: Results) -> Results:
    """Those that today's code gave, in the order of the jobs."""
    jobs = plan.jobs().values()
    return {
        job.name: results[job.name]
        for job in jobs
        if job.name in results and results[job.name].digest == job.digest
    }


def _row(name: str, result: Result) -> str:
    verdict = "passed" if result.device == "cuda" else "rehearsed"
    if result.faults:
        verdict = "FAILED"
    notes = [*result.faults, result.note]
    if result.cpu_only:
        notes.append("CPU ONLY")
    if result.stand_ins:
        notes.append(f"STAND-INS for {', '.join(result.stand_ins)}")
    profile = result.profile if plan.jobs()[name].is_source else ""
    waits = "" if result.waits is None else f"{sum(result.waits.values()):.1f}"
    row = f"{name:31}{verdict:11}{profile:9}{result.seconds:7.0f}{waits:>7}  {'; '.join(filter(None, notes))}"
    return row.rstrip()


def _waits(results: Results) -> list[str]:
    lines = []
    for name, result in results.items():
        if result.waits:
            worst = list(result.waits.items())[:_LINES_OF_WAITS]
            lines.append(f"{_short([name]):5}" + ", ".join(f"{line} ({count:.1f})" for line, count in worst))
    return (
        ["", f"Where the host waits most, in a training step ({RESULTS} has every line):", *lines]
        if lines
        else []
    )


def _short(names: list[str]) -> str:
    return " ".join(name.partition("_")[0] for name in names)


def _conclusion(results: Results) -> str:
    current = _current(results)
    total = len(plan.jobs())
    failed = [name for name, result in current.items() if result.faults]
    passed = [name for name, result in current.items() if result.device == "cuda" and not result.faults]
    if not is_success(results):
        heading = f"FAILED: {_short(failed)}." if failed else "INCOMPLETE."
        return f"{heading} {len(passed)} of {total} jobs have passed on CUDA."
    cpu_only = sum(result.cpu_only for result in current.values())
    stood_in = sum(bool(result.stand_ins) for result in current.values())
    profiles = sorted({result.profile for name, result in current.items() if plan.jobs()[name].is_source})
    return (
        f"All {total} jobs passed, with sources at {' or '.join(profiles)}. "
        f"Of those, {cpu_only} never used the card and {stood_in} used stand-ins."
    )
