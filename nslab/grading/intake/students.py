"""Whose each upload is, from the names that Canvas, Moodle or a person gave the files."""

import re
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from nslab.grading.intake.uploads import Upload

_CANVAS = re.compile(
    r"(?P<name>[\w-]*?)_(?P<late>LATE_)?(?P<id>\d+)_((?P<order>\d+)_.+|(link|text)\.html)", re.S
)
_ANONYMOUS = re.compile(r"(?P<late>LATE_)?(?P<name>anon)_(?P<id>[A-Za-z0-9]+)_(?P<order>\d+)_.+", re.S)
_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+(_.*)?", re.S)
_COPY = re.compile(r"(?: ?\((\d+)\)|-(\d+))$")


@dataclass
class Student:
    name: str
    """Unique in the class, and the same in every download."""
    platform: str = ""
    id: str = ""
    uploads: list[Upload] = field(default_factory=list)
    """The latest comes last."""
    late: bool = False


def students_of(uploads: list[Upload], assignment: str) -> list[Student]:
    uploads = _unwrapped(uploads, assignment)
    canvas = _is_canvas([upload.name for upload in uploads if len(upload.parts) == 1])
    students: dict[tuple[str, str], Student] = {}
    orders: dict[Upload, int] = {}
    for upload in uploads:
        top, loose = upload.parts[0], len(upload.parts) == 1 and upload.opener is not None
        if match := _MOODLE.fullmatch(top):
            student = Student(f"{match['name']}_{match['id']}", "Moodle", match["id"])
        elif canvas and loose and (match := _canvas(top)):
            student = Student(f"{match['name']}_{match['id']}", "Canvas", match["id"])
            orders[upload] = int(match["order"] or 0)
        else:
            student = Student(PurePosixPath(top).stem if loose else top.removesuffix(".ipynb"))
        student = students.setdefault((student.platform, student.id or student.name), student)
        student.uploads.append(upload)
        student.late |= bool(match and match.groupdict().get("late"))
    taken = {student.name for student in students.values() if student.platform}
    for student in students.values():
        student.uploads.sort(key=lambda upload: (orders.get(upload, 0), *recency(upload)))
        student.name += " (by name)" if not student.platform and student.name in taken else ""
    return sorted(students.values(), key=lambda student: (student.name.casefold(), student.name))


def recency(upload: Upload) -> tuple[tuple[int, ...], int, tuple[str, ...]]:
    """By time, and then `hw (2)` after `hw (1)` after `hw`."""
    copy = _COPY.search(PurePosixPath(upload.name).stem)
    return upload.modified, int(copy[1] or copy[2]) if copy else 0, upload.parts


def _canvas(name: str) -> re.Match[str] | None:
    return _ANONYMOUS.fullmatch(name) or _CANVAS.fullmatch(name)


def _is_canvas(names: list[str]) -> bool:
    """Most files are named in Canvas's way, and no attachment id recurs, as it would in `hw_2026_1_ada`."""
    matches = [match for name in names if (match := _canvas(name))]
    recurs = len({(match["id"], match["order"] or match[0]) for match in matches}) < len(matches)
    return 2 * len(matches) >= len(names) and not recurs


def _unwrapped(uploads: list[Upload], assignment: str) -> list[Upload]:
    """Zipping a folder puts everything inside one more folder, which is not a student."""
    while len({upload.parts[0] for upload in uploads}) == 1 and all(len(u.parts) > 1 for u in uploads):
        below = {_COPY.sub("", PurePosixPath(upload.parts[1]).stem) for upload in uploads}
        named_by_platform = any(_canvas(u.parts[1]) or _MOODLE.fullmatch(u.parts[1]) for u in uploads)
        only_one = len(below) == 1 and all(len(upload.parts) == 2 for upload in uploads)
        if not named_by_platform and (
            _MOODLE.fullmatch(uploads[0].parts[0]) or assignment in below or only_one
        ):
            break
        uploads = [replace(upload, parts=upload.parts[1:]) for upload in uploads]
    return uploads
