"""Which of the programs that fit is likeliest to be meant: the one whose parts cost least."""

from collections.abc import Callable, Sequence
from functools import lru_cache

from nslab.symbolic.flashfill.language import Atom, CPos, Loop, Match, Pos, Position, SubStr
from nslab.symbolic.flashfill.text import TOKEN_CLASSES, Regex
from nslab.symbolic.flashfill.version_space import Label, Places, SubStrs

ATOM_COST = 1.0
CUT_COST = 1.3
RAGGED_COST = 1.4
CASE_COST = 0.4
LOOP_COST = 3.3
BRANCH_COST = 4.0

# In a constant. Words and numbers are usually copied from the input, and punctuation is usually not.
WORD_COST = 2.7
LETTER_COST = 0.7
SYMBOL_COST = 0.1

Chooser = Callable[[Sequence[Position]], Position]


def cheapest(options: Sequence[Position]) -> Position:
    """The built-in choice among positions that agree on every example."""
    return min(options, key=position_cost)


def position_cost(position: Position) -> float:
    """Low for an end of the text and for a near match of few tokens; high for counting characters."""
    if isinstance(position, CPos):
        if position.k in (0, -1):
            return 0.1
        return 1.0 + 0.03 * min(abs(position.k), 30)
    before, after, nth, shift, step = position

    per_match = 0.04 if all(map(is_delimiter, before + after)) else 0.1
    counting = per_match * (min(abs(nth), 12) - 1)
    if nth < 0:
        counting += 0.02
    if abs(step) > 1:
        counting += 0.3

    shifting = 0.7 + 0.04 * abs(shift) if shift else 0.0
    if shift < 0:
        shifting += 0.1
    return 0.2 + _regex_cost(before) + _regex_cost(after) + counting + shifting


@lru_cache(maxsize=2**14)
def _regex_cost(regex: Regex) -> float:
    return sum(map(_token_cost, regex))


def _token_cost(token: str) -> float:
    """Delimiters say most about where a field lies; then the classes, in their order; then particular words."""
    if token in TOKEN_CLASSES:
        return 0.12 + 0.01 * TOKEN_CLASSES.index(token)
    return 0.1 if is_delimiter(token) else 0.4


def is_delimiter(token: str) -> bool:
    """Whether a token is the class of spaces, or a symbol."""
    if token in TOKEN_CLASSES:
        return token == "Space"
    return not token[1].isalpha()  # a literal begins with a quote


def is_one_match(start: Position, end: Position) -> bool:
    """Whether two positions are the two ends of one match of a regex."""
    if not isinstance(start, Pos) or start.before:
        return False
    return end == Pos(start.after, (), start.nth, start.shift, start.step)


def match_cost(match: Match) -> float:
    """Low for asking whether a cell is blank."""
    asks_if_blank = match.token == "NonSpace" and match.times == 1
    token_cost = 0 if asks_if_blank else _token_cost(match.token)
    cost = 1 + token_cost + 0.1 * match.times
    if match.negated:
        cost += 0.3
    return cost


def atom_cost(atom: Atom) -> float:
    if isinstance(atom, Loop):
        body = sum(map(atom_cost, atom.body.atoms))
        separator = sum(map(_character_cost, atom.separator))
        return LOOP_COST + body + separator
    if isinstance(atom, SubStr):
        ends = position_cost(atom.start) + position_cost(atom.end)
        if is_one_match(atom.start, atom.end):
            ends -= 0.2
        cost = ATOM_COST + ends
        if atom.case:
            cost += CASE_COST
        return cost
    return ATOM_COST + sum(map(_character_cost, atom.string))


def _character_cost(character: str) -> float:
    return LETTER_COST if character[0].isalnum() else SYMBOL_COST


def label_cost(label: Label) -> float:
    """The least that an edge adds to a path."""
    if isinstance(label, SubStrs):
        ends = _places_cost(label.starts) + _places_cost(label.ends)
        cost = ATOM_COST + ends
        if label.cases[0]:
            cost += CASE_COST
        if label.ragged:
            cost += RAGGED_COST
        return cost
    if isinstance(label, Loop):
        return atom_cost(label)
    return _character_cost(label.string)


@lru_cache(maxsize=1024)
def _places_cost(places: Places) -> float:
    cost = min(map(position_cost, places.options))
    if places.cuts:
        cost += CUT_COST
    return cost
