"""The few SVG shapes that our drawings are made of. All text is escaped here."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

from nslab.viz.canvas.style import INK, PAPER

FONT_SIZE = 14
MARGIN = 12

Point = tuple[float, float]

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture that a notebook shows. `body` is SVG within the box from (0, 0) to (width, height)."""

    width: float
    height: float
    body: str
    description: str

    @property
    def svg(self) -> str:
        width = round(self.width + 2 * MARGIN)
        height = round(self.height + 2 * MARGIN)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" aria-label="{clean(self.description)}" '
            f'font-family="Helvetica, Arial, sans-serif">'
            f"{box(0, 0, width, height, PAPER)}{self.at(MARGIN, MARGIN)}</svg>"
        )

    def at(self, x: float, y: float) -> str:
        """The body, moved, for use inside another drawing."""
        return f'<g transform="translate({x:.1f} {y:.1f})">{self.body}</g>'

    def captioned(self, caption: str) -> "Drawing":
        """The same picture under a line of text."""
        body = text(0, 8, caption, anchor="start", bold=True) + self.at(0, 28)
        width = max(self.width, text_width(caption, bold=True))
        return Drawing(width, self.height + 28, body, f"{caption}: {self.description}")

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing: {self.description}>"


def beside(*drawings: Drawing, gap: float = 40) -> Drawing:
    """Drawings in a row, aligned at the top."""
    x = 0.0
    parts = []
    for drawing in drawings:
        parts.append(drawing.at(x, 0))
        x += drawing.width + gap
    height = max((drawing.height for drawing in drawings), default=0)
    return Drawing(max(0, x - gap), height, "".join(parts), _joined_description(drawings))


def above(*drawings: Drawing, gap: float) -> Drawing:
    """Drawings in a column, aligned at the left, each with a gap under it."""
    y = 0.0
    parts = []
    for drawing in drawings:
        parts.append(drawing.at(0, y))
        y += drawing.height + gap
    width = max(drawing.width for drawing in drawings)
    return Drawing(width, y, "".join(parts), _joined_description(drawings))


def _joined_description(drawings: Iterable[Drawing]) -> str:
    return "; ".join(drawing.description for drawing in drawings)


def clean(content: str) -> str:
    """Any string, made safe as the text or the attribute of an element."""
    return escape(_NOT_XML.sub("\ufffd", content))


def text_width(content: str, size: float = FONT_SIZE, *, bold: bool = False) -> float:
    """A generous guess, since the reader's font is unknown."""
    stretch = 1.08 if bold else 1
    return size * stretch * sum(map(_width_in_ems, content))


def _width_in_ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    if unicodedata.east_asian_width(character) in "WF" or character in "MW@%→←":
        return 1
    if character in " .,:;'!|iljtfrI()[]":
        return 0.33
    if character in "mw":
        return 0.85
    if character.isupper():
        return 0.74
    return 0.58


def text(
    x: float,
    y: float,
    content: str,
    *,
    colour: str = INK,
    size: float = FONT_SIZE,
    anchor: str = "middle",
    bold: bool = False,
    italic: bool = False,
) -> str:
    """Text whose middle is at height `y`."""
    style = ""
    if bold:
        style += ' font-weight="bold"'
    if italic:
        style += ' font-style="italic"'
    baseline = y + 0.35 * size
    return (
        f'<text x="{x:.1f}" y="{baseline:.1f}" font-size="{size}" fill="{colour}" '
        f'text-anchor="{anchor}"{style}>{clean(content)}</text>'
    )


def box(x: float, y: float, width: float, height: float, colour: Any, radius: float = 6) -> str:
    """A filled rectangle, in any colour that matplotlib knows."""
    from matplotlib.colors import to_hex

    size = f'width="{width:.1f}" height="{height:.1f}"'
    return f'<rect x="{x:.1f}" y="{y:.1f}" {size} rx="{radius}" fill="{to_hex(colour)}"/>'


def line(*points: Point, colour: str = INK, width: float = 1) -> str:
    return f'<polyline points="{coordinates(points)}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def coordinates(points: Iterable[Point]) -> str:
    """Points as an attribute lists them: `x,y x,y ...`."""
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
