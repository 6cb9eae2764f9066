"""One state of a transition system: its stack and buffer, the next action, and the tree so far."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nslab.errors import InputError
from nslab.structures import Address, Arc, DependencyTree, Tree
from nslab.transitions import Action, DependencyState, Open, PhraseState
from nslab.viz.canvas import svg
from nslab.viz.canvas.style import BLUE, FAINT_INK, ORANGE, RED, RULE, SKY, ink_on
from nslab.viz.drawings.dependencies import arc_levels, draw_dependencies
from nslab.viz.drawings.trees import draw_tree

Probabilities = Mapping[Any, float]
"""From actions, or their names, to numbers between 0 and 1."""
Policy = Callable[[Any], Probabilities]
"""From a state to the probabilities of the next action."""

_MAX_ITEMS = 12  # of a stack or a buffer
_MAX_BARS = 4
_ROW_HEIGHT = 28
_TITLE_WIDTH = 56
_BAR_WIDTH = 120
_BAR_SPACING = 18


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
    parts = [_row("stack", _top_of_stack(state), SKY)]
    if state.buffer is not None:
        parts.append(_row("buffer", _front_of_buffer(state), RULE))
    if action is not None:
        parts.append(_row("next", [str(action)], ORANGE))
    if probabilities is not None:
        parts.append(_bars(probabilities, str(action)))
    if isinstance(state, DependencyState):
        parts.append(_arcs(state, gold, levels))
    elif isinstance(state, PhraseState) and state.stack:
        parts.append(_phrases(state))
    return svg.above(*parts, gap=2)


def levels_needed(parse: object) -> int:
    """The `levels` that keep the words in place while a state's arcs grow into this state's or tree's."""
    if not isinstance(parse, DependencyState | DependencyTree):
        return 0
    arcs = [Arc(head, dependent) for dependent, head in enumerate(parse.heads, start=1) if head is not None]
    return max(arc_levels(len(parse.words), arcs).values(), default=0)


def _top_of_stack(state: Any) -> list[str]:
    names = [_item_name(item, state) for item in state.stack or ()]
    if len(names) > _MAX_ITEMS:
        return ["…", *names[-(_MAX_ITEMS - 1) :]]
    return names


def _front_of_buffer(state: Any) -> list[str]:
    names = [_item_name(item, state) for item in state.buffer or ()]
    if len(names) > _MAX_ITEMS:
        return [*names[: _MAX_ITEMS - 1], "…"]
    return names


def _item_name(item: object, state: Any) -> str:
    """A position is shown as its word, and a tree as its label and words."""
    if isinstance(item, int) and hasattr(state, "words"):
        return "ROOT" if item == 0 else state.words[item - 1]
    if isinstance(item, Tree):
        words = item.leaves()
        if len(words) > 3:
            words = [words[0], "…", words[-1]]
        return f"({item.label} {' '.join(words)})"
    return str(item)


def _title(title: str) -> str:
    return svg.text(0, _ROW_HEIGHT / 2, title, anchor="start", colour=FAINT_INK, size=12)


def _row(title: str, names: Sequence[str], fill: str) -> svg.Drawing:
    x = float(_TITLE_WIDTH)
    parts = [_title(title)]
    for name in names:
        width = svg.text_width(name, 13) + 14
        parts.append(svg.box(x, 3, width, _ROW_HEIGHT - 6, fill, radius=4))
        parts.append(svg.text(x + width / 2, _ROW_HEIGHT / 2, name, colour=ink_on(fill), size=13))
        x += width + 3
    listed = " ".join(names) or "empty"
    return svg.Drawing(x, _ROW_HEIGHT, "".join(parts), f"{title}: {listed}")


