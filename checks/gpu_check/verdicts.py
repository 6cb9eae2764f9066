"""What a job that exited with status 0 has really shown."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from xml.etree import ElementTree

PROBE_BYTES = 4096
"""Picking a card allocates less than this there."""


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    """Empty if it passed."""
    note: str = ""
    cpu_only: bool = False
    stand_ins: list[str] = field(default_factory=list)
    waits: dict[str, float] | None = None
    """For each line, the mean number of waits in a training step. None if no step was counted."""


def of_tests(junit_xml: str) -> Verdict:
    cases = list(ElementTree.fromstring(junit_xml).iter("testcase"))
    skipped = [case for case in cases if case.find("skipped") is not None]
    if skipped or not cases:
        return Verdict([f"{len(skipped)} of {len(cases)} tests were skipped"])
    return Verdict(note=f"{len(cases)} tests")


def of_bench(log: str, device: str) -> Verdict:
    if device == "cpu":
        return Verdict(note="nothing compared")
    if not re.search(r"Every workload agrees with the CPU on: .*cuda", log):
        return Verdict(["it compared no CUDA card with the CPU"])
    return Verdict(note="agrees with the CPU")


def of_source(events: list[dict[str, Any]], code: str, device: str) -> Verdict:
    ends = [event for event in events if event["kind"] == "end"]
    if not ends:
        return Verdict(["it exited before its last line"])
    end = ends[0]
    trainings = Counter(event["device"] for event in events if event["kind"] == "training")
    used_card = trainings["cuda"] > 0 or end["card_bytes"] > PROBE_BYTES

    faults = []
    if not end["watched"]:
        faults.append("its training was not watched")
    if end["device"] != device:
        faults.append(f"the lab chose {end['device']}")
    elif device == "cuda" and not used_card and re.search(r"\blab\.(train|device)", code):
        faults.append("it should use the card, and never did")
    faults += [f"the exercise {name} does not pass" for name in end["not_passed"]]
    faults += [f"{key} does not hold" for key, data in end["not_holding"].items() if data != "builtin"]

    notes = [f"{count} trained on {where}" for where, count in sorted(trainings.items())]
    if used_card:
        notes.append(f"{end['card_bytes'] / 2**20:,.0f} MiB on the card")
    notes += [
        f"{key} does not hold on stand-ins" for key, data in end["not_holding"].items() if data == "builtin"
    ]
    stand_ins = sorted(name for name, origin in end["origins"].items() if origin != "real")
    return Verdict(faults, ", ".join(notes), not used_card, stand_ins, mean_waits(events))


def mean_waits(events: list[dict[str, Any]]) -> dict[str, float] | None:
    steps = [event["waits"] for event in events if event["kind"] == "step"]
    if not steps:
        return None
    total = sum(map(Counter, steps), Counter())
    return {line: count / len(steps) for line, count in total.most_common()}
