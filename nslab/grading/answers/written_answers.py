"""Finding a student's written answers, and the results that they discuss."""

import re
from dataclasses import dataclass, field

from nslab.course.build.assignment_notebook import NO_ANSWER, answer_id
from nslab.course.source.points import SourceQuestion
from nslab.grading.answers.cells import SubmittedCell
from nslab.grading.spec import AssignmentSpec

MAX_ANSWER_CHARACTERS = 20_000
MAX_PRINTED_CHARACTERS = 4000
MAX_PICTURES = 3

_BASE64_PNG = re.compile(r"iVBORw0KGgo[A-Za-z0-9+/=]{0,2000000}")
_INLINE_PNG = re.compile(r"\(data:image/png;base64,([A-Za-z0-9+/=]+)\)")  # as Colab pastes a picture
_COLAB_BADGE = re.compile(r"\[!\[Open in Colab.*")


@dataclass
class WrittenAnswer:
    text: str = ""
    untouched: bool = False
    """The answer cell is as it was handed out, and nothing was written near it."""
    figures: list[str] = field(default_factory=list)
    """PNGs in base 64, from the experiments between the previous question and this one."""
    printed: str = ""
    """By the same experiments."""
    pasted: list[str] = field(default_factory=list)
    """PNGs that are part of the answer itself."""

    @property
    def is_empty(self) -> bool:
        return not self.text and not self.pasted


def written_answers(cells: list[SubmittedCell], spec: AssignmentSpec) -> dict[str, WrittenAnswer]:
    """By question. Students answer in the answer cell, in the question's, and in new cells before or after."""
    handout = _Handout(spec)
    has_stray_prose = any(handout.is_stray_prose(cell) for cell in cells)
    answers = {}
    previous_end = 0
    for question in spec.questions:
        anchors = [index for index, cell in enumerate(cells) if _belongs_to(question, cell)]
        if not anchors:
            answers[question.name] = WrittenAnswer()
            continue
        start = anchors[0]
        end = start + 1
        while end < len(cells) and not handout.ends_answer(question, cells[end]):
            end += 1
        region = cells[start:end]
        later_copies = [cells[index] for index in anchors if index >= end]

        answer = _answer_in(region, later_copies, question)
        has_placeholder = any(NO_ANSWER in cell.source for cell in region)
        answer.untouched = has_placeholder and not answer.text and not has_stray_prose
        _add_results(answer, cells[previous_end:end])
        answers[question.name] = answer
        previous_end = end
    return answers


class _Handout:
    """Tells the cells that were handed out from those that the student wrote."""

    def __init__(self, spec: AssignmentSpec) -> None:
        self._questions = spec.questions
        self._texts = {_comparable(text) for text in spec.handout_cells} - {_comparable(NO_ANSWER)}

    def ends_answer(self, question: SourceQuestion, cell: SubmittedCell) -> bool:
        """Whether a cell below a question is the next part of the assignment."""
        if cell.is_code and cell.grade_id:
            return True
        for other in self._questions:
            if other != question and (_asks(other, cell) or cell.grade_id == answer_id(other.name)):
                return True
        return _comparable(cell.source) in self._texts and not _asks(question, cell)

    def is_stray_prose(self, cell: SubmittedCell) -> bool:
        """Prose of the student's outside the answer cells, which could be an answer in the wrong place."""
        if cell.is_code or any(cell.has_id(answer_id(question.name)) for question in self._questions):
            return False
        text = _comparable(cell.source)
        return text not in self._texts and text not in ("", _comparable(NO_ANSWER))


def _comparable(text: str) -> str:
    """Without white space, or the badge that some releases add."""
    return "".join(_COLAB_BADGE.sub("", text).split())


def _belongs_to(question: SourceQuestion, cell: SubmittedCell) -> bool:
    return cell.has_id(answer_id(question.name)) or _asks(question, cell)


def _asks(question: SourceQuestion, cell: SubmittedCell) -> bool:
    heading = question.text.partition("\n")[0].lstrip("# ")
    return not cell.is_code and heading in cell.source


def _answer_in(
    region: list[SubmittedCell], later_copies: list[SubmittedCell], question: SourceQuestion
) -> WrittenAnswer:
    pieces = [_students_words(cell, question) for cell in region + later_copies]
    distinct_pieces = dict.fromkeys(piece for piece in pieces if piece)
    text = "\n\n".join(distinct_pieces)

    inline_pngs = _INLINE_PNG.findall(text)
    attached_pngs = [png for cell in region for png in cell.attached_pngs]
    text = _INLINE_PNG.sub("(picture)", text)
    if len(text) > MAX_ANSWER_CHARACTERS:
        text = text[:MAX_ANSWER_CHARACTERS] + "\n[cut short: see the notebook]"
    return WrittenAnswer(text, pasted=_last_pictures(inline_pngs + attached_pngs))


def _students_words(cell: SubmittedCell, question: SourceQuestion) -> str:
    """A cell's text, less the question and the placeholder."""
    lines = cell.source.split("\n")
    if _asks(question, cell):
        question_lines = set(question.text.splitlines()) - {""}
        lines = [line for line in lines if line not in question_lines]
    return "\n".join(lines).replace(NO_ANSWER, "").strip()


def _add_results(answer: WrittenAnswer, cells: list[SubmittedCell]) -> None:
    """Only what follows the last test: the earlier outputs are verdicts and the handout's own pictures."""
    tests = [index for index, cell in enumerate(cells) if "@lab.check" in cell.source]
    first_experiment = tests[-1] + 1 if tests else 0
    outputs = [output for cell in cells[first_experiment:] for output in cell.outputs]
    answer.figures = _last_pictures([output.png for output in outputs])
    texts = [output.text.rstrip() for output in outputs if output.text and not output.png]
    answer.printed = "\n".join(texts)[-MAX_PRINTED_CHARACTERS:]


def _last_pictures(encoded: list[str]) -> list[str]:
    """Only what is certainly a PNG in base 64, since it goes into a page."""
    unwrapped = ["".join(png.split()) for png in encoded]
    valid = [png for png in unwrapped if _BASE64_PNG.fullmatch(png)]
    return valid[-MAX_PICTURES:]
