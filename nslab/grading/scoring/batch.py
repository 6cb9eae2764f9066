"""Marking a whole class: a few submissions in memory at a time, and none marked twice."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace

from tqdm import tqdm

from nslab.errors import NslabError
from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.answers.written_answers import Writing, written_answers
from nslab.grading.intake.students import Student
from nslab.grading.intake.submission import Submission, read_submission
from nslab.grading.marks.store import Store, digest
from nslab.grading.scoring.exercises import Outcome
from nslab.grading.scoring.pools import Marked, Pool
from nslab.grading.scoring.spec import Paper
from nslab.lab.records import PASSED


@dataclass
class Entry:
    """The little that stays in memory about a student. The rest is in the store."""

    student: Student
    file: str
    unreadable: str
    notes: list[str]
    flags: list[str]
    newer_python: str
    code: str = ""
    """A digest of their code."""
    result: str = ""
    """The key of their automatic result."""
    answers: dict[str, str] = field(default_factory=dict)
    """A digest of each written answer, or "" for one that is untouched."""

    def outcomes(self, store: Store) -> dict[str, Outcome]:
        return outcomes_of(store.recall("results", self.result))

    def writing(self, store: Store, question: str) -> Writing:
        return Writing(**store.recall("written", digest(self.student.name))[question])


def outcomes_of(marked: Marked) -> dict[str, Outcome]:
    return {name: Outcome.from_record(record) for name, record in marked["exercises"].items()}


class Batch:
    def __init__(
        self, paper: Paper, store: Store, pool: Pool, fresh: bool, warn: Callable[[str], None]
    ) -> None:
        self.paper, self.store, self.pool, self.fresh, self.warn = paper, store, pool, fresh, warn
        self.reused = 0
        self._running: dict[Future[Marked], Entry] = {}
        self._submitted: set[str] = set()
        self._failures: dict[str, str] = {}

    def check_solution(self, cells: list[CodeCell]) -> None:
        """If the instructor's own answers lose a point on this machine and seed, nobody is marked."""
        key = digest(self.paper.digest, cells)
        marked = self._kept(key) or self._result(self.pool.submit(cells))
        self.warn(marked["no_sandbox"])
        if "failure" in marked:
            raise NslabError(f"the solution could not be marked ({marked['failure']})")
        for name, outcome in outcomes_of(marked).items():
            for verdict in outcome.verdicts:
                if verdict.status != PASSED:
                    why = " ".join([verdict.text, verdict.details.get("error", ""), *outcome.errors]).strip()
                    raise NslabError(
                        f"the solution of {name} fails its own test with --seed {self.paper.seed} ({why}); "
                        "mend the assignment, or raise --timeout or --memory"
                    )
        self.store.keep("results", key, marked)

    def mark_all(self, students: list[Student]) -> list[Entry]:
        entries = []
        with tqdm(total=len(students), desc="Marking", unit=" students", leave=False, disable=None) as bar:
            for student in students:
                entries.append(self._begin(student))
                while len(self._running) > 2 * self.pool.size:
                    self._collect()
                self._show(bar, len(entries) - len(self._running), len(students))
            while self._running:
                self._collect()
                self._show(bar, len(entries) - len(self._running), len(students))
        return [
            replace(e, unreadable=self._failures[e.result]) if e.result in self._failures else e
            for e in entries
        ]

    def _show(self, bar: tqdm, done: int, total: int) -> None:
        """A bar on a terminal; in a log, a line for each tenth of a large class."""
        if bar.disable and total >= 20 and done * 10 // total > bar.n * 10 // total:
            print(f"Marked {done} of {total}.", flush=True)
        bar.n = done
        bar.refresh()

    def _begin(self, student: Student) -> Entry:
        try:
            submission = read_submission(student, self.paper)
            writings = written_answers(submission.cells, self.paper)
        except Exception as error:  # whatever one file holds, the others are still marked
            submission = Submission(unreadable=f"nslab failed on it ({type(error).__name__}: {error})")
        about = submission.unreadable, submission.notes, submission.flags, submission.newer_python
        entry = Entry(student, submission.file, *about)
        if entry.unreadable:
            return entry
        if submission.documents and not all(writing.text for writing in writings.values()):
            entry.flags.append(
                f"a written answer is empty, and may be in {', '.join(submission.documents[:3])}"
            )
            writings = {name: replace(writing, untouched=False) for name, writing in writings.items()}
        self.store.keep("written", digest(student.name), writings)
        entry.answers = {name: "" if w.untouched else digest(w.text.split()) for name, w in writings.items()}
        entry.code = digest([_what_counts(cell) for cell in submission.code])
        entry.result = digest(self.paper.digest, entry.code)
        if entry.result in self._submitted:
            return entry
        if self._kept(entry.result):
            self.reused += 1
        else:
            self._submitted.add(entry.result)
            self._running[self.pool.submit(submission.code)] = entry
        return entry

    def _kept(self, key: str) -> Marked | None:
        """A result that lacked a package is not reused, since the instructor may have installed it since."""
        marked = None if self.fresh else self.store.recall("results", key)
        return None if not marked or any(o["lacks"] for o in marked["exercises"].values()) else marked

    def _collect(self) -> None:
        for future in wait(self._running, return_when=FIRST_COMPLETED).done:
            entry = self._running.pop(future)
            marked = self._result(future)
            self.warn(marked["no_sandbox"])
            if "failure" in marked:
                self._failures[entry.result] = f"nslab failed on it ({marked['failure']})"
            else:
                self.store.keep("results", entry.result, marked)

    def _result(self, future: "Future[Marked]") -> Marked:
        try:
            return future.result()
        except NslabError:
            raise
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise NslabError(f"marking broke off ({cause}); run the same command to carry on") from error


def _what_counts(cell: CodeCell) -> tuple[str, ...]:
    """Saving a notebook again can change the ids of the cells, which matter only on answers."""
    return cell.source, *(id_ if id_.startswith("answer-") else "" for id_ in (cell.grade_id, cell.cell_id))
