"""Run one source as a plain script, and record how it ended: `python -m gpu_check.source SOURCE OPTIONS`."""

import runpy
import sys

import torch

from gpu_check.watching import record
from nslab.lab import Assignment, Lab
from nslab.lab.records import PASSED


def _passes(lab: Lab, exercise: str) -> bool:
    earned = lab._earned[exercise] if isinstance(lab, Assignment) else {}
    hidden_points = [points for test, points in earned.items() if test]
    return lab.exercises[exercise].verdict().status == PASSED and all(hidden_points)


def main() -> None:
    del sys.argv[0]
    lab = runpy.run_path(sys.argv[0], run_name="__main__")["lab"]
    findings = lab._findings.values()
    record(
        "end",
        watched="sitecustomize" in sys.modules and hasattr(sys.modules["sitecustomize"], "watching"),
        device=lab.device.type,
        card_bytes=torch.cuda.max_memory_allocated(lab.device) if lab.device.type == "cuda" else 0,
        origins=lab._notices.origins,
        not_passed=[name for name in lab.exercises if not _passes(lab, name)],
        not_holding={finding.key: finding.data for finding in findings if finding.holds is False},
    )


if __name__ == "__main__":
    main()
