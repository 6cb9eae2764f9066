"""Widgets for any transition system: one to watch a derivation, and one to play it."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any

from nslab.errors import InputError
from nslab.structures import DependencyTree, Tree
from nslab.transitions import Action, DependencyState, TransitionSystem
from nslab.transitions.system import words_of
from nslab.viz.canvas.svg import beside
from nslab.viz.drawings.dependencies import draw_dependencies
from nslab.viz.drawings.states import Probabilities, draw_state
from nslab.viz.drawings.trees import draw_tree
from nslab.viz.widgets.stepper import MAX_FRAMES, Stepper
from nslab.viz.widgets.views import Picture, error_message, mime_bundle, paragraph

Model = Callable[[Any], Probabilities]


class TransitionStepper(Stepper):
    """A derivation, with a frame for each state.

    `sentence` is a gold tree or a list of words; without `actions`, the oracle supplies them. `probabilities` is a
    function of the state, or a list with an entry for each action. Without a kernel, the reader sees the frame
    numbered `still`, by default two thirds of the way through.
    """

    def __init__(
        self,
        system: TransitionSystem,
        sentence: Tree | DependencyTree | Sequence[str],
        actions: Iterable[Action | str] | None = None,
        *,
        probabilities: Model | Sequence[Probabilities] | None = None,
        still: int | None = None,
        seconds: float = 1.0,
    ) -> None:
        gold = sentence if isinstance(sentence, Tree | DependencyTree) else None
        if actions is None and gold is None:
            raise InputError(
                "give a tree, so that the oracle can find the actions; or give words and actions"
            )
        if isinstance(actions, str):
            raise TypeError(f"the actions go in a list: write {actions!r}.split()")
        taken = list(map(Action.of, islice(system.oracle(gold) if actions is None else actions, MAX_FRAMES)))
        if len(taken) == MAX_FRAMES:
            raise InputError(f"a stepper holds at most {MAX_FRAMES} frames; choose a shorter sentence")
        words = words_of(sentence) if isinstance(sentence, Tree | DependencyTree) else sentence
        states = list(system.states(words, taken))
        if callable(probabilities):
            probabilities = [probabilities(state) for state in states[:-1]]
        if probabilities is not None and len(probabilities) != len(taken):
            raise InputError(f"there are {len(taken)} actions but {len(probabilities)} sets of probabilities")
        chances = [None] * len(taken) if probabilities is None else probabilities
        ending = "(finished)" if system.is_final(states[-1]) else "?"
        last: Probabilities | None = None if probabilities is None else {}
        levels = _levels(states[-1])
        frames = (
            draw_state(state, action, probabilities=chance, gold=gold, levels=levels)
            for state, action, chance in zip(states, [*map(str, taken), ending], [*chances, last])
        )
        super().__init__(frames, still=2 * len(taken) // 3 if still is None else still, seconds=seconds)


class TransitionGame:
    """The stepper's play mode: the reader picks each move, and is told when the gold tree is lost.

    Labels are filled in for the reader, unless `ask_labels` is set. `probabilities` is a function of the state.
    `.actions` and `.state` say what has been played.
    """

    def __init__(
        self,
        system: TransitionSystem,
        gold: Tree | DependencyTree,
        *,
        probabilities: Model | None = None,
        ask_labels: bool = False,
    ) -> None:
        import ipywidgets

        words = words_of(gold)
        if not system.moves:
            raise InputError(f"{type(system).__name__} must list its `moves`, since each one gets a button")
        self._system, self._gold, self._model, self._ask = system, gold, probabilities, ask_labels
        labels = [node.label for node in gold.subtrees()] if isinstance(gold, Tree) else gold.labels
        self._labels, self._words = sorted(set(labels)), sorted(set(words))
        self._goal = (draw_tree(gold) if isinstance(gold, Tree) else draw_dependencies(gold)).captioned(
            "gold tree"
        )
        self.actions: list[Action] = []
        self._states = [system.start(words)]
        self._losses = [
            "" if system.reachable(self.state, gold) else "No actions of this system build the gold tree."
        ]
        narrow = {"width": "auto"}
        self.buttons = {move: ipywidgets.Button(description=move, layout=narrow) for move in system.moves}
        self.label = ipywidgets.Dropdown(options=self._labels, description="label", layout=narrow)
        self.back = ipywidgets.Button(description="Undo", layout=narrow | {"margin": "2px 2px 2px 24px"})
        self.again = ipywidgets.Button(description="Start again", layout=narrow)
        self.status, self.view = ipywidgets.HTML(), ipywidgets.HTML()
        for move, button in self.buttons.items():
            button.on_click(lambda _, move=move: self._guarded(lambda: self.play(self._choose(move))))
        self.back.on_click(lambda _: self._guarded(self.undo))
        self.again.on_click(lambda _: self._guarded(lambda: self.undo(len(self.actions))))
        controls = [*self.buttons.values(), *[self.label] * ask_labels, self.back, self.again]
        self.widget = ipywidgets.VBox(
            [ipywidgets.HBox(controls, layout={"flex_flow": "row wrap"}), self.status, self.view]
        )
        self._still = self._redraw()

    @property
    def state(self) -> Any:
        return self._states[-1]

    def play(self, action: Action | str) -> None:
        """Take an action, as a button would."""
        system, action = self._system, Action.of(action)
        after, loss = system.apply(self.state, action), self._losses[-1]
        if not loss and not system.reachable(after, self._gold):
            legal = [move for move in system.moves if move in system.legal(self.state)]
            safe = [str(best) for best, keeps in map(self._best, legal) if keeps]
            loss = f"The gold tree is lost: action {len(self.actions) + 1}, {action}, put it out of reach."
            loss += f" {' or '.join(safe)} would have kept it." if safe else ""
        self.actions.append(action)
        self._states.append(after)
        self._losses.append(loss)
        self._redraw()

    def undo(self, count: int = 1) -> None:
        """Take back the last actions."""
        kept = max(0, len(self.actions) - count)
        del self.actions[kept:], self._states[kept + 1 :], self._losses[kept + 1 :]
        self._redraw()

    def _choose(self, move: str) -> Action:
        if self._ask and move in self._system.labelled:
            with suppress(InputError):  # a move that generates a word takes no label from the list
                self._system.apply(self.state, Action(move, self.label.value))
                return Action(move, self.label.value)
        return self._best(move)[0]

    def _best(self, move: str) -> tuple[Action, bool]:
        """The move with the label that does most for the gold tree, and whether that tree stays in reach."""
        system, gold = self._system, self._gold
        blank = Action(move, "?" if move in system.labelled else None)
        outcomes: dict[Any, Action] = {}
        for action in [blank, *(Action(move, label) for label in self._labels + self._words)]:
            with suppress(InputError):
                outcomes.setdefault(system.apply(self.state, action), action)
        for after, action in outcomes.items():
            if not self._losses[-1] and system.reachable(after, gold):
                return action, True
        best = max(outcomes, key=lambda after: _right_arcs(after, gold), default=None)
        return outcomes.get(best, blank), False

    def _guarded(self, callback: Callable[[], None]) -> None:
        try:
            callback()
        except Exception as error:  # raised in a widget's callback, it would be shown nowhere
            self.status.value = paragraph(error_message(error), "alert")

    def _redraw(self) -> Picture:
        legal = self._system.legal(self.state)
        for move, button in self.buttons.items():
            button.disabled = move not in legal
        self.back.disabled = self.again.disabled = not self.actions
        news = "The gold tree can still be reached." if legal else "You have built the gold tree."
        played = " ".join(map(str, self.actions)) or "none yet"
        self.status.value = paragraph(self._losses[-1] or news, "alert" if self._losses[-1] else "status")
        chances = self._model(self.state) if self._model and legal else None
        drawing = draw_state(self.state, probabilities=chances, gold=self._gold, levels=_levels(self._gold))
        picture = Picture.of(beside(self._goal, drawing.captioned("your parse")))
        self.view.value = picture.html(drawing.description) + paragraph(f"Actions: {played}", "log")
        return picture

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return mime_bundle(self.widget, self._still, f"<TransitionGame: {' '.join(words_of(self._gold))}>")


def _right_arcs(state: object, gold: object) -> int:
    if not isinstance(state, DependencyState) or not isinstance(gold, DependencyTree):
        return 0
    return sum(mine == its for mine, its in zip(zip(state.heads, state.labels), zip(gold.heads, gold.labels)))


def _levels(parse: object) -> int:
    """How many levels of arcs to keep room for, so that the words stay put as the tree grows."""
    if not isinstance(parse, DependencyState | DependencyTree):
        return 0
    arcs = [(head, word) for word, head in enumerate(parse.heads, 1) if head is not None]
    bare, one, full = (
        draw_dependencies(parse.words, some, levels=n).height for some, n in [([], 0), ([], 1), (arcs, 0)]
    )
    return round((full - bare) / (one - bare))
