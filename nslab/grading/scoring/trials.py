"""Running one program, and an exercise's tests on what it defines. Nothing in a reply is taken on trust."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from nslab.course.source.points import SourceTest
from nslab.grading.answers.programs import Program
from nslab.grading.answers.statements import Statement
from nslab.grading.sandbox.protocol import MAX_REPLY_TEXT, Job, JobTest
from nslab.grading.sandbox.runner import Runner
from nslab.grading.sandbox.watch import Stopped, Watch, out_of_memory
from nslab.grading.spec import ExerciseSpec
from nslab.lab.judging import Verdict
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED

SKIP_CALLS_AFTER = 4
"""Once this many statements have been abandoned, others that call something are not worth the wait."""
MAX_ABANDONED_STATEMENTS = 8

WITHHELD = "not shown, since this case is the same whatever the seed"
UNTRUSTED = Verdict(FAILED, "Your code changed how answers are tested, so no result here can be trusted.")

_MAX_ERROR_TEXT = 500
_MAX_DETAILS = 12
_MAX_LABEL = 60
_OUT_OF_MEMORY = re.compile(r"MemoryError|can't allocate memory")


@dataclass
class Trial:
    """How one program did."""

    exercise: ExerciseSpec
    program: Program
    verdicts: dict[SourceTest, Verdict] = field(default_factory=dict)
    printed: str = ""
    errors: dict[Statement, str] = field(default_factory=dict)
    left_out: dict[Statement, str] = field(default_factory=dict)
    """The statements that were not run to their end, and what each did."""
    stops: list[str] = field(default_factory=list)
    """What the answer did, each time that a test was stopped."""
    tampered: list[str] = field(default_factory=list)
    equals_everything: str = ""
    """The type of a result that would pass any comparison."""
    changed_data: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(test.points for test, verdict in self.verdicts.items() if verdict.status == PASSED)

    @property
    def is_perfect(self) -> bool:
        return not self.failed_tests

    @property
    def has_a_pass(self) -> bool:
        return len(self.failed_tests) < len(self.verdicts)

    @property
    def failed_tests(self) -> list[SourceTest]:
        return [test for test, verdict in self.verdicts.items() if verdict.status != PASSED]


class Trials:
    """The trials of one submission. A statement that hangs or kills its process is not run a second time."""

    def __init__(self, runner: Runner, seed: int) -> None:
        self._runner = runner
        self._seed = seed
        self._abandoned: dict[Statement, Stopped] = {}

    def run(self, exercise: ExerciseSpec, program: Program, only: list[SourceTest] | None = None) -> Trial:
        """What hangs or kills its process is left behind, and the rest goes on in a new one.

        A trial of `only` some tests is never shown, so it does not find out which failures are safe to show.
        """
        trial = Trial(exercise, program)
        tests = [test for test in exercise.tests if only is None or test in only]
        while len(trial.verdicts) < len(tests):
            waiting = [test for test in tests if test not in trial.verdicts]
            self._run_job(trial, waiting, is_shown=only is None)
        if trial.tampered:
            trial.verdicts = dict.fromkeys(tests, UNTRUSTED)
            self._runner.start_afresh()
        return trial

    def _run_job(self, trial: Trial, tests: list[SourceTest], *, is_shown: bool) -> None:
        """Settle all the tests in one process; or else the one test or statement that stopped it."""
        statements = self._worth_running(trial)
        job_tests = [JobTest(test.function, test.hidden) for test in tests]
        job = Job(
            [statement.code for statement in statements], trial.exercise.name, job_tests, self._seed, is_shown
        )
        verdicts: dict[SourceTest, Verdict] = {}
        running: Statement | None = None
        audited = False
        seeded: list[str] = []
        try:
            with self._runner.job(job) as watch:
                for statement in statements:
                    running = statement
                    _await_statement(watch, statement, trial)
                running = None
                for test, job_test in zip(tests, job_tests):
                    verdicts[test] = _await_test(watch, job_test, trial)
                _await_audit(watch, job, trial)
                audited = True
                watch.restart_clock()
                seeded = _names(watch.reply().get("seeded"), limit=len(tests))
        except Stopped as stop:
            if running is not None and len(self._abandoned) < MAX_ABANDONED_STATEMENTS:
                self._abandoned[running] = stop
                return
            if not audited:
                # Passes count only once their process has been audited, so the other tests are run again.
                unanswered = [test for test in tests if test not in verdicts]
                stopped = unanswered[:1] if unanswered and running is None else tests
                verdicts = dict.fromkeys(stopped, Verdict(FAILED, str(stop)))
                trial.stops.append(stop.what_it_did)
        for test, verdict in verdicts.items():
            trial.verdicts[test] = verdict if test.function in seeded else _without_answer_key(test, verdict)

    def _worth_running(self, trial: Trial) -> Program:
        statements = []
        for statement in trial.program:
            may_be_slow = "(" in statement.code and not (statement.is_definition or statement.is_import)
            if statement in self._abandoned:
                stop = self._abandoned[statement]
                trial.left_out[statement] = stop.what_it_did
                trial.errors[statement] = f"`{statement.opening}` was left out. {stop}"
            elif may_be_slow and len(self._abandoned) >= SKIP_CALLS_AFTER:
                trial.left_out[statement] = "was not run, after others that never ended"
            else:
                statements.append(statement)
        return statements


def _await_statement(watch: Watch, statement: Statement, trial: Trial) -> None:
    error = str(watch.reply().get("error", ""))[:_MAX_ERROR_TEXT]
    if _OUT_OF_MEMORY.search(error):
        raise out_of_memory(watch.limits)
    if error:
        trial.errors[statement] = error


def _await_test(watch: Watch, test: JobTest, trial: Trial) -> Verdict:
    watch.restart_clock()
    reply = watch.reply()
    if reply.get("undefined"):
        return Verdict(FAILED, f"The code that should define `{trial.exercise.name}` did not run.")
    details = _bounded_details(reply.get("details"))
    if _OUT_OF_MEMORY.search(details.get("error", "")):
        raise out_of_memory(watch.limits)
    if not trial.printed:
        room = watch.limits.printed_characters + 50  # and the line that says that the rest was dropped
        trial.printed = str(reply.get("printed", ""))[:room]
    text = str(reply.get("text", ""))[:MAX_REPLY_TEXT]
    if reply.get("equals_everything"):  # even if the test caught the error
        trial.equals_everything = str(reply["equals_everything"])[:_MAX_LABEL]
        return Verdict(FAILED, text)
    if reply.get("token") == test.token:
        return Verdict(PASSED)
    if reply.get("status") == PASSED:
        trial.tampered.append("the grader's replies")
    return Verdict(NOT_ATTEMPTED if reply.get("status") == NOT_ATTEMPTED else FAILED, text, details)


def _await_audit(watch: Watch, job: Job, trial: Trial) -> None:
    watch.restart_clock()
    reply = watch.reply()
    trial.changed_data = _names(reply.get("changed"))
    if reply.get("token") != job.token:
        trial.tampered += _names(reply.get("tampered")) or ["the grader's replies"]


def _without_answer_key(test: SourceTest, verdict: Verdict) -> Verdict:
    """A hidden case that every resubmission would meet could be passed by pasting its expected value."""
    if test.hidden and "expected" in verdict.details:
        return replace(verdict, details=verdict.details | {"expected": WITHHELD})
    return verdict


def _names(names: Any, limit: int = _MAX_DETAILS) -> list[str]:
    with suppress(TypeError):
        return [str(name)[:200] for name in list(names)[:limit]]
    return []


def _bounded_details(details: object) -> dict[str, str]:
    if not isinstance(details, dict):
        return {}
    first_few = list(details.items())[:_MAX_DETAILS]
    return {label[:_MAX_LABEL]: str(value)[:MAX_REPLY_TEXT] for label, value in first_few}
