"""The merges of a byte-pair tokenizer (Sennrich et al. 2016), from the tokenizers library."""

import json
import logging
from collections import Counter
from collections.abc import Iterable

from nslab.errors import InputError

log = logging.getLogger(__name__)


def subword_merges(words: Iterable[str], count: int) -> list[tuple[str, str]]:
    """Up to `count` pairs of pieces to join, in order, starting from the characters of running words.

    Without the tokenizers package, they only spell out the commonest beginnings of words.
    """
    if isinstance(words, str) or count < 0:
        raise InputError("merges need a list of words, not one string, and a count of 0 or more")
    words = list(words)
    try:
        from tokenizers import Tokenizer, models, trainers
    except ImportError:
        log.warning(
            "Byte-pair encoding: the commonest beginnings of words stand in for its merges "
            "(an optional package is missing; run `pip install tokenizers`).",
            extra={"dataset": "tokenizers", "origin": "builtin"},
        )
        return _commonest_beginnings(words, count)
    tokenizer = Tokenizer(models.BPE())
    size = len(set("".join(words))) + count
    tokenizer.train_from_iterator(words, trainers.BpeTrainer(vocab_size=size, show_progress=False))
    merges = json.loads(tokenizer.to_str())["model"]["merges"]
    return [(left, right) for left, right in merges[:count]]


def _commonest_beginnings(words: list[str], count: int) -> list[tuple[str, str]]:
    beginnings: Counter[str] = Counter()
    for word in words:
        beginnings.update(word[:end] for end in range(2, len(word) + 1))
    commonest = sorted(beginnings, key=lambda piece: (-beginnings[piece], len(piece), piece))
    return [(piece[:-1], piece[-1]) for piece in commonest[:count]]
