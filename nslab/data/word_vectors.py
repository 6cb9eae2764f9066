"""Pretrained word vectors: the input table of MiniLM (Wang et al. 2020), without the network above it."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from nslab.data import cache, hub
from nslab.data.corpus import Origin
from nslab.data.downloads.failures import DataFault, DataUnavailable
from nslab.errors import InputError

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
SIZE = 384

_TITLE = "MiniLM's word vectors"
_FILES = ("model.safetensors", "tokenizer.json")
_TABLE = "embeddings.word_embeddings.weight"
_SPREAD = 0.05  # about the standard deviation of the real table's entries


@dataclass(frozen=True, repr=False)
class WordVectors:
    """Call it on any words. A word's vector depends on that word alone, and not on its case."""

    origin: Origin
    _vector: Callable[[str], np.ndarray]

    def __call__(self, words: Iterable[str]) -> np.ndarray:
        """Float32 [words, SIZE]."""
        if isinstance(words, str):
            raise TypeError(f"expected a sequence of words, not one string: write {words!r}.split()")
        rows = []
        for word in words:
            if not isinstance(word, str):
                raise InputError(f"each word must be a string; got a {type(word).__name__}")
            valid_text = word.lower().encode(errors="replace").decode()  # without lone surrogates
            rows.append(self._vector(valid_text))
        return np.array(rows, dtype=np.float32).reshape(len(rows), SIZE)

    def __repr__(self) -> str:
        title = _TITLE if self.origin == "real" else "Random word vectors"
        return f"<{title} ({self.origin}): size {SIZE}>"


def load_word_vectors(data: str = "auto") -> WordVectors:
    """A word's vector is the mean of its word pieces' rows in MiniLM's input table. The fall-back is random."""
    credit = f"real data ({MODEL}, from Hugging Face; licence: Apache 2.0)"
    otherwise = "random vectors stand in for them"
    pretrained_vector = cache.real_or_none(_load_pretrained, data, "minilm", _TITLE, credit, otherwise)
    if pretrained_vector is None:
        return WordVectors("builtin", _random_vector)
    return WordVectors("real", pretrained_vector)


def _random_vector(word: str) -> np.ndarray:
    seed = zlib.crc32(word.encode())
    return np.random.default_rng(seed).normal(0, _SPREAD, SIZE)


def _load_pretrained() -> Callable[[str], np.ndarray]:
    """The function from a word to its vector in MiniLM."""
    try:
        import huggingface_hub  # noqa: F401
        from tokenizers import Tokenizer
    except ImportError:
        raise DataUnavailable(
            "the optional packages are missing; run `pip install huggingface_hub tokenizers`"
        ) from None
    from safetensors import safe_open

    folder = hub.fetch_model(MODEL, _FILES)
    try:
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        with safe_open(folder / "model.safetensors", framework="numpy") as weights:
            table = weights.get_tensor(_TABLE)  # [word pieces, SIZE]
    except Exception:  # tokenizers raises nothing more specific
        raise DataFault(f"the copy of {MODEL} in Hugging Face's cache is damaged; delete {folder}") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    unknown = tokenizer.token_to_id("[UNK]")

    def pretrained_vector(word: str) -> np.ndarray:
        pieces = tokenizer.encode(word, add_special_tokens=False).ids
        rows = table[pieces] if pieces else table[[unknown]]
        return rows.mean(0)

    return pretrained_vector
