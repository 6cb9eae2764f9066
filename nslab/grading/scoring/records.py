"""The little that stays in memory about a student, and the digests that tie a mark to their work.

Marks folders hold these digests beside the entered marks. If one came out otherwise for the same work, every
mark would be flagged as outdated, so they depend on the student's work alone.
"""

from dataclasses import dataclass, field

from nslab.grading.intake.students import Student


@dataclass
class StudentRecord:
    student: Student
    file: str
    unreadable: str = ""
    """Why the submission cannot be graded, if it cannot."""
    notes: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    """One that is about a single exercise or question begins with its name and a colon."""
    newer_python: str = ""
    """The version that the student used, if it is newer than the grader's."""
    passed_at_home: list[str] = field(default_factory=list)
    work: dict[str, str] = field(default_factory=dict)
    """By part, the digest of what a mark is given for: a written answer, or for an exercise all the code.
    It is empty for a question with nothing to mark."""
    seed: int = 0
    result_key: str = ""
