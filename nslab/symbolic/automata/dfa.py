"""Deterministic finite automata. A symbol is one character, and a word is a string."""

import random
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from nslab.errors import InputError

MAX_COUNTS = 1_000_000
MAX_LENGTH = 10_000


class DFA:
    """`transitions[state][symbol]` is the next state. A state is anything hashable but `None`.

    A missing transition leads to `None`, which rejects whatever follows. The alphabet is the symbols of the
    transitions, and any others in `alphabet`. Treat an automaton as read-only; it copies its arguments.
    """

    def __init__(
        self,
        transitions: Mapping[Any, Mapping[str, Any]],
        start: Hashable,
        accepting: Iterable[Hashable],
        *,
        alphabet: Iterable[str] = "",
    ) -> None:
        if not isinstance(transitions, Mapping) or not all(
            isinstance(row, Mapping) for row in transitions.values()
        ):
            raise InputError('transitions must be a dict of dicts, such as {"even": {"1": "odd"}, "odd": {}}')
        self.transitions: dict[Any, dict[str, Any]] = {state: dict(row) for state, row in transitions.items()}
        if None in self.transitions:
            raise InputError("None cannot be a state: it stands for having followed a missing transition")
        if isinstance(accepting, str) or not isinstance(accepting, Iterable):
            raise InputError(f"accepting must be a collection of states, such as {{{accepting!r}}}")
        self.start: Any = self._known(start, "the start")
        self.accepting = frozenset(self._known(state, "an accepting state") for state in accepting)
        symbols = set(alphabet).union(*self.transitions.values())
        for symbol in symbols:
            if not isinstance(symbol, str) or len(symbol) != 1:
                raise InputError(f"a symbol must be a string of one character; got {symbol!r}")
        self.alphabet = "".join(sorted(symbols))
        for state, row in self.transitions.items():
            for symbol, target in row.items():
                self._known(target, f"the target of {state!r} on {symbol!r}")

    def _known(self, state: Any, role: str) -> Any:
        if not isinstance(state, Hashable) or state not in self.transitions:
            raise InputError(f"{role}, {state!r}, is not a state: it has no row in the transitions")
        return state

    @property
    def states(self) -> tuple[Any, ...]:
        return tuple(self.transitions)

    def step(self, state: Any, symbol: str) -> Any:
        """The next state, or `None` if there is none."""
        return None if state is None else self.transitions[state].get(symbol)

    def run(self, word: str) -> list[Any]:
        """The state after each prefix of the word, from the empty one to the whole."""
        path = [self.start]
        for symbol in word:
            if not isinstance(symbol, str) or len(symbol) != 1 or symbol not in self.alphabet:
                raise InputError(f"{symbol!r} is not in the alphabet, {self.alphabet!r}")
            path.append(self.step(path[-1], symbol))
        return path

    def accepts(self, word: str) -> bool:
        return self.run(word)[-1] in self.accepting

    def minimise(self) -> "DFA":
        """The smallest automaton for the same language that has every transition (Moore 1956).

        Its states are numbered breadth first, so two automata for one language and alphabet come out equal.
        """
        states, seen = [self.start], {self.start}
        for state in states:
            for symbol in self.alphabet:
                if (target := self.step(state, symbol)) not in seen:
                    seen.add(target)
                    states.append(target)
        block = {state: int(state in self.accepting) for state in states}
        while True:
            numbers: dict[tuple[int, ...], int] = {}
            finer = {}
            for state in states:
                signature = (block[state], *(block[self.step(state, symbol)] for symbol in self.alphabet))
                finer[state] = numbers.setdefault(signature, len(numbers))
            settled, block = len(numbers) == len(set(block.values())), finer
            if settled:
                break
        rows = {block[s]: {symbol: block[self.step(s, symbol)] for symbol in self.alphabet} for s in states}
        return DFA(rows, 0, {block[state] for state in states if state in self.accepting})

    def counterexample(self, other: "DFA") -> str | None:
        """The first of the shortest words that just one of the two accepts, or `None`. It may be `""`.

        An automaton rejects a word with a symbol that only the other knows.
        """
        alphabet = sorted(set(self.alphabet + other.alphabet))
        pairs = [(self.start, other.start)]
        came_from: dict[Any, Any] = {pairs[0]: None}
        for pair in pairs:
            if (pair[0] in self.accepting) != (pair[1] in other.accepting):
                backwards = []
                while came_from[pair]:
                    pair, symbol = came_from[pair]
                    backwards.append(symbol)
                return "".join(reversed(backwards))
            for symbol in alphabet:
                if (target := (self.step(pair[0], symbol), other.step(pair[1], symbol))) not in came_from:
                    came_from[target] = pair, symbol
                    pairs.append(target)
        return None

    def equivalent(self, other: "DFA") -> bool:
        """Whether the two accept the same words."""
        return self.counterexample(other) is None

    def count(self, length: int, *, accepted: bool = True) -> int:
        """How many words of this length are accepted, or else rejected."""
        return self._endings(length, accepted)[length][self.start]

    def sample(
        self, length: int, size: int, *, accepted: bool = True, rng: random.Random | None = None
    ) -> list[str]:
        """Uniform draws, with replacement, from the accepted (or rejected) words of this length."""
        if not isinstance(size, int) or size < 0:
            raise InputError(f"size must be a whole number, 0 or more; got {size!r}")
        endings, draw = self._endings(length, accepted), (rng or random).randrange
        if not endings[length][self.start]:
            raise InputError(
                f"the automaton {'accepts' if accepted else 'rejects'} no word of length {length}"
            )
        words = []
        for _ in range(size):
            state, rank, word = self.start, draw(endings[length][self.start]), []
            for left in reversed(range(length)):  # spell the word that has this rank in dictionary order
                for symbol in self.alphabet:
                    target = self.step(state, symbol)
                    if rank < endings[left][target]:
                        break
                    rank -= endings[left][target]
                state = target
                word.append(symbol)
            words.append("".join(word))
        return words

    def _endings(self, length: int, accepted: bool) -> list[dict[Any, int]]:
        """Entry [n][state] counts the words of n symbols that lead from that state to the wanted verdict."""
        longest = min(MAX_LENGTH, MAX_COUNTS // len(self.transitions))
        if not isinstance(length, int) or not 0 <= length <= longest:
            raise InputError(f"length must be a whole number from 0 to {longest:,}; got {length!r}")
        targets = {s: [self.step(s, symbol) for symbol in self.alphabet] for s in (*self.transitions, None)}
        table = [{state: int((state in self.accepting) == accepted) for state in targets}]
        for _ in range(length):
            table.append({state: sum(table[-1][t] for t in row) for state, row in targets.items()})
        return table

    def __eq__(self, other: object) -> bool:
        """The same states, under the same names. For the same language, see `equivalent`."""
        return isinstance(other, DFA) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.start, self.accepting, self.alphabet))

    def __repr__(self) -> str:
        accepting = [state for state in self.transitions if state in self.accepting]
        return f"DFA({self.transitions!r}, {self.start!r}, {accepting!r}, alphabet={self.alphabet!r})"

    def _repr_svg_(self) -> str | None:
        from nslab.viz.drawings.automata import draw_automaton

        try:
            return draw_automaton(self).svg
        except InputError:  # too large to draw: the notebook shows the transitions
            return None
