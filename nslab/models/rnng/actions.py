"""The top-down system's actions as numbers: which are legal, and what each does to a neural stack."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nslab.data.vocabulary import PAD, Vocabulary
from nslab.errors import InputError
from nslab.structures import Tree
from nslab.transitions import Action, Open, PhraseState, TopDown

CLOSE, WORD, FIRST_LABEL = range(3)
"""The numbers of REDUCE, of GEN or SHIFT, and of the first NT."""


class Derivation(NamedTuple):
    """Arrays with a row for each step."""

    words: np.ndarray
    """The id of the word that is pushed, or `PAD`."""
    brackets: np.ndarray
    """The id of the bracket that is opened or closed, or 0."""
    pops: np.ndarray
    pushes: np.ndarray
    actions: np.ndarray
    unread: np.ndarray
    """How many words were in the buffer."""
    legal: np.ndarray
    """Booleans [steps, actions]."""
    trees: np.ndarray
    """Which tree of the batch the step belongs to."""


class ActionTable:
    """`actions` lists REDUCE, then GEN or SHIFT, then an NT for each of the sorted `labels`."""

    def __init__(
        self, system: TopDown, vocabulary: Vocabulary, labels: Iterable[str], *, composes: bool
    ) -> None:
        if isinstance(labels, str):
            raise TypeError(f"the labels go in a list: write {labels!r}.split()")
        self.system, self.vocabulary, self.composes = system, vocabulary, composes
        self.labels = tuple(sorted(set(labels)))
        if not self.labels:
            raise InputError("an RNN grammar needs at least one phrase label")
        nt, word, reduce = system.moves
        self.actions = (Action(reduce), Action(word), *(Action(nt, label) for label in self.labels))
        self.brackets = 1 + 2 * len(self.labels)
        self._label_ids = {label: index for index, label in enumerate(self.labels)}
        self._remembered: dict[Tree, Derivation] = {}

    def __len__(self) -> int:
        return len(self.actions)

    def word_id(self, word: str) -> int:
        return self.vocabulary.encode([word])[0]

    def label_id(self, label: str | None) -> int:
        if label not in self._label_ids:
            raise InputError(
                f"the model has no phrase label {label!r}; its labels are {', '.join(self.labels)}. "
                "If that is a part-of-speech tag, remove the tags with split_tags"
            )
        return self._label_ids[label]

    def legal(self, states: Iterable[PhraseState]) -> np.ndarray:
        """Booleans [states, actions]. A generative model is not told whether any words remain: that is its choice."""
        if self.system.generative:
            states = (state if state.buffer is None else state._replace(buffer=None) for state in states)
        kinds: dict[frozenset[str], int] = {}
        rows = [kinds.setdefault(self.system.legal(state), len(kinds)) for state in states]
        masks = [[action.move in moves for action in self.actions] for moves in kinds]
        return np.array(masks, dtype=bool).reshape(-1, len(self))[rows]

    def effect(self, state: PhraseState, action: Action) -> tuple[int, int, int]:
        """The word and the bracket that an action brings to the neural stack, and how many items it pops."""
        if action.move == "NT":
            return PAD, 1 + 2 * self.label_id(action.label), 0
        if action.move == "REDUCE":
            pops = 1
            while not isinstance(item := state.stack[-pops], Open):
                pops += 1
            return PAD, 2 + 2 * self.label_id(item.label), pops if self.composes else 0
        return self.word_id(state.buffer[0] if state.buffer else str(action.label)), 0, 0

    def derive(self, trees: Sequence[Tree], *, remember: bool = False) -> Derivation:
        """The trees' derivations end to end, so that nothing is padded. A step after each one empties the stack."""
        if isinstance(trees, Tree):
            raise TypeError("the trees go in a list: write [tree]")
        if not len(trees):
            raise InputError("there are no trees to score")
        parts = [self._remembered.get(tree) or self._derive(tree) for tree in trees]
        if remember:
            self._remembered.update(zip(trees, parts))
        owners = np.repeat(np.arange(len(parts)), [len(part.pops) for part in parts])
        return Derivation(*map(np.concatenate, zip(*parts)))._replace(trees=owners)

    def leading_to(self, state: PhraseState) -> Derivation:
        """The steps that built a state's stack."""
        actions, words = [], []
        for item in state.stack:
            if isinstance(item, Tree):
                actions += self.system.oracle(item)
                words += item.leaves()
            elif isinstance(item, Open):
                actions.append(Action("NT", item.label))
            else:
                actions.append(Action("GEN", item) if self.system.generative else Action("SHIFT"))
                words.append(item)
        return self._play(PhraseState((), (*words, *(state.buffer or ()))), actions, clear=False)

    def _derive(self, tree: Tree) -> Derivation:
        actions = self.system.oracle(tree)
        return self._play(self.system.start(tree.leaves()), actions, clear=True)

    def _play(self, state: PhraseState, actions: list[Action], *, clear: bool) -> Derivation:
        rows, states = [], []
        for action in actions:
            if action.move == "NT":
                number = FIRST_LABEL + self.label_id(action.label)
            else:
                number = CLOSE if action.move == "REDUCE" else WORD
            rows.append((*self.effect(state, action), True, number, len(state.buffer or ())))
            states.append(state)
            state = self.system.step(state, action)
        if clear:
            rows.append((PAD, 0, 1 if self.composes else len(actions), False, CLOSE, 0))
            states.append(state)
        words, brackets, pops, pushes, numbers, unread = np.array(rows, dtype=np.int64).reshape(-1, 6).T
        return Derivation(
            words, brackets, pops, pushes, numbers, unread, self.legal(states), np.zeros_like(pops)
        )
