"""A program's search for answers, as pictures to step through."""

from collections.abc import Sequence
from typing import NamedTuple

from nslab.errors import InputError
from nslab.symbolic import Program, Rule, Step, Term, conjuncts, format_term, parse_term
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, GREEN, INK, ORANGE, SKY, ink_on

MAX_RULES = 40

_MAX_STEPS = 500
_MAX_LINES = 8  # in a section of the search's state
_MAX_CHARACTERS = 110  # in a line
_LINE_HEIGHT = 21
_FONT_SIZE = 13


class _Line(NamedTuple):
    text: str
    fill: str | None = None


def search_frames(program: Program, query: str | Term) -> list[tuple[svg.Drawing, str]]:
    """A captioned picture for each event of a search, for `Stepper`. The program is shown whole."""
    if len(program.rules) > MAX_RULES:
        raise InputError(f"a program of more than {MAX_RULES} facts and rules is too long to draw")
    term = parse_term(query) if isinstance(query, str) else query
    start = Step("match", None, None, conjuncts(term), {})
    steps = [start, *program.trace(term, max_steps=_MAX_STEPS)]
    frames = []
    answers = []
    backtracking = False
    for step in steps:
        if step.kind == "answer":
            answers.append(", ".join(_equations(step)) or "true")
        frames.append((_draw_step(program.rules, step, answers), _caption(step, backtracking)))
        backtracking = step.kind != "match"
    end = Step("dead end", None, None, (), {})
    frames.append((_draw_step(program.rules, end, answers), "No choice is left to try, so the search ends."))
    return frames


def _caption(step: Step, backtracking: bool) -> str:
    if step.kind == "answer":
        return "No goal is left: this is an answer."
    if step.goal is None:
        return "The query."
    if step.kind == "dead end":
        return "The goal cannot be met: a dead end."
    if backtracking:
        return "Back to the latest goal that can be met in another way."
    if step.rule is None:
        return "The goal is built in."
    if step.rule.body:
        return "The goal matches a rule."
    return "The goal matches a fact."


def _draw_step(rules: Sequence[Rule], step: Step, answers: Sequence[str]) -> svg.Drawing:
    """The program, beside the state of the search."""
    program = [_Line(str(rule), SKY if rule is step.rule else None) for rule in rules]
    current = []
    if step.goal is not None:
        current.append(_Line(format_term(step.goal), SKY if step.kind == "match" else ORANGE))
    state = {
        "this goal": current,
        "goals left": [_Line(format_term(goal)) for goal in step.remaining],
        "bindings": [_Line(equation) for equation in _equations(step)],
        "answers": [_Line(answer, GREEN) for answer in answers],
    }
    shortened = {title: _first_lines(lines) for title, lines in state.items()}
    return svg.beside(_column({"facts and rules": program}), _column(shortened))


def _equations(step: Step) -> list[str]:
    return [f"{name} = {format_term(value)}" for name, value in step.bindings.items()]


def _first_lines(lines: list[_Line]) -> list[_Line]:
    if len(lines) <= _MAX_LINES:
        return lines
    kept = lines[: _MAX_LINES - 1]
    return [*kept, _Line(f"and {len(lines) - len(kept)} more")]


def _column(sections: dict[str, list[_Line]]) -> svg.Drawing:
    """Each section's title, over its lines. An empty section has one blank line."""
    y = _LINE_HEIGHT / 2
    widest = 100.0
    parts = []
    for title, lines in sections.items():
        parts.append(svg.text(5, y, title, colour=FAINT_INK, size=12, anchor="start"))
        for text, fill in lines or [_Line("")]:
            if len(text) > _MAX_CHARACTERS:
                text = text[:_MAX_CHARACTERS] + "…"
            y += _LINE_HEIGHT
            width = svg.text_width(text, _FONT_SIZE) + 10
            ink = INK
            if fill:
                parts.append(svg.box(0, y - _LINE_HEIGHT / 2 + 1, width, _LINE_HEIGHT - 2, fill, radius=4))
                ink = ink_on(fill)
            parts.append(svg.text(5, y, text, colour=ink, size=_FONT_SIZE, anchor="start"))
            widest = max(widest, width)
        y += 1.3 * _LINE_HEIGHT
    return svg.Drawing(widest, y - 0.8 * _LINE_HEIGHT, "".join(parts), ", ".join(sections))
