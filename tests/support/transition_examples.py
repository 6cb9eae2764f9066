"""Small trees, two transition systems that the library does not have, and a search of every derivation."""

from functools import cache
from typing import NamedTuple

from nslab.structures import DependencyTree, Tree
from nslab.transitions import Action, DependencySystem, TransitionSystem

CONTROL = DependencyTree(
    "He has good control .".split(), [2, 0, 4, 2, 2], ["nsubj", "root", "amod", "obj", "punct"]
)
CAT = Tree.from_string("(S (NP The hungry cat) (VP meows) .)")
TAGGED_CAT = Tree.from_string(
    "(S (NP (DT the) (JJ old) (JJ grey) (NN cat)) (VP (VBZ wants) (S (VP (TO to) (VB go)))))"
)


class ArcEager(DependencySystem):
    """A system from outside the library (Nivre 2003). It inherits the search for `reachable`."""

    moves = ("SHIFT", "LEFT", "RIGHT", "POP")
    labelled = ("LEFT", "RIGHT")

    def legal(self, state):
        top = state.stack[-1]
        moves = {"SHIFT", "RIGHT"} if state.buffer else set()
        if top and state.heads[top - 1] is not None:
            moves.add("POP")
        elif top and state.buffer:
            moves.add("LEFT")
        return moves

    def step(self, state, action):
        if action.move == "SHIFT":
            return state.shift()
        if action.move == "RIGHT":
            return state.attach(state.stack[-1], state.buffer[0], action.label).shift()
        if action.move == "LEFT":
            state = state.attach(state.buffer[0], state.stack[-1], action.label)
        return state._replace(stack=state.stack[:-1])

    def oracle(self, tree):
        raise NotImplementedError


class Pile(NamedTuple):
    stack: tuple
    buffer: tuple


class Flat(TransitionSystem):
    """A system with a state of its own, and nothing but the required methods."""

    moves = ("TAKE",)

    def start(self, words):
        return Pile((), tuple(words))

    def legal(self, state):
        return ["TAKE"] if state.buffer else []

    def step(self, state, action):
        return Pile(state.stack + state.buffer[:1], state.buffer[1:])

    def result(self, state):
        return Tree("S", state.stack)

    def oracle(self, tree):
        return [Action("TAKE")] * len(tree.leaves())


def futures(system, start, labels, allowed=lambda state: True):
    """By brute force: each state that can be reached, with the final states that can be reached from it."""
    found = {}

    @cache
    def finals(state):
        actions = []
        for move in system.legal(state):
            if move in system.labelled:
                actions += [Action(move, label) for label in labels[move]]
            else:
                actions.append(Action(move))
        afters = filter(allowed, (system.apply(state, action) for action in actions))
        found[state] = set().union(*map(finals, afters)) if actions else {state}
        return found[state]

    finals(start)
    return found
