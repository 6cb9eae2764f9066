"""One state of a transition system: its stack and buffer, the next action, and the tree so far."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

from nslab.errors import InputError
from nslab.structures import Address, DependencyTree, Tree
from nslab.transitions import Action, DependencyState, Open, PhraseState
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, FAINT_INK, ORANGE, RED, RULE, SKY, ink_on
from nslab.viz.drawings.dependencies import draw_dependencies
from nslab.viz.drawings.trees import draw_tree

Probabilities = Mapping[Any, float]
"""From actions, or their names, to numbers between 0 and 1."""

_MOST_ITEMS, _MOST_BARS = 12, 4
_ROW, _INDENT, _BAR = 28, 56, 120


def draw_state(
    state: Any,
    action: Action | str | None = None,
    *,
    probabilities: Probabilities | None = None,
    gold: Tree | DependencyTree | None = None,
    levels: int = 0,
) -> svg.Drawing:
    """Draw any state that has a `stack` and a `buffer`, with the action about to be taken.

    A `DependencyState` or a `PhraseState` also gets its tree. Arcs that are not in `gold` are marked, and `levels`
    keeps room for arcs nested that deep.
    """
    if not hasattr(state, "stack") or not hasattr(state, "buffer"):
        raise TypeError(f"a state needs a `stack` and a `buffer` to be drawn; got {type(state).__name__}")
    stack, buffer = ([_name(item, state) for item in items or ()] for items in (state.stack, state.buffer))
    if len(stack) > _MOST_ITEMS:
        stack = ["…", *stack[1 - _MOST_ITEMS :]]
    if len(buffer) > _MOST_ITEMS:
        buffer = [*buffer[: _MOST_ITEMS - 1], "…"]
    parts = [_row("stack", stack, SKY)]
    if state.buffer is not None:
        parts.append(_row("buffer", buffer, RULE))
    if action is not None:
        parts.append(_row("next", [str(action)], ORANGE))
    if probabilities is not None:
        parts.append(_bars(probabilities, str(action)))
    if isinstance(state, DependencyState):
        parts.append(_arcs(state, gold, levels))
    elif isinstance(state, PhraseState) and state.stack:
        parts.append(_phrases(state))
    return _column(parts)


def _name(item: object, state: Any) -> str:
    if isinstance(item, int) and hasattr(state, "words"):
        return state.words[item - 1] if item else "ROOT"
    if isinstance(item, Tree):
        words = item.leaves()
        return f"({item.label} {' '.join(words if len(words) < 4 else [words[0], '…', words[-1]])})"
    return str(item)


def _title(title: str) -> str:
    return svg.text(0, _ROW / 2, title, anchor="start", colour=FAINT_INK, size=12)


def _row(title: str, names: Sequence[str], fill: str) -> svg.Drawing:
    x, parts = float(_INDENT), [_title(title)]
    for name in names:
        width = svg.text_width(name, 13) + 14
        parts.append(svg.box(x, 3, width, _ROW - 6, fill, radius=4))
        parts.append(svg.text(x + width / 2, _ROW / 2, name, colour=ink_on(fill), size=13))
        x += width + 3
    return svg.Drawing(x, _ROW, "".join(parts), f"{title}: {' '.join(names) or 'empty'}")


def _bars(probabilities: Probabilities, taken: str) -> svg.Drawing:
    """The likeliest actions, and the one taken even if it is not among them."""
    if not isinstance(probabilities, Mapping):
        raise TypeError(f"probabilities map actions to numbers; got {type(probabilities).__name__}")
    chances = {str(action): float(chance) for action, chance in probabilities.items()}
    for name, chance in chances.items():
        if not 0 <= chance <= 1.001:
            raise InputError(
                f"the probability of {name} is {chance:.3g}; apply a softmax to the scores first"
            )
    shown = sorted(chances, key=lambda name: -chances[name])[:_MOST_BARS]
    if taken in chances and taken not in shown:
        shown[-1] = taken
    parts, texts = [_title("model")], [f"{chances[name]:.2f} {name}" for name in shown]
    for number, (name, text) in enumerate(zip(shown, texts)):
        y = _ROW / 2 + 18 * number
        parts.append(svg.box(_INDENT, y - 6, _BAR, 12, RULE, radius=2))
        parts.append(
            svg.box(_INDENT, y - 6, _BAR * chances[name], 12, ORANGE if name == taken else BLUE, radius=2)
        )
        parts.append(svg.text(_INDENT + _BAR + 8, y, text, anchor="start", size=12, bold=name == taken))
    width = _INDENT + _BAR + 8 + max((svg.text_width(text, 12, bold=True) for text in texts), default=0)
    return svg.Drawing(width, 10 + 18 * _MOST_BARS, "".join(parts), f"model: {', '.join(texts)}")


def _arcs(state: DependencyState, gold: object, levels: int) -> svg.Drawing:
    colours: dict[Any, str] = {word: SKY for word in state.stack if word}
    arcs = []
    for word, (head, label) in enumerate(zip(state.heads, state.labels), 1):
        if head is None:
            continue
        name = "" if label in (None, "_") else str(label)
        if isinstance(gold, DependencyTree) and (head, label) != (
            gold.heads[word - 1],
            gold.labels[word - 1],
        ):
            colours[head, word], name = RED, f"× {name}".strip()
        arcs.append((head, word, name))
    return draw_dependencies(state.words, arcs, colours=colours, levels=levels)


def _phrases(state: PhraseState) -> svg.Drawing:
    """The stack as it would be if every open phrase closed now. Those phrases are filled."""
    items: list[Tree | str] = []
    unfinished = 0
    for item in reversed(state.stack):
        if isinstance(item, Open):
            items, unfinished = [Tree(item.label, reversed(items))], unfinished + 1
        else:
            items.append(item)
    drawings = []
    for item in items:
        if isinstance(item, str):
            width = svg.text_width(item)
            drawings.append(
                svg.Drawing(width, 20, svg.text(width / 2, 10, item, colour=BLUE, italic=True), item)
            )
            continue
        node: Any = item
        address: Address = ()
        fills = {}
        for _ in range(unfinished):  # open phrases lie along the right edge of the topmost tree
            fills[address] = SKY
            if node.children:
                node, address = node.children[-1], (*address, len(node.children) - 1)
        drawings.append(draw_tree(item, colours=fills))
        unfinished = 0
    forest = svg.beside(*reversed(drawings), gap=20)
    return svg.Drawing(forest.width + _INDENT, forest.height + 10, forest.at(_INDENT, 10), forest.description)


def _column(drawings: Sequence[svg.Drawing]) -> svg.Drawing:
    *tops, height = accumulate((drawing.height + 2 for drawing in drawings), initial=0.0)
    body = "".join(drawing.at(0, top) for drawing, top in zip(drawings, tops))
    description = "; ".join(drawing.description for drawing in drawings)
    return svg.Drawing(max(drawing.width for drawing in drawings), height, body, description)
