"""Scoring a whole class: a few submissions in memory at a time, and none run twice."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from tqdm import tqdm

from nslab.errors import NslabError
from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.answers.written_answers import WrittenAnswer, written_answers
from nslab.grading.intake.students import Student
from nslab.grading.intake.submission import Submission, read_submission
from nslab.grading.scoring.pools import Pool
from nslab.grading.scoring.records import StudentRecord, code_digest
from nslab.grading.scoring.results import Outcome, Result
from nslab.grading.spec import AssignmentSpec
from nslab.grading.store import Store, digest
from nslab.lab.records import PASSED
from nslab.library import software

LARGE_CLASS = 20


def result_key(spec: AssignmentSpec, cells: list[CodeCell]) -> str:
    """A result is reused only for the same tests and code, run by the same nslab, Python, torch and NumPy.

    Our own versions stand for those that run the code, since a worker or a server with others is refused.
    """
    return digest(spec.digest, software("grading"), code_digest(cells))


class Batch:
    """`check_sandbox` is given each result's reason for having had no sandbox, and may raise."""

    def __init__(
        self,
        spec: AssignmentSpec,
        store: Store,
        pool: Pool,
        *,
        fresh: bool,
        check_sandbox: Callable[[str], None],
    ) -> None:
        self.spec = spec
        self.store = store
        self.pool = pool
        self.fresh = fresh
        self.check_sandbox = check_sandbox
        self.reused = 0
        """How many submissions had a kept result."""
        self._running: dict[Future[Result], str] = {}  # the key of each result that is awaited
        self._submitted_keys: set[str] = set()
        self._failures: dict[str, str] = {}  # by key

    def check_solution(self, cells: list[CodeCell]) -> None:
        """If the instructor's own answers lose a point on this machine and seed, nobody is scored."""
        key = result_key(self.spec, cells)
        result = self._kept_result(key) or _result_of(self.pool.submit(cells))
        self.check_sandbox(result.no_sandbox_reason)
        if result.failure:
            raise NslabError(f"the solution could not be marked ({result.failure})")
        for name, outcome in result.outcomes.items():
            self._require_all_passed(name, outcome)
        self.store.keep("results", key, result)

    def score_all(self, students: list[Student]) -> list[StudentRecord]:
        records = []
        with tqdm(total=len(students), desc="Marking", unit=" students", leave=False, disable=None) as bar:
            for student in students:
                records.append(self._take_in(student))
                while len(self._running) > 2 * self.pool.size:
                    self._collect_finished()
                _show_progress(bar, len(records) - len(self._running), len(students))
            while self._running:
                self._collect_finished()
                _show_progress(bar, len(records) - len(self._running), len(students))
        for record in records:
            if record.result_key in self._failures:
                record.unreadable = f"nslab failed on it ({self._failures[record.result_key]})"
        return records

    def _require_all_passed(self, name: str, outcome: Outcome) -> None:
        for verdict in outcome.verdicts:
            if verdict.status != PASSED:
                why = " ".join([verdict.text, verdict.details.get("error", ""), *outcome.errors]).strip()
                raise NslabError(
                    f"the solution of {name} fails its own test with --seed {self.spec.seed} ({why}); "
                    "mend the assignment, or raise --timeout or --memory"
                )

    def _take_in(self, student: Student) -> StudentRecord:
        """Read a student's submission, keep its written answers, and have its code scored."""
        try:
            submission = read_submission(student, self.spec)
            answers = written_answers(submission.cells, self.spec)
        except Exception as error:  # whatever one file holds, the others are still scored
            submission = Submission(unreadable=f"nslab failed on it ({type(error).__name__}: {error})")
        record = StudentRecord(
            student,
            submission.file,
            unreadable=submission.unreadable,
            notes=submission.notes,
            flags=submission.flags,
            newer_python=submission.newer_python,
        )
        if record.unreadable:
            return record
        _flag_answers_in_documents(record, answers, submission.documents)
        record.keep_written_answers(self.store, answers)
        record.code_digest = code_digest(submission.code)
        record.result_key = result_key(self.spec, submission.code)
        self._submit_unless_known(record.result_key, submission.code)
        return record

    def _submit_unless_known(self, key: str, cells: list[CodeCell]) -> None:
        if key in self._submitted_keys:  # a classmate has the same code
            return
        if self._kept_result(key):
            self.reused += 1
        else:
            self._submitted_keys.add(key)
            future = self.pool.submit(cells)
            self._running[future] = key

    def _kept_result(self, key: str) -> Result | None:
        """A result that lacked a package is not reused, since the instructor may have installed it since."""
        kept = None if self.fresh else self.store.recall("results", key)
        if not kept:
            return None
        result = Result.from_record(kept)
        return None if result.lacked_a_package else result

    def _collect_finished(self) -> None:
        """Wait for at least one result."""
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            key = self._running.pop(future)
            result = _result_of(future)
            self.check_sandbox(result.no_sandbox_reason)
            if result.failure:
                self._failures[key] = result.failure
            else:
                self.store.keep("results", key, result)


def _flag_answers_in_documents(
    record: StudentRecord, answers: dict[str, WrittenAnswer], documents: list[str]
) -> None:
    """An empty answer is not taken for a blank if the student also handed in a document."""
    if documents and not all(answer.text for answer in answers.values()):
        record.flags.append(f"a written answer is empty, and may be in {', '.join(documents[:3])}")
        for answer in answers.values():
            answer.untouched = False


def _result_of(future: Future[Result]) -> Result:
    try:
        return future.result()
    except NslabError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise NslabError(f"marking broke off ({cause}); run the same command to carry on") from error


def _show_progress(bar: tqdm, done: int, total: int) -> None:
    """A bar on a terminal; in a log, a line for each tenth of a large class."""
    tenths_before = bar.n * 10 // total
    tenths_now = done * 10 // total
    if bar.disable and total >= LARGE_CLASS and tenths_now > tenths_before:
        print(f"Marked {done} of {total}.", flush=True)
    bar.n = done
    bar.refresh()
