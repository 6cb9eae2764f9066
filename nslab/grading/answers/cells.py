"""A cell of a student's notebook, with every field present, whatever the file left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Output:
    png: str
    """In base 64, or empty."""
    text: str


@dataclass(frozen=True)
class SubmittedCell:
    is_code: bool
    source: str
    grade_id: str
    """nbgrader's id, which a copy of the cell keeps."""
    cell_id: str
    outputs: list[Output]
    attached_pngs: list[str]
    """In base 64."""

    def has_id(self, wanted: str) -> bool:
        return wanted in (self.grade_id, self.cell_id)
