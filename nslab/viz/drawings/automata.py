"""Automata as circles and arrows. Graphviz places them, and we draw them, so all text is escaped in one place."""

from collections.abc import Mapping
from typing import Any

from nslab.errors import InputError
from nslab.symbolic import DFA
from nslab.viz.canvas import svg
from nslab.viz.canvas.graphs import (
    MAX_ARROWS,
    MAX_NODES,
    NODE_RADIUS,
    POINTS_PER_INCH,
    place,
    printable,
    ring,
)
from nslab.viz.canvas.style import INK, PAPER, RED, ink_on

_ENTRY = "start"
"""An invisible node, from which an arrow leads to the start state."""


def automaton_dot(dfa: DFA) -> str:
    """The automaton in Graphviz's DOT language. Names and symbols appear only as quoted labels."""
    import graphviz

    def label(text: str) -> str:
        return graphviz.escape(text.replace("&", "&amp;"))  # Graphviz reads entities even in a plain label

    graph = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "nodesep": "0.25", "ranksep": "0.25"},
        node_attr={"fixedsize": "true", "fontname": "Helvetica"},
        edge_attr={"arrowsize": "0.8", "fontname": "Helvetica"},
    )
    graph.node(_ENTRY, "", shape="none", width="0.01", height="0.01")
    node_names = _node_names(dfa)
    for state, name in node_names.items():
        width = max(2 * NODE_RADIUS, svg.text_width(printable(state)) + 22)
        graph.node(
            name,
            label(printable(state)),
            width=f"{width / POINTS_PER_INCH:.2f}",
            height=f"{2 * NODE_RADIUS / POINTS_PER_INCH:.2f}",
            style="bold" if state in dfa.accepting else None,
        )
    graph.edge(_ENTRY, node_names[dfa.start])
    for (tail, head), symbols in _arrow_labels(dfa).items():
        graph.edge(tail, head, label(symbols))
    return str(graph.source)


def draw_automaton(
    dfa: DFA, *, colours: Mapping[Any, Any] | None = None, after: str | None = None
) -> svg.Drawing:
    """An accepting state has a double ring. `after` marks the state that a word ends in, and its last arrow."""
    labels = _arrow_labels(dfa)
    if len(dfa.states) > MAX_NODES or len(labels) > MAX_ARROWS:
        raise InputError(
            f"a drawing holds at most {MAX_NODES} states and {MAX_ARROWS} arrows; minimise first"
        )
    colours = colours or {}
    previous, current = _last_arrow(dfa, after)
    graph = place(automaton_dot(dfa))

    parts = []
    for ends, edge in graph.edges.items():
        marked = ends == (previous, current)
        parts.append(graph.arrow(edge, marked=marked))
        if ends in labels:
            x, y = graph.point(edge["lp"])  # the label's position
            parts.append(svg.text(x, y, labels[ends], colour=RED if marked else INK, bold=marked))

    states = {name: state for state, name in _node_names(dfa).items()}
    for node in graph.nodes:
        if node["name"] == _ENTRY:
            continue
        state = states[node["name"]]
        centre = graph.point(node["pos"])
        half_width = float(node["width"]) * POINTS_PER_INCH / 2
        if node["name"] == current:
            parts.append(ring(centre, half_width, RED, offset=4, thickness=3.5))
        fill = colours.get(state, PAPER)
        parts.append(_state(printable(state), centre, half_width, fill, accepting=state in dfa.accepting))

    noun = "state" if len(states) == 1 else "states"
    return svg.Drawing(graph.width, graph.height, "".join(parts), f"an automaton of {len(states)} {noun}")


def _state(label: str, centre: svg.Point, half_width: float, colour: Any, *, accepting: bool) -> str:
    from matplotlib.colors import to_hex

    fill = to_hex(colour)
    markup = ring(centre, half_width, INK, fill=fill)
    if accepting:
        markup += ring(centre, half_width, ink_on(fill), offset=-3.5)
    return markup + svg.text(*centre, label, colour=ink_on(fill))


def _node_names(dfa: DFA) -> dict[Any, str]:
    """What Graphviz calls each state."""
    return {state: f"s{number}" for number, state in enumerate(dfa.states)}


def _last_arrow(dfa: DFA, word: str | None) -> tuple[str | None, str | None]:
    """The last two nodes that a word passes through. After a missing transition, it is at no node."""
    if word is None:
        return None, None
    node_names = _node_names(dfa)
    visited = [_ENTRY, *map(node_names.get, dfa.run(word))]
    return visited[-2], visited[-1]


def _arrow_labels(dfa: DFA) -> dict[tuple[str, str], str]:
    """One label for all the symbols that lead from one node to another."""
    node_names = _node_names(dfa)
    symbols: dict[tuple[str, str], list[str]] = {}
    for state, row in dfa.transitions.items():
        for symbol, target in sorted(row.items()):
            ends = (node_names[state], node_names[target])
            visible_symbol = printable(symbol.replace(" ", "␣"))
            symbols.setdefault(ends, []).append(visible_symbol)
    return {ends: printable(", ".join(group)) for ends, group in symbols.items()}
