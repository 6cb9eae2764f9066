"""Reading each kept submission once in a run, and holding it on disk, since a large class would fill the memory."""

import pickle
import shutil
from pathlib import Path

from nslab.grading.answers.code_answers import CodeCell, code_digest
from nslab.grading.digests import digest
from nslab.grading.folder import migration
from nslab.grading.folder.kept_class import copies_of
from nslab.grading.folder.seeds import seed_for
from nslab.grading.folder.state import Member
from nslab.grading.folder.store import Store
from nslab.grading.intake.students import Student
from nslab.grading.intake.submission import Submission, read_submission
from nslab.grading.reports.pages import Work
from nslab.grading.scoring.records import StudentRecord
from nslab.grading.spec import AssignmentSpec

CARRIED_OVER = "scored by an earlier nslab, which kept no uploads; grade a download that has this student"
WENT_BACK = "a later download had an earlier upload, which was not marked; to mark it, give it with --student"


class Shelf:
    def __init__(self, spec: AssignmentSpec, store: Store) -> None:
        self._spec = spec
        self._state = store.state
        self._folder = store.out / "state" / "shelf"
        self._folder.mkdir(exist_ok=True)

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def put(self, student: Student) -> StudentRecord:
        member = self._state.members[student.name]
        if member.carried_over:
            work = member.shown.work if member.shown else {}
            return StudentRecord(student, "", flags=[CARRIED_OVER], work=dict(work))
        try:
            submission = read_submission(student, self._spec)
        except Exception as error:  # whatever one file holds, the others are still scored
            submission = Submission(unreadable=f"nslab failed on it ({type(error).__name__}: {error})")
        shown = Work(submission.code, submission.answers, copies_of(member))
        self._path(student.name).write_bytes(pickle.dumps(shown))
        return self._record(student, member, submission)

    def work(self, name: str) -> Work:
        work: Work = pickle.loads(self._path(name).read_bytes())
        return work

    def code(self, name: str) -> list[CodeCell]:
        return self.work(name).code

    def _record(self, student: Student, member: Member, submission: Submission) -> StudentRecord:
        record = StudentRecord(
            student,
            submission.file,
            unreadable=submission.unreadable,
            notes=submission.notes,
            flags=submission.flags,
            newer_python=submission.newer_python,
            passed_at_home=submission.passed_at_home,
        )
        if member.went_back:
            record.flags.append(WENT_BACK)
        if record.unreadable:
            record.work = dict.fromkeys(self._spec.max_points, member.version)
            return record

        code = code_digest(submission.code)
        migration.recognise_code(self._state, student.name, code)
        record.seed = seed_for(self._state, member, code)
        for exercise in self._spec.exercises:
            record.work[exercise.name] = code
            migration.recognise_work(self._state, student.name, exercise.name, [code], code)
        for question, answer in submission.answers.items():
            old_digests = [answer.released_digest]
            record.work[question] = answer.digest
            if submission.documents:  # the marker may have read the answer there
                old_digests.append(digest(answer.text.split()))
                record.work[question] = digest(answer.digest, list(submission.documents.values()))
            migration.recognise_work(self._state, student.name, question, old_digests, record.work[question])
        return record

    def _path(self, name: str) -> Path:
        return self._folder / digest(name)
