"""Marking the code of one submission."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

from nslab.grading.answers.code_answers import Answer, CodeCell, Script
from nslab.grading.answers.library_use import borrowed, prying
from nslab.grading.answers.statements import Statement
from nslab.grading.sandbox.runner import Runner
from nslab.grading.sandbox.watch import Stopped, Watch, out_of_memory
from nslab.grading.scoring.spec import Task
from nslab.lab.judging import Verdict
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED

MOST_LOST_STATEMENTS = 4

_NO_MODULE = re.compile(r"ModuleNotFoundError: No module named '([\w.]+)'")
_NO_MEMORY = re.compile(r"MemoryError|can't allocate memory")


@dataclass
class Outcome:
    """How one exercise went."""

    verdicts: list[Verdict]
    score: float = 0.0
    printed: str = ""
    """By the visible test."""
    errors: list[str] = field(default_factory=list)
    """Raised by the statements that were run before the tests."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """Notes that the instructor should act on."""
    syntax_error: bool = False
    lacks: list[str] = field(default_factory=list)
    """Packages that it needs, and that the grader does not have."""

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Outcome":
        return replace(Outcome(**record), verdicts=[Verdict(**verdict) for verdict in record["verdicts"]])


def mark(runner: Runner, cells: list[CodeCell]) -> dict[str, Outcome]:
    """Each exercise's outcome. Nothing that the student's code does makes this raise."""
    script, lost = Script(runner.paper, cells), dict[Statement, str]()
    try:
        return {task.name: _exercise(runner, script, task, lost) for task in runner.paper.tasks}
    finally:
        runner.next_submission()


def _exercise(runner: Runner, script: Script, task: Task, lost: dict[Statement, str]) -> Outcome:
    answer = script.answer(task)
    if not answer.readings:
        verdict = Verdict(FAILED if answer.syntax_error else NOT_ATTEMPTED, answer.problem)
        notes = [f"{task.name}: not found"] if answer.problem and not answer.syntax_error else []
        return Outcome([verdict] * len(task.tests), notes=notes, syntax_error=answer.syntax_error)
    tried: list[tuple[Outcome, list[Statement]]] = []
    for reading in answer.readings:
        tried.append((_attempt(runner, task, reading, lost), reading))
        if tried[-1][0].score == task.points:
            break
    best, reading = max(tried, key=lambda pair: pair[0].score)
    _annotate(best, task, answer, [s.code for s in reading if script.is_own(s)], script)
    return best


def _attempt(runner: Runner, task: Task, reading: list[Statement], lost: dict[Statement, str]) -> Outcome:
    """A statement or a test that hangs or kills its process is left behind, and the rest go on in a new one."""
    outcome = Outcome([])
    while tests := task.tests[len(outcome.verdicts) :]:
        if len(lost) >= MOST_LOST_STATEMENTS:  # what else is there is not worth the wait
            reading = [s for s in reading if s.is_definition or s.is_import or "(" not in s.code or s in lost]
        statements, running = [s for s in reading if s not in lost], None
        outcome.errors = [lost[s] for s in reading if s in lost]
        job = {"statements": [s.code for s in statements], "name": task.name}
        try:
            with runner.job(job | {"tests": [(test.function, test.hidden) for test in tests]}) as watch:
                for running in statements:  # noqa: B007 (it names the culprit below)
                    outcome.errors += filter(None, [_statement_error(watch)])
                running = None
                for _ in tests:
                    watch.restart_clock()
                    outcome.verdicts.append(_verdict(watch, task, outcome))
        except Stopped as stop:
            if running and len(lost) < 2 * MOST_LOST_STATEMENTS:
                lost[running] = f"`{running.code.splitlines()[0][:60]}` was left out. {stop}"
            else:
                outcome.verdicts += [Verdict(FAILED, str(stop))] * (len(tests) if running else 1)
    outcome.score = sum(test.points for test, v in zip(task.tests, outcome.verdicts) if v.status == PASSED)
    return outcome


def _statement_error(watch: Watch) -> str:
    error = str(watch.reply().get("error", ""))[:500]
    if _NO_MEMORY.search(error):
        raise out_of_memory(watch.limits)
    return error


def _verdict(watch: Watch, task: Task, outcome: Outcome) -> Verdict:
    """The reply comes from the student's process, so nothing about its shape is taken on trust."""
    reply = watch.reply()
    if reply.get("undefined"):
        return Verdict(FAILED, f"The code that should define `{task.name}` did not run.")
    details = reply["details"] if isinstance(reply.get("details"), dict) else {}
    details = {key[:40]: str(value)[:1500] for key, value in list(details.items())[:12]}
    if _NO_MEMORY.search(details.get("error", "")):
        raise out_of_memory(watch.limits)
    outcome.printed = outcome.printed or str(reply.get("printed", ""))[: watch.limits.printed + 50]
    status = reply["status"] if reply.get("status") in (PASSED, NOT_ATTEMPTED) else FAILED
    return Verdict(status, str(reply.get("text", ""))[:1500], details)


def _annotate(outcome: Outcome, task: Task, answer: Answer, own: list[str], script: Script) -> None:
    name, paper = task.name, script.paper
    if answer.copies > 1:
        outcome.notes.append(f"{name}: {answer.copies} different versions; the best counts")
    if answer.salvaged:
        outcome.notes.append(f"{name}: lines with a syntax error were left out of its cell")
    if all(verdict.status == NOT_ATTEMPTED for verdict in outcome.verdicts):
        stopped = Verdict(
            NOT_ATTEMPTED, "Your code reached `raise NotImplementedError`. Is the stub's line still there?"
        )
        outcome.verdicts = [stopped] * len(outcome.verdicts)
        outcome.notes.append(f"{name}: changed, but still raises NotImplementedError")
    if outcome.score and (taken := borrowed(own, paper.given, paper.library)):
        outcome.flags.append(f"{name}: uses {', '.join(taken)} from the course library")
    if outcome.score and (tools := prying(own)):
        outcome.flags.append(f"{name}: uses {', '.join(tools)}, which can reach the tests")
    if outcome.score == task.points:
        return
    if answer.defined_again:
        outcome.flags.append(f"{name}: defined again below its test; only the answer above was marked")
    errors = [*outcome.errors, *(verdict.details.get("error", "") for verdict in outcome.verdicts)]
    if any("error" in verdict.details or "did not run" in verdict.text for verdict in outcome.verdicts):
        outcome.lacks = sorted(
            {m for error in errors for m in _NO_MODULE.findall(error) if not m.startswith("google")}
        )
    if outcome.lacks:
        outcome.flags.append(f"{name}: needs {', '.join(outcome.lacks)}, which is not installed here")
