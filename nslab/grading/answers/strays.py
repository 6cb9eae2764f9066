"""What a student wrote away from every question, and that could be a written answer in the wrong place."""

import re

from nslab.course.build.assignment_notebook import answer_id
from nslab.course.source.points import SourceQuestion
from nslab.grading.answers.blocks import Block, cell_blocks
from nslab.grading.answers.cells import SubmittedCell
from nslab.grading.answers.handout import Handout
from nslab.grading.answers.statements import statements_of
from nslab.grading.spec import AssignmentSpec

MAX_REMARK_LETTERS = 150
"""In code that defines something, comments of up to this many letters are taken to be about the code."""

_COMMENT_OR_STRING = re.compile(
    r"""#.*|\"\"\"(?s:.*?)(?:\"\"\"|\Z)|'''(?s:.*?)(?:'''|\Z)|"[^"\n]*"|'[^'\n]*'"""
)
_DEFINITION = re.compile(r"^(?:def|class) ", re.M)
_SHELL_OR_IMPORT = re.compile(r"^(?:!|%(?!%)|import |from [\w.]+ import |drive\.mount\().*", re.M)


def stray_blocks(cells: list[SubmittedCell], spec: AssignmentSpec, handout: Handout) -> list[Block]:
    """Of `cells`, which belong to no question. In doubt a cell is taken, since a marker then decides."""
    blocks = []
    for cell in cells:
        added = handout.added_to(cell)
        is_exercise = any(cell.has_id(answer_id(exercise.name)) for exercise in spec.exercises)
        if not (cell.is_code or is_exercise) or (added and _could_be_an_answer(cell, added, spec)):
            blocks += cell_blocks(cell, added)
    return blocks


def _mentions(question: SourceQuestion, text: str) -> bool:
    """Whether the text has a label such as "Question 1", "Q1" or "answer to 1"."""
    number = re.escape(question.name.removeprefix("question_"))
    label = rf"\b(?:question|q|answer(?: to| for)?)[ ._#:]{{0,3}}{number}(?!\d)"
    return re.search(label, text, re.I) is not None


def _could_be_an_answer(cell: SubmittedCell, added: str, spec: AssignmentSpec) -> bool:
    """Whether the lines that a student added to a code cell are more than a program."""
    added = _SHELL_OR_IMPORT.sub("", added)
    remarks = " ".join(_COMMENT_OR_STRING.findall(added))
    if any(_mentions(question, remarks) for question in spec.questions):
        return True
    if _DEFINITION.search(cell.source):
        margin_comments = " ".join(re.findall(r"^#.*", added, re.M))
        return _letters(margin_comments) > MAX_REMARK_LETTERS
    if not added.strip():
        return False
    has_pictures = any(output.picture or output.markdown for output in cell.outputs)
    return has_pictures or _has_words(remarks) or not _is_python(cell.source)


def _letters(text: str) -> int:
    return sum(character.isalpha() for character in text)


def _has_words(remarks: str) -> bool:
    """More than a name such as "cpu". Some scripts put no spaces between words."""
    return _letters(remarks) > 0 and (" " in remarks.strip() or not remarks.isascii())


def _is_python(source: str) -> bool:
    """A `%%markdown` or `%%html` cell has no statements."""
    try:
        return bool(statements_of(source))
    except SyntaxError:
        return False
