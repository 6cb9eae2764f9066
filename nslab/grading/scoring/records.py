"""The little that stays in memory about a student, and the digests that tie a mark to their work.

Output folders hold these digests beside the entered marks. If one came out otherwise for the same work, every
mark would be flagged as outdated, so they depend on the student's work alone.
"""

from dataclasses import dataclass, field

from nslab.grading.answers.code_answers import CodeCell
from nslab.grading.answers.written_answers import WrittenAnswer
from nslab.grading.intake.students import Student
from nslab.grading.scoring.results import Outcome, Result
from nslab.grading.store import Store, digest


@dataclass
class StudentRecord:
    """Their result and their written answers are in the store."""

    student: Student
    file: str
    unreadable: str = ""
    """Why the submission cannot be graded, if it cannot."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    newer_python: str = ""
    """The version that the student used, if it is newer than the grader's."""
    code_digest: str = ""
    answer_digests: dict[str, str] = field(default_factory=dict)
    """By question; empty for an answer that is untouched."""
    result_key: str = ""

    def outcomes(self, store: Store) -> dict[str, Outcome]:
        if self.unreadable:
            return {}
        return Result.from_record(store.recall("results", self.result_key)).outcomes

    def keep_written_answers(self, store: Store, answers: dict[str, WrittenAnswer]) -> None:
        store.keep("written", digest(self.student.name), answers)
        self.answer_digests = {question: _answer_digest(answer) for question, answer in answers.items()}

    def written_answer(self, store: Store, question: str) -> WrittenAnswer:
        answers = store.recall("written", digest(self.student.name))
        return WrittenAnswer(**answers[question])

    def work_digest(self, part: str) -> str:
        """What a mark is given for: the written answer to a question, or for an exercise all the code."""
        return self.answer_digests.get(part, self.code_digest)


def code_digest(cells: list[CodeCell]) -> str:
    """Saving a notebook again can change the ids of the cells, which matter only on answers."""
    contents = [(cell.source, _if_an_answers(cell.grade_id), _if_an_answers(cell.cell_id)) for cell in cells]
    return digest(contents)


def _if_an_answers(cell_id: str) -> str:
    return cell_id if cell_id.startswith("answer-") else ""


def _answer_digest(answer: WrittenAnswer) -> str:
    return "" if answer.untouched else digest(answer.text.split())
