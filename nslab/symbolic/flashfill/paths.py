"""The cheap paths through a version space, and the program that a path stands for."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from nslab.symbolic.flashfill.language import Atom, Concat, Const, Position, SubStr
from nslab.symbolic.flashfill.ranking import ATOM_COST, WORD_COST, Chooser, label_cost
from nslab.symbolic.flashfill.version_space import Dag, Edges, Label, Node, Places, SubStrs, pruned

_Ending = Literal["atom", "symbol", "word"]
"""What a path ends in: a constant's letter or digit ("word"), its punctuation ("symbol"), or anything else."""


class Path(NamedTuple):
    """The labels of some edges in a row, and their cost."""

    cost: float
    labels: tuple[Label, ...]

    @property
    def cuts(self) -> bool:
        """Whether it splits a word or a number in some example."""
        substrings = [label for label in self.labels if isinstance(label, SubStrs)]
        return any(label.starts.cuts or label.ends.cuts for label in substrings)

    @property
    def constants(self) -> set[str]:
        """The letters and digits that it writes without reading them."""
        return {label.string for label in self.labels if isinstance(label, Const) and label.string.isalnum()}

    def concat(self, choose: Chooser, is_favoured: Callable[[Position], bool] = lambda _: False) -> Concat:
        """One program of the path. A favoured position is taken wherever it fits."""

        def pick(places: Places) -> Position:
            favoured = list(filter(is_favoured, places.options))
            return choose(favoured if favoured else places.options)

        atoms: list[Atom] = []
        for label in self.labels:
            previous = atoms[-1] if atoms else None
            if isinstance(label, SubStrs):
                atoms.append(SubStr(label.column, pick(label.starts), pick(label.ends), label.cases[0]))
            elif isinstance(label, Const) and isinstance(previous, Const):
                atoms[-1] = Const(previous.string + label.string)
            else:
                atoms.append(label)
        return Concat(tuple(atoms))


def within(dag: Dag, bound: float) -> Dag | None:
    """The graph without edges that only a path dearer than the bound could use."""
    priced: dict[Node, list[tuple[Node, Label, float]]] = {}
    to_goal: dict[Node, float] = {}
    for node, leaving in reversed(dag.edges.items()):
        priced[node] = [(head, label, label_cost(label)) for head, label in leaving]
        to_goal[node] = min((cost + to_goal[head] for head, _, cost in priced[node]), default=0)

    from_start = {dag.start: 0.0}
    edges: Edges = {}
    for node in dag.edges:
        if node not in from_start:
            continue
        edges[node] = []
        for head, label, cost in priced[node]:
            so_far = from_start[node] + cost
            if so_far + to_goal[head] <= bound:
                from_start[head] = min(so_far, from_start.get(head, so_far))
                edges[node].append((head, label))
    return pruned(edges, dag.goal)


def cheapest_path(dag: Dag) -> Path:
    """What a constant costs depends on what it follows, so a node keeps a cheapest path for each ending."""
    paths: dict[Node, dict[_Ending, Path]] = {node: {} for node in dag.edges}
    paths[dag.start]["atom"] = Path(0, ())
    for node, leaving in dag.edges.items():
        cheapest_here = _cheapest_of(paths[node])
        for head, label in leaving:
            ending = _ending(label)
            if ending == "atom":
                path = cheapest_here
                opening = 0.0
            else:
                path, opening = _before_constant(paths[node], ending)
            cost = path.cost + (opening + label_cost(label))
            if ending not in paths[head] or cost < paths[head][ending].cost:
                paths[head][ending] = Path(cost, (*path.labels, label))
    return _cheapest_of(paths[dag.goal])


def _ending(label: Label) -> _Ending:
    if not isinstance(label, Const):
        return "atom"
    return "word" if label.string[0].isalnum() else "symbol"


def _cheapest_of(paths: dict[_Ending, Path]) -> Path:
    return min(paths.values(), key=lambda path: path.cost)


def _before_constant(paths: dict[_Ending, Path], ending: _Ending) -> tuple[Path, float]:
    """The path to which a character of a constant is best added, and what it pays to open a constant or a word."""

    def opening(previous: _Ending) -> float:
        cost = ATOM_COST if previous == "atom" else 0.0
        if ending == "word" and previous != "word":
            cost += WORD_COST
        return cost

    best = min(sorted(paths), key=lambda previous: paths[previous].cost + opening(previous))
    return paths[best], opening(best)
