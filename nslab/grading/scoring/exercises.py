"""Scoring the code of one submission, an exercise at a time."""

import re
from dataclasses import dataclass, field

from nslab.course.source.points import SourceTest
from nslab.grading.answers.code_answers import Answer, CodeCell, SubmittedCode
from nslab.grading.answers.programs import Program
from nslab.grading.answers.statements import Statement
from nslab.grading.sandbox.protocol import MAX_REPLY_TEXT
from nslab.grading.sandbox.runner import Runner
from nslab.grading.sandbox.watch import Stopped, Watch, out_of_memory
from nslab.grading.scoring.remarks import add_remarks
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import ExerciseSpec
from nslab.lab.judging import Verdict
from nslab.lab.records import FAILED, NOT_ATTEMPTED, PASSED

SKIP_CALLS_AFTER = 4
"""Once this many statements have been abandoned, others that call something are not worth the wait."""
MAX_ABANDONED_STATEMENTS = 8

_MAX_ERROR_TEXT = 500
_MAX_DETAILS = 12
_MAX_DETAIL_LABEL = 40
_OUT_OF_MEMORY = re.compile(r"MemoryError|can't allocate memory")


def score_exercises(runner: Runner, cells: list[CodeCell]) -> dict[str, Outcome]:
    """Each exercise's outcome. Nothing that the student's code does makes this raise."""
    scorer = _Scorer(runner, SubmittedCode(runner.spec, cells))
    try:
        return {exercise.name: scorer.score(exercise) for exercise in runner.spec.exercises}
    finally:
        runner.end_submission()


@dataclass
class _Scorer:
    runner: Runner
    code: SubmittedCode
    abandoned: dict[Statement, str] = field(default_factory=dict)
    """The statements that hung or killed their process, and what to tell the student. None is run twice."""

    def score(self, exercise: ExerciseSpec) -> Outcome:
        """The best outcome of any candidate program."""
        answer = self.code.answer(exercise)
        if not answer.candidate_programs:
            return _outcome_without_code(exercise, answer)
        tried: list[tuple[Outcome, Program]] = []
        for program in answer.candidate_programs:
            outcome = self._test_program(exercise, program)
            tried.append((outcome, program))
            if outcome.score == exercise.points:
                break
        best, best_program = max(tried, key=lambda trial: trial[0].score)
        own_code = [statement.code for statement in best_program if self.code.is_own(statement)]
        add_remarks(best, self.runner.spec, exercise, answer, own_code)
        return best

    def _test_program(self, exercise: ExerciseSpec, program: Program) -> Outcome:
        """A statement or test that hangs or kills its process is left behind, and the rest go on in a new one."""
        outcome = Outcome(verdicts=[])
        while len(outcome.verdicts) < len(exercise.tests):
            finished = len(outcome.verdicts)
            self._run_job(exercise.name, program, exercise.tests[finished:], outcome)
        passed = [test for test, verdict in zip(exercise.tests, outcome.verdicts) if verdict.status == PASSED]
        outcome.score = sum(test.points for test in passed)
        return outcome

    def _run_job(self, name: str, program: Program, tests: list[SourceTest], outcome: Outcome) -> None:
        """Run the program and then the tests in one process, and add to `outcome` as far as they get."""
        statements = [statement for statement in program if self._is_worth_running(statement)]
        outcome.errors = [self.abandoned[statement] for statement in program if statement in self.abandoned]
        running: Statement | None = None
        try:
            with self.runner.job(statements, name, tests) as watch:
                for statement in statements:
                    running = statement
                    _await_statement(watch, outcome)
                running = None
                for _ in tests:
                    watch.restart_clock()
                    _await_test(watch, name, outcome)
        except Stopped as stop:
            if running is None:  # it was a test that was stopped
                outcome.verdicts.append(Verdict(FAILED, str(stop)))
            elif len(self.abandoned) < MAX_ABANDONED_STATEMENTS:
                first_line = running.code.splitlines()[0]
                self.abandoned[running] = f"`{first_line[:60]}` was left out. {stop}"
            else:
                outcome.verdicts += [Verdict(FAILED, str(stop)) for _ in tests]

    def _is_worth_running(self, statement: Statement) -> bool:
        if statement in self.abandoned:
            return False
        if len(self.abandoned) < SKIP_CALLS_AFTER:
            return True
        return statement.is_definition or statement.is_import or "(" not in statement.code


def _outcome_without_code(exercise: ExerciseSpec, answer: Answer) -> Outcome:
    status = FAILED if answer.syntax_error else NOT_ATTEMPTED
    verdicts = [Verdict(status, answer.problem) for _ in exercise.tests]
    outcome = Outcome(verdicts, syntax_error=answer.syntax_error)
    if answer.problem and not answer.syntax_error:
        outcome.notes.append(f"{exercise.name}: not found")
    return outcome


def _await_statement(watch: Watch, outcome: Outcome) -> None:
    error = str(watch.reply().get("error", ""))[:_MAX_ERROR_TEXT]
    if _OUT_OF_MEMORY.search(error):
        raise out_of_memory(watch.limits)
    if error:
        outcome.errors.append(error)


def _await_test(watch: Watch, name: str, outcome: Outcome) -> None:
    """The reply comes from the student's process, so nothing about its shape is taken on trust."""
    reply = watch.reply()
    if reply.get("undefined"):
        outcome.verdicts.append(Verdict(FAILED, f"The code that should define `{name}` did not run."))
        return
    details = _bounded_details(reply.get("details"))
    if _OUT_OF_MEMORY.search(details.get("error", "")):
        raise out_of_memory(watch.limits)
    if not outcome.printed:
        room = watch.limits.printed_characters + 50  # and the line that says that the rest was dropped
        outcome.printed = str(reply.get("printed", ""))[:room]
    status = reply["status"] if reply.get("status") in (PASSED, NOT_ATTEMPTED) else FAILED
    text = str(reply.get("text", ""))[:MAX_REPLY_TEXT]
    outcome.verdicts.append(Verdict(status, text, details))


def _bounded_details(details: object) -> dict[str, str]:
    if not isinstance(details, dict):
        return {}
    first_few = list(details.items())[:_MAX_DETAILS]
    return {label[:_MAX_DETAIL_LABEL]: str(value)[:MAX_REPLY_TEXT] for label, value in first_few}
