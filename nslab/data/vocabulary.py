"""Words to integers and back."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import SupportsInt

from nslab.data.corpus import Tokens

PAD, BOS, EOS, UNK = range(4)
_SPECIAL = ("<pad>", "<s>", "</s>", "<unk>")


class Vocabulary:
    """Four special tokens, then the words seen `min_count` times or more, commonest first."""

    def __init__(self, sentences: Iterable[Sequence[str]], min_count: int = 1) -> None:
        counts: Counter[str] = Counter()
        for sentence in sentences:
            counts.update(_tokens(sentence))
        kept = [word for word, count in counts.items() if count >= min_count and word not in _SPECIAL]
        kept.sort(key=lambda word: (-counts[word], word))
        self.words = (*_SPECIAL, *kept)
        self._ids = {word: index for index, word in enumerate(self.words) if index >= len(_SPECIAL)}

    def __len__(self) -> int:
        return len(self.words)

    def __contains__(self, word: object) -> bool:
        return word in self._ids

    def encode(self, sentence: Sequence[str]) -> list[int]:
        """The ids of the words, followed by `EOS`."""
        return [self._ids.get(word, UNK) for word in _tokens(sentence)] + [EOS]

    def decode(self, ids: Iterable[SupportsInt]) -> Tokens:
        """The words before the first `EOS`."""
        before_end = takewhile(lambda index: index != EOS, map(int, ids))
        return tuple(self.words[index] for index in before_end)


def _tokens(sentence: Sequence[str]) -> Sequence[str]:
    if isinstance(sentence, str):
        raise TypeError(f"expected a sequence of words, not one string: write {sentence!r}.split()")
    return sentence
