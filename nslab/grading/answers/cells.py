"""A cell of a student's notebook, with every field present, whatever the file left out."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Output:
    """One output, in each form that the notebook has of it. The other forms are empty."""

    text: str = ""
    picture: str = ""
    """In base 64."""
    html: str = ""
    markdown: str = ""
    error: str = ""


@dataclass(frozen=True)
class SubmittedCell:
    cell_type: str
    source: str
    grade_id: str
    """nbgrader's id, which a copy of the cell keeps."""
    cell_id: str
    outputs: list[Output]
    attachments: dict[str, str]
    """Pictures in base 64, by name."""

    @property
    def is_code(self) -> bool:
        return self.cell_type == "code"

    def has_id(self, wanted: str) -> bool:
        return wanted in (self.grade_id, self.cell_id)
