"""Automata as circles and arrows. Graphviz places them, and we draw them, so all text is escaped in one place."""

from collections.abc import Mapping
from typing import Any

from nslab.errors import InputError
from nslab.symbolic import DFA
from nslab.viz.canvas import svg
from nslab.viz.canvas.graphs import MAX_ARROWS, MAX_NODES, POINTS_PER_INCH, RADIUS, place, printable, ring
from nslab.viz.canvas.style import INK, PAPER, RED, ink_on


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
    graph.node("start", "", shape="none", width="0.01", height="0.01")
    for number, state in enumerate(dfa.states):
        width = max(2 * RADIUS, svg.text_width(printable(state)) + 22)
        graph.node(
            f"s{number}",
            label(printable(state)),
            width=f"{width / POINTS_PER_INCH:.2f}",
            height=f"{2 * RADIUS / POINTS_PER_INCH:.2f}",
            style="bold" if state in dfa.accepting else None,
        )
    graph.edge("start", f"s{dfa.states.index(dfa.start)}")
    for (tail, head), symbols in _arrows(dfa).items():
        graph.edge(tail, head, label(symbols))
    return str(graph.source)


def draw_automaton(
    dfa: DFA, *, colours: Mapping[Any, Any] | None = None, after: str | None = None
) -> svg.Drawing:
    """An accepting state has a double ring. `after` marks the state that a word ends in, and its last arrow."""
    from matplotlib.colors import to_hex

    if len(dfa.states) > MAX_NODES or len(arrows := _arrows(dfa)) > MAX_ARROWS:
        raise InputError(
            f"a drawing holds at most {MAX_NODES} states and {MAX_ARROWS} arrows; minimise first"
        )
    states = {f"s{number}": state for number, state in enumerate(dfa.states)}
    ids = {state: name for name, state in states.items()}
    taken = () if after is None else ("start", *map(ids.get, dfa.run(after)))[-2:]
    graph, parts = place(automaton_dot(dfa)), []
    for ends, edge in graph.edges.items():
        parts.append(graph.arrow(edge, marked=ends == taken))
        if ends in arrows:
            colour = RED if ends == taken else INK
            parts.append(svg.text(*graph.point(edge["lp"]), arrows[ends], colour=colour, bold=ends == taken))
    for node in graph.nodes:
        if node["name"] in states:
            state, centre = states[node["name"]], graph.point(node["pos"])
            half = float(node["width"]) * POINTS_PER_INCH / 2
            fill = to_hex((colours or {}).get(state, PAPER))
            if node["name"] in taken[1:]:
                parts.append(ring(centre, half, 4, "none", RED, 3.5))
            parts.append(ring(centre, half, 0, fill, INK, 1.2))
            if state in dfa.accepting:
                parts.append(ring(centre, half, -3.5, "none", ink_on(fill), 1.2))
            parts.append(svg.text(*centre, printable(state), colour=ink_on(fill)))
    description = f"an automaton of {len(states)} state{'s' * (len(states) != 1)}"
    return svg.Drawing(graph.width, graph.height, "".join(parts), description)


def _arrows(dfa: DFA) -> dict[tuple[str, str], str]:
    """One label for all the symbols that lead from one node to another."""
    ids = {state: f"s{number}" for number, state in enumerate(dfa.states)}
    symbols: dict[tuple[str, str], list[str]] = {}
    for state, row in dfa.transitions.items():
        for symbol, target in sorted(row.items()):
            symbols.setdefault((ids[state], ids[target]), []).append(printable(symbol.replace(" ", "␣")))
    return {ends: printable(", ".join(group)) for ends, group in symbols.items()}
