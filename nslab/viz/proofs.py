"""A program's search for answers, as pictures to step through."""

from collections.abc import Sequence

from nslab.errors import InputError
from nslab.symbolic import Program, Rule, Step, Term, conjuncts, format_term, parse_term
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import FAINT_INK, GREEN, INK, ORANGE, SKY, ink_on

MAX_RULES = 40

_ROW, _SIZE, _MOST_LINES, _LONGEST = 21, 13, 8, 110

_Line = tuple[str, str | None]
"""Text, and the colour behind it."""


def search_frames(program: Program, query: str | Term) -> list[tuple[svg.Drawing, str]]:
    """A captioned picture for each event of a search, for `Stepper`. The program is shown whole."""
    if len(program.rules) > MAX_RULES:
        raise InputError(f"a program of more than {MAX_RULES} facts and rules is too long to draw")
    term = parse_term(query) if isinstance(query, str) else query
    steps = [Step("match", None, None, conjuncts(term), {}), *program.trace(term, max_steps=500)]
    frames, answers, stuck = [], list[str](), False
    for step in steps:
        if step.kind == "answer":
            answers.append(", ".join(_equations(step)) or "true")
        frames.append((_draw(program.rules, step, answers), _caption(step, stuck)))
        stuck = step.kind != "match"
    last = _draw(program.rules, Step("dead end", None, None, (), {}), answers)
    return [*frames, (last, "No choice is left to try, so the search ends.")]


def _caption(step: Step, stuck: bool) -> str:
    if step.kind == "answer":
        return "No goal is left: this is an answer."
    if step.goal is None:
        return "The query."
    if step.kind == "dead end":
        return "The goal cannot be met: a dead end."
    what = "is built in" if step.rule is None else f"matches a {'rule' if step.rule.body else 'fact'}"
    return "Back to the latest goal that can be met in another way." if stuck else f"The goal {what}."


def _draw(rules: Sequence[Rule], step: Step, answers: Sequence[str]) -> svg.Drawing:
    known = _column({"facts and rules": [(str(rule), SKY if rule is step.rule else None) for rule in rules]})
    colour = SKY if step.kind == "match" else ORANGE
    state: dict[str, list[_Line]] = {
        "this goal": [] if step.goal is None else [(format_term(step.goal), colour)],
        "goals left": [(format_term(goal), None) for goal in step.remaining],
        "bindings": [(equation, None) for equation in _equations(step)],
        "answers": [(answer, GREEN) for answer in answers],
    }
    for title, lines in state.items():
        if len(lines) > _MOST_LINES:
            state[title] = [*lines[: _MOST_LINES - 1], (f"and {len(lines) - _MOST_LINES + 1} more", None)]
    return svg.beside(known, _column(state))


def _equations(step: Step) -> list[str]:
    return [f"{name} = {format_term(value)}" for name, value in step.bindings.items()]


def _column(sections: dict[str, list[_Line]]) -> svg.Drawing:
    y, widest, parts = _ROW / 2, 100.0, []
    for title, lines in sections.items():
        parts.append(svg.text(5, y, title, colour=FAINT_INK, size=12, anchor="start"))
        for line, fill in lines or [("", None)]:
            line = line if len(line) <= _LONGEST else f"{line[:_LONGEST]}…"
            y, width = y + _ROW, svg.text_width(line, _SIZE) + 10
            if fill:
                parts.append(svg.box(0, y - _ROW / 2 + 1, width, _ROW - 2, fill, radius=4))
            parts.append(
                svg.text(5, y, line, colour=ink_on(fill) if fill else INK, size=_SIZE, anchor="start")
            )
            widest = max(widest, width)
        y += 1.3 * _ROW
    return svg.Drawing(widest, y - 0.8 * _ROW, "".join(parts), ", ".join(sections))