def _bars(probabilities: Probabilities, taken: str) -> svg.Drawing:
    """The likeliest actions, and the one taken even if it is not among them."""
    probability_of = _by_name(probabilities)
    shown = sorted(probability_of, key=lambda name: -probability_of[name])[:_MAX_BARS]
    if taken in probability_of and taken not in shown:
        shown[-1] = taken
    labels = [f"{probability_of[name]:.2f} {name}" for name in shown]
    label_x = _TITLE_WIDTH + _BAR_WIDTH + 8
    parts = [_title("model")]
    for number, (name, label) in enumerate(zip(shown, labels)):
        y = _ROW_HEIGHT / 2 + _BAR_SPACING * number
        colour = ORANGE if name == taken else BLUE
        parts.append(svg.box(_TITLE_WIDTH, y - 6, _BAR_WIDTH, 12, RULE, radius=2))
        parts.append(svg.box(_TITLE_WIDTH, y - 6, _BAR_WIDTH * probability_of[name], 12, colour, radius=2))
        parts.append(svg.text(label_x, y, label, anchor="start", size=12, bold=name == taken))
    widest_label = max((svg.text_width(label, 12, bold=True) for label in labels), default=0)
    height = 10 + _BAR_SPACING * _MAX_BARS
    return svg.Drawing(label_x + widest_label, height, "".join(parts), f"model: {', '.join(labels)}")


def _by_name(probabilities: Probabilities) -> dict[str, float]:
    if not isinstance(probabilities, Mapping):
        raise TypeError(f"probabilities map actions to numbers; got {type(probabilities).__name__}")
    by_name = {str(action): float(probability) for action, probability in probabilities.items()}
    for name, probability in by_name.items():
        if not 0 <= probability <= 1.001:
            raise InputError(
                f"the probability of {name} is {probability:.3g}; apply a softmax to the scores first"
            )
    return by_name


def _arcs(state: DependencyState, gold: object, levels: int) -> svg.Drawing:
    """The arcs so far, with the wrong ones marked. The words on the stack are filled."""
    colours: dict[Any, str] = {position: SKY for position in state.stack if position != 0}
    arcs = []
    for dependent, (head, label) in enumerate(zip(state.heads, state.labels), start=1):
        if head is None:
            continue
        shown = "" if label in (None, "_") else str(label)
        if isinstance(gold, DependencyTree):
            gold_arc = (gold.heads[dependent - 1], gold.labels[dependent - 1])
            if (head, label) != gold_arc:
                colours[head, dependent] = RED
                shown = f"× {shown}".strip()
        arcs.append((head, dependent, shown))
    return draw_dependencies(state.words, arcs, colours=colours, levels=levels)


def _phrases(state: PhraseState) -> svg.Drawing:
    """The stack as it would be if every open phrase closed now. Those phrases are filled."""
    items: list[Tree | str] = []  # from the top of the stack down
    open_phrases = 0
    for item in reversed(state.stack):
        if isinstance(item, Open):
            items = [Tree(item.label, reversed(items))]
            open_phrases += 1
        else:
            items.append(item)
    drawings = []
    for item in items:
        if isinstance(item, str):
            drawings.append(_bare_word(item))
        else:
            fills = dict.fromkeys(_right_edge(item, open_phrases), SKY)
            drawings.append(draw_tree(item, colours=fills))
            open_phrases = 0  # they all lie along the right edge of the topmost tree
    forest = svg.beside(*reversed(drawings), gap=20)
    body = forest.at(_TITLE_WIDTH, 10)
    return svg.Drawing(forest.width + _TITLE_WIDTH, forest.height + 10, body, forest.description)


def _bare_word(word: str) -> svg.Drawing:
    width = svg.text_width(word)
    return svg.Drawing(width, 20, svg.text(width / 2, 10, word, colour=BLUE, italic=True), word)


def _right_edge(tree: Tree, count: int) -> list[Address]:
    """The addresses of this many nodes: the root, its last child, that node's last child, and so on."""
    addresses = []
    node: Any = tree
    address: Address = ()
    for _ in range(count):
        addresses.append(address)
        if node.children:
            address = (*address, len(node.children) - 1)
            node = node.children[-1]
    return addresses
