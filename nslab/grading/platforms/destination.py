"""Where a marks folder's grades go: the platform's export, its column, and who is in which group."""

import base64
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nslab.errors import InputError
from nslab.grading.intake.students import Student
from nslab.grading.marks.grades import Grade
from nslab.grading.platforms.gradebook import Gradebook


@dataclass(frozen=True)
class Request:
    """What one run's command line said. None leaves what the folder remembers."""

    gradebook: Path | None = None
    column: str | None = None
    scale: bool | None = None
    roster: Path | None = None


@dataclass(frozen=True)
class Filled:
    content: bytes
    report: list[str]
    """It ends by saying what to upload where, or what to do first."""


class Destination:
    """Making one reads the files, so that a wrong one is refused before any code is run."""

    def __init__(self, request: Request, assignment: str, remembered: dict[str, Any]) -> None:
        self._memory = dict(remembered)
        self._gradebook = None
        if request.column is not None:
            self._memory["column"] = request.column
        if request.scale is not None:
            self._memory["scale"] = request.scale
        if request.gradebook:
            self._gradebook = Gradebook(request.gradebook, assignment, self._memory.get("column"))
            self._memory["export"] = base64.b64encode(request.gradebook.read_bytes()).decode()
        elif "export" in self._memory:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "export.csv")
                path.write_bytes(base64.b64decode(self._memory["export"]))
                self._gradebook = Gradebook(path, assignment, self._memory.get("column"))
        elif request.column or request.scale:
            raise InputError("--column and --scale are about a gradebook; give its file with --gradebook")

    def doubts(self, students: list[Student]) -> dict[str, list[str]]:
        return {}

    def notes(self, students: list[Student]) -> dict[str, list[str]]:
        return {}

    def members(self, students: list[Student]) -> dict[str, list[str]]:
        return {}

    def fill(self, grades: list[Grade]) -> Filled | None:
        if self._gradebook is None:
            return None
        content, report = self._gradebook.filled(grades, scale=self._memory.get("scale", False))
        platform = self._gradebook.export.platform
        return Filled(content, [*report, f"If that is as it should be, upload gradebook.csv to {platform}."])

    def remembered(self) -> dict[str, Any]:
        return dict(self._memory)
