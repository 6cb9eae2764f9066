"""A morphological analyser that is learned from words and their dictionary forms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from os.path import commonprefix

from nslab.errors import InputError

Analysis = tuple[str, ...]
"""A stem, and then its suffixes. Together they spell the word."""


class Analyser:
    """Cuts a word into a known stem and known suffixes. It knows neither prefixes nor compounds.

    >>> Analyser({"ev": 3, "evle": 1}, ["ler", "de", "r"]).analyse("evlerde")
    [('evle', 'r', 'de'), ('ev', 'ler', 'de')]
    """

    def __init__(self, stems: Mapping[str, int], suffixes: Iterable[str]) -> None:
        self.stems = dict(stems)
        """Each stem, with the number of training tokens that had it."""
        self.suffixes = frozenset(suffixes)
        if "" in self.stems or "" in self.suffixes:
            raise InputError("a stem or suffix must have at least one letter")
        self._longest_stem = max(map(len, self.stems), default=0)
        self._longest_suffix = max(map(len, self.suffixes), default=0)

    @classmethod
    def from_lemmas(cls, tokens: Iterable[tuple[str, str]], *, min_stems: int = 3) -> "Analyser":
        """Learn from (token, lemma) pairs. A token's stem is the beginning that it shares with its lemma.

        What is left is an ending. An ending is a suffix if it follows at least `min_stems` different stems,
        unless it is two endings in a row, each of which follows more stems than it does.
        """
        stems: Counter[str] = Counter()
        stems_before: defaultdict[str, set[str]] = defaultdict(set)
        for (token, lemma), count in Counter(tokens).items():
            stem = commonprefix([token, lemma])
            if len(stem) < 2 or 2 * len(stem) < len(lemma):  # as "went" is to "go"
                stem = token
            stems[stem] += count
            ending = token.removeprefix(stem)
            if ending:
                stems_before[ending].add(stem)
        stem_counts = Counter({ending: len(before) for ending, before in stems_before.items()})
        frequent = [ending for ending, count in stem_counts.items() if count >= min_stems]
        return cls(stems, [ending for ending in frequent if not _is_two_endings(ending, stem_counts)])

    def analyse(self, word: str, limit: int = 3, *, max_suffixes: int = 6) -> list[Analysis]:
        """One analysis for each stem that fits, longest stem first, and at most `limit` of them.

        Each has as few suffixes as it can; of those ways, the one with its longer suffixes first.
        """
        if limit < 1:
            raise InputError(f"limit must be 1 or more; got {limit}")
        if len(word) > self._longest_stem + max_suffixes * self._longest_suffix:
            return []
        endings: dict[int, Analysis] = {len(word): ()}  # for a position, the suffixes that spell the rest
        analyses = []
        for start in range(len(word), 0, -1):
            ways = []
            last_end = min(len(word), start + self._longest_suffix)
            for end in range(last_end, start, -1):
                if end in endings and word[start:end] in self.suffixes:
                    ways.append((word[start:end], *endings[end]))
            if ways:
                endings[start] = min(ways, key=len)
            stem = word[:start]
            if start in endings and len(endings[start]) <= max_suffixes and stem in self.stems:
                analyses.append((stem, *endings[start]))
        return analyses[:limit]

    def __repr__(self) -> str:
        return f"<Analyser: {len(self.stems):,} stems, {len(self.suffixes):,} suffixes>"


def _is_two_endings(ending: str, stem_counts: Counter[str]) -> bool:
    """Whether it can be cut into two endings that each follow more stems than it does."""
    for cut in range(1, len(ending)):
        first = ending[:cut]
        second = ending[cut:]
        if min(stem_counts[first], stem_counts[second]) > stem_counts[ending]:
            return True
    return False
