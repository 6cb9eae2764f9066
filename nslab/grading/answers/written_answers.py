"""Finding a student's written answers, and the results that they discuss."""

import re
from dataclasses import dataclass, field

from nslab.course.build.assignment_notebook import NO_ANSWER, answer_id
from nslab.course.ipynb import Cell
from nslab.course.source.points import SourceQuestion
from nslab.grading.scoring.spec import Paper

MAX_ANSWER = 20_000
MOST_FIGURES = 3

_PNG = re.compile(r"iVBORw0KGgo[A-Za-z0-9+/=]{0,2000000}")
_INLINE = re.compile(r"\(data:image/png;base64,([A-Za-z0-9+/=]+)\)")


@dataclass
class Writing:
    text: str = ""
    untouched: bool = False
    """The answer cell is as it was handed out, and nothing was written near it."""
    figures: list[str] = field(default_factory=list)
    """PNGs in base 64, from the experiments between the previous question and this one."""
    printed: str = ""
    pasted: list[str] = field(default_factory=list)
    """PNGs that are part of the answer itself."""


def written_answers(cells: list[Cell], paper: Paper) -> dict[str, Writing]:
    handed_out, answers, start = {_squeezed(text) for text in paper.handout} - {_squeezed(NO_ANSWER)}, {}, 0
    for question in paper.questions:
        marked = [i for i, c in enumerate(cells) if answer_id(question.name) in (c["grade_id"], c["cell_id"])]
        asked = [i for i, c in enumerate(cells) if _asks(c, question)]
        answers[question.name] = writing = Writing()
        if not marked and not asked:
            continue
        first = min(marked + asked)
        # Students answer in the cell, in the question's cell, and in new cells before or after it.
        end = first + 1
        while end < len(cells) and not _is_the_courses(cells[end], question, paper, handed_out):
            end += 1
        pieces = [_own_words(cells[i], question) for i in sorted({*range(first, end), *marked, *asked})]
        text = "\n\n".join(dict.fromkeys(filter(None, pieces)))
        inline, text = (
            _INLINE.findall(text),
            _INLINE.sub("(picture)", text),
        )  # Colab pastes into the text itself
        writing.pasted = _pictures([*inline, *(png for cell in cells[first:end] for png in cell["pasted"])])
        writing.text = text[:MAX_ANSWER] + (
            "\n[cut short: see the notebook]" if len(text) > MAX_ANSWER else ""
        )
        elsewhere = any(c["cell_type"] != "code" and _is_stray(c, paper, handed_out) for c in cells)
        writing.untouched = (
            not text and not elsewhere and any(NO_ANSWER in c["source"] for c in cells[first:end])
        )
        _add_results(writing, cells[start:end])
        start = end
    return answers


def _squeezed(text: str) -> str:
    return "".join(re.sub(r"\[!\[Open in Colab.*", "", text).split())


def _asks(cell: Cell, question: SourceQuestion) -> bool:
    return cell["cell_type"] != "code" and question.text.partition("\n")[0].lstrip("# ") in cell["source"]


def _is_the_courses(cell: Cell, question: SourceQuestion, paper: Paper, handed_out: set[str]) -> bool:
    if cell["grade_id"] and cell["cell_type"] == "code":
        return True
    others = [other for other in paper.questions if other != question]
    is_another = any(_asks(cell, other) or cell["grade_id"] == answer_id(other.name) for other in others)
    return is_another or (_squeezed(cell["source"]) in handed_out and not _asks(cell, question))


def _is_stray(cell: Cell, paper: Paper, handed_out: set[str]) -> bool:
    """Prose of the student's outside the answer cells, which could be an answer in the wrong place."""
    in_place = any(answer_id(q.name) in (cell["grade_id"], cell["cell_id"]) for q in paper.questions)
    return not in_place and _squeezed(cell["source"]) not in {*handed_out, "", _squeezed(NO_ANSWER)}


def _own_words(cell: Cell, question: SourceQuestion) -> str:
    asked = set(question.text.splitlines()) - {""} if _asks(cell, question) else set()
    return (
        "\n".join(row for row in cell["source"].split("\n") if row not in asked)
        .replace(NO_ANSWER, "")
        .strip()
    )


def _add_results(writing: Writing, cells: list[Cell]) -> None:
    """Only what follows the last test: the earlier outputs are verdicts and the handout's own pictures."""
    tests = [i for i, cell in enumerate(cells) if "@lab.check" in cell["source"]]
    outputs = [output for cell in cells[tests[-1] + 1 if tests else 0 :] for output in cell["outputs"]]
    writing.figures = _pictures([output["png"] for output in outputs])
    writing.printed = "\n".join(o["text"].rstrip() for o in outputs if o["text"] and not o["png"])[-4000:]


def _pictures(encoded: list[str]) -> list[str]:
    joined = ("".join(png.split()) for png in encoded)
    return [png for png in joined if _PNG.fullmatch(png)][-MOST_FIGURES:]
