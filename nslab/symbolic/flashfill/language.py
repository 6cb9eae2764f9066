"""FlashFill's programs: what each part means, and how it prints. A part that fails gives None."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nslab.errors import InputError
from nslab.symbolic.flashfill.limits import MAX_ROW
from nslab.symbolic.flashfill.text import Regex, Row, Text, text_of


class CPos(NamedTuple):
    """A fixed place: 0 is the start of the text, and -1 is its end."""

    k: int

    def find(self, text: Text | str, w: int = 1) -> int | None:
        text = text_of(text) if isinstance(text, str) else text
        place = self.k if self.k >= 0 else text.size + 1 + self.k
        return place if 0 <= place <= text.size else None

    def __repr__(self) -> str:
        return f"CPos({self.k})"


class Pos(NamedTuple):
    """The nth place where `before` ends and `after` starts (-1 is the last), moved by `shift` characters.

    In a loop, `nth` grows by `step` on each turn.
    """

    before: Regex
    after: Regex
    nth: int
    shift: int = 0
    step: int = 0

    def find(self, text: Text | str, w: int = 1) -> int | None:
        text = text_of(text) if isinstance(text, str) else text
        places = text.places(self.before, self.after)
        nth = self.nth + self.step * (w - 1)
        if not 0 < abs(nth) <= len(places):
            return None
        index = nth - 1 if nth > 0 else nth
        place = places[index] + self.shift
        return place if 0 <= place <= text.size else None

    def __repr__(self) -> str:
        before = " ".join(self.before) or "_"
        after = " ".join(self.after) or "_"
        nth = str(self.nth)
        if self.step:
            multiple = {1: "w", -1: "-w"}.get(self.step, f"{self.step}w")
            nth = multiple + _signed(self.nth - self.step)
        return f"Pos({before}, {after}, {nth}){_signed(self.shift)}"


Position = CPos | Pos


def _signed(number: int) -> str:
    return f"{number:+}" if number else ""


class Const(NamedTuple):
    string: str

    def run(self, row: Row, w: int = 1) -> str:
        return self.string

    def __repr__(self) -> str:
        return f"Const({self.string!r})"


class SubStr(NamedTuple):
    """What lies between two positions of a column, in one of the `CASES`. Column 0 prints as v1."""

    column: int
    start: Position
    end: Position
    case: str = ""

    def run(self, row: Row, w: int = 1) -> str | None:
        text = row[self.column]
        start = self.start.find(text, w)
        end = self.end.find(text, w)
        if start is None or end is None or start > end:
            return None
        return text.piece(start, end, self.case)

    def __repr__(self) -> str:
        plain = f"SubStr(v{self.column + 1}, {self.start}, {self.end})"
        return f"{self.case}({plain})" if self.case else plain


class Loop(NamedTuple):
    """The body for w = 1, 2, ... until it fails, with the separator between the turns."""

    body: "Concat"
    separator: str = ""

    def run(self, row: Row, w: int = 1) -> str:
        turns: list[str] = []
        max_turns = max(text.size for text in row)
        for turn in range(1, max_turns + 1):
            result = self.body.run(row, turn)
            if result is None:
                break
            turns.append(result)
        return self.separator.join(turns)

    def __repr__(self) -> str:
        between = f", between={self.separator!r}" if self.separator else ""
        return f"Loop(w: {self.body}{between})"


Atom = Const | SubStr | Loop


class Concat(NamedTuple):
    atoms: tuple[Atom, ...]

    def run(self, row: Row, w: int = 1) -> str | None:
        result = ""
        for atom in self.atoms:
            piece = atom.run(row, w)
            if piece is None:
                return None
            result += piece
        return result

    def __repr__(self) -> str:
        return " + ".join(_written_atoms(self))


def _written_atoms(body: Concat) -> list[str]:
    atoms = body.atoms if body.atoms else (Const(""),)
    return [repr(atom) for atom in atoms]


class Match(NamedTuple):
    """Whether a column has at least so many matches of a token; or, if `negated`, fewer."""

    column: int
    token: str
    times: int = 1
    negated: bool = False

    def holds(self, row: Row) -> bool:
        count = len(row[self.column].matches((self.token,)))
        return count < self.times if self.negated else count >= self.times

    def __repr__(self) -> str:
        plain = f"Match(v{self.column + 1}, {self.token}, {self.times})"
        return f"not {plain}" if self.negated else plain


Guard = tuple[Match, ...]
Branch = tuple[Guard, Concat]


@dataclass(frozen=True, repr=False)
class Program:
    """Runs the first branch whose tests all hold. The last branch has none."""

    branches: tuple[Branch, ...]
    columns: int

    def __call__(self, inputs: Sequence[str]) -> str | None:
        """The output for a row, or None if the row lacks a position that the program needs."""
        cells = check_cells(inputs, "the row", MAX_ROW)
        if len(cells) != self.columns:
            raise InputError(f"the program reads {self.columns} column(s), but the row has {len(cells)}")
        row = tuple(map(Text, cells))
        for guard, body in self.branches:
            if all(match.holds(row) for match in guard):
                return body.run(row)
        return None

    def __repr__(self) -> str:
        if len(self.branches) == 1:
            _, body = self.branches[0]
            return _lines(body, indent="")
        lines: list[str] = []
        for guard, body in self.branches:
            keyword = "elif" if lines else "if"
            condition = " and ".join(map(repr, guard))
            lines.append(f"{keyword} {condition}:" if guard else "else:")
            lines.append(_lines(body, indent="    "))
        return "\n".join(lines)


def _lines(body: Concat, indent: str) -> str:
    return indent + f"\n{indent}+ ".join(_written_atoms(body))


def check_cells(inputs: object, what: str, longest: int) -> tuple[str, ...]:
    """The cells of a row, which must be strings, and not too long in all."""
    if isinstance(inputs, str):
        raise InputError(f"{what} needs a list of strings, one for each column: write [{inputs[:40]!r}]")
    if not isinstance(inputs, Sequence) or not inputs or not all(isinstance(cell, str) for cell in inputs):
        raise InputError(f"{what} needs a list of strings, one for each column; got {inputs!r:.60}")
    length = sum(map(len, inputs))
    if length > longest:
        raise InputError(
            f"{what} is too long: its input has {length:,} characters, and the limit is {longest:,}"
        )
    return tuple(inputs)
