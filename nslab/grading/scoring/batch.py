"""Scoring a whole class: a few submissions in memory at a time, and none run twice without a reason."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace

from tqdm import tqdm

from nslab.errors import NslabError
from nslab.grading.answers.code_answers import CodeCell, code_digest
from nslab.grading.digests import digest
from nslab.grading.folder.store import Store
from nslab.grading.scoring.pools import Pool, Task
from nslab.grading.scoring.records import StudentRecord
from nslab.grading.scoring.results import Outcome, Result
from nslab.grading.spec import AssignmentSpec
from nslab.lab.records import PASSED
from nslab.library import software

LARGE_CLASS = 20


def result_key(spec: AssignmentSpec, task: Task) -> str:
    """A result is reused only for the same tests, seed and code, run by the same nslab, Python, torch and NumPy.

    Our own versions stand for those that run the code, since a worker or a server with others is refused.
    """
    return digest(spec.digest, task.seed, software("grading"), code_digest(task.cells))


class Batch:
    """With `sandboxed`, a result from outside a sandbox is not reused."""

    def __init__(self, spec: AssignmentSpec, store: Store, pool: Pool, *, sandboxed: bool) -> None:
        self.spec = spec
        self.store = store
        self.pool = pool
        self.sandboxed = sandboxed
        self.reused = 0
        """How many submissions had a kept result."""
        self._running: dict[Future[Result], str] = {}  # the key of each result that is awaited
        self._submitted_keys: set[str] = set()
        self._stopped_keys: set[str] = set()
        self._failures: dict[str, str] = {}  # by key
        self._checked_seeds: set[int] = set()
        self._solutions_flags: set[str] = set()

    def score_all(
        self, records: list[StudentRecord], code_of: Callable[[str], list[CodeCell]], fresh: set[str]
    ) -> None:
        """Fill in each record's `result_key`. The students in `fresh` are run even if nothing has changed."""
        with tqdm(total=len(records), desc="Marking", unit=" students", leave=False, disable=None) as bar:
            for count, record in enumerate(records, start=1):
                name = record.student.name
                self._check_solution(record.seed)
                record.result_key = self._submit(Task(code_of(name), record.seed), fresh=name in fresh)
                while len(self._running) > 2 * self.pool.size:
                    self._collect_finished()
                _show_progress(bar, count - len(self._running), len(records))
            while self._running:
                self._collect_finished()
                _show_progress(bar, len(records) - len(self._running), len(records))

        stopped = {record.result_key: record for record in records if record.result_key in self._stopped_keys}
        if stopped:
            print(f"{len(stopped)} met a limit or crashed. Trying those again, one at a time.", flush=True)
        for key, record in stopped.items():
            self._try_again(key, Task(code_of(record.student.name), record.seed))
        for record in records:
            if record.result_key in self._failures:
                record.unreadable = f"nslab failed on it ({self._failures[record.result_key]})"

    def result_of(self, record: StudentRecord) -> Result:
        """What the instructor's own solution does is no reason to flag a student."""
        result = Result.from_record(self.store.recall(record.result_key))
        for outcome in result.outcomes.values():
            outcome.flags = [flag for flag in outcome.flags if flag not in self._solutions_flags]
        return result

    def _check_solution(self, seed: int) -> None:
        """If the instructor's own answers lose a point on this machine and seed, nobody is scored."""
        if seed in self._checked_seeds:
            return
        task = Task([CodeCell(solution) for solution in self.spec.solutions.values()], seed)
        key = result_key(self.spec, task)
        result = self._kept_result(key) or _awaited(self.pool.submit(task))
        if result.needs_another_try:
            while self._running:
                self._collect_finished()
            result = _awaited(self.pool.submit(replace(task, earlier=result.outcomes)))
        if result.failure:
            raise NslabError(f"the solution could not be marked ({result.failure})")
        for name, outcome in result.outcomes.items():
            _require_all_passed(name, outcome, seed)
            self._solutions_flags.update(outcome.flags)
        self.store.keep(key, result)
        self._checked_seeds.add(seed)

    def _submit(self, task: Task, *, fresh: bool) -> str:
        key = result_key(self.spec, task)
        if key in self._submitted_keys:  # a classmate has the same code
            return key
        kept = None if fresh else self._kept_result(key)
        if kept is None:
            self._submitted_keys.add(key)
            self._running[self.pool.submit(task)] = key
        elif kept.needs_another_try:
            self._stopped_keys.add(key)
        else:
            self.reused += 1
        return key

    def _kept_result(self, key: str) -> Result | None:
        """A result that lacked a package is not reused, since the instructor may have installed it since."""
        kept = self.store.recall(key)
        if not kept:
            return None
        result = Result.from_record(kept)
        was_exposed = self.sandboxed and not result.sandboxed
        return None if result.lacked_a_package or was_exposed else result

    def _collect_finished(self) -> None:
        """Wait for at least one result."""
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            key = self._running.pop(future)
            result = _awaited(future)
            if result.failure:
                self._failures[key] = result.failure
                continue
            self.store.keep(key, result)
            if result.needs_another_try:
                self._stopped_keys.add(key)

    def _try_again(self, key: str, task: Task) -> None:
        """With nothing else of ours running. If the machine was busy all the same, the next run tries too."""
        first = Result.from_record(self.store.recall(key))
        second = _awaited(self.pool.submit(replace(task, earlier=first.outcomes)))
        if not second.failure:
            self.store.keep(key, replace(second, sandboxed=first.sandboxed and second.sandboxed))


def _require_all_passed(name: str, outcome: Outcome, seed: int) -> None:
    for verdict in outcome.verdicts:
        if verdict.status != PASSED:
            why = " ".join([verdict.text, verdict.details.get("error", ""), *outcome.errors]).strip()
            raise NslabError(
                f"the solution of {name} fails its own test with --seed {seed} ({why}); "
                "mend the assignment, or raise --timeout or --memory"
            )


def _awaited(future: Future[Result]) -> Result:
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
