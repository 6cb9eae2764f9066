"""Three ways to question a pretrained Transformer with plain text. `stand_ins` has a tiny twin of each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor

from nslab.data.olmpics import MASK
from nslab.errors import InputError
from nslab.models.pretrained.loading import Pretrained
from nslab.models.pretrained.prefix_tree import head_only_at, token_log_probs

BATCH_TOKENS = 1024


@dataclass(frozen=True, repr=False)
class SpanScores:
    """For each token of a passage: its characters, and its logits as an answer's first and last token."""

    passage: str
    places: list[tuple[int, int]]
    start: Tensor
    end: Tensor

    def text(self, first: int, last: int) -> str:
        """The passage from one token to another, both included."""
        return self.passage[self.places[first][0] : self.places[last][1]]


@dataclass(frozen=True)
class SpanReader:
    """Wraps a model that was loaded with the head "reader"."""

    pretrained: Pretrained

    @torch.no_grad()
    def read(self, asked: Sequence[tuple[str, str]]) -> list[SpanScores]:
        """The scores, on the CPU, for each (question, passage)."""
        require_passages(asked)
        tokenizer, results = self.pretrained.tokenizer, {}
        texts = [tokenizer(q, p, return_offsets_mapping=True, verbose=False) for q, p in asked]
        for rows, inputs in _batches(self.pretrained, texts):
            output = self.pretrained.model(**inputs)
            for row, start, end in zip(rows, output.start_logits.cpu(), output.end_logits.cpu()):
                inside = [n for n, part in enumerate(texts[row].sequence_ids()) if part == 1]
                places = [texts[row]["offset_mapping"][n] for n in inside]
                results[row] = SpanScores(asked[row][1], places, start[inside], end[inside])
        return [results[row] for row in range(len(asked))]


@dataclass(frozen=True)
class MaskFiller:
    """Wraps a model that was loaded with the head "masked"."""

    pretrained: Pretrained

    def word_id(self, word: str) -> int:
        """The column of `fill` for a word that follows a space."""
        tokenizer = self.pretrained.tokenizer
        ids = tokenizer(f" {word}", add_special_tokens=False).input_ids
        if len(ids) != 1 or ids[0] == tokenizer.unk_token_id:
            raise InputError(f"{word!r} is not one token of {self.pretrained.title}; choose a commoner word")
        return int(ids[0])

    def word(self, column: int) -> str:
        return str(self.pretrained.tokenizer.decode([column])).strip()

    @torch.no_grad()
    def fill(self, texts: Sequence[str]) -> Tensor:
        """Logits [texts, vocabulary], on the CPU, for the one `[MASK]` in each text."""
        require_masks(texts)
        tokenizer, model = self.pretrained.tokenizer, self.pretrained.model
        encoded = [tokenizer(text.replace(MASK, tokenizer.mask_token), verbose=False) for text in texts]
        if any(text.input_ids.count(tokenizer.mask_token_id) != 1 for text in encoded):
            raise InputError(f"mark the gap with {MASK} alone, and leave out {tokenizer.mask_token}")
        logits = torch.empty(len(texts), model.config.vocab_size)
        for rows, inputs in _batches(self.pretrained, encoded):
            with head_only_at(model, inputs["input_ids"] == tokenizer.mask_token_id):
                logits[rows] = model(**inputs).logits.cpu()
        return logits


@dataclass(frozen=True)
class PieceScorer:
    """Wraps a model that was loaded with the head "causal"."""

    pretrained: Pretrained

    @torch.no_grad()
    def score(self, texts: Sequence[Sequence[str]]) -> Tensor:
        """For texts cut into k pieces, log p of each later piece given all before it: [texts, k - 1], on the CPU.

        Cut before a space, not after it: a space belongs to the next token.
        """
        scores = torch.zeros(len(texts), count_pieces(texts) - 1)
        tokenizer = self.pretrained.tokenizer
        cut = [tokenizer(list(text), add_special_tokens=False, verbose=False).input_ids for text in texts]
        _require_fit(self.pretrained, [sum(map(len, text)) for text in cut])
        queries = [(tuple(chain(*pieces)), len(pieces[0])) for pieces in cut]
        for row, log_probs in enumerate(token_log_probs(self.pretrained.model, queries)):
            parts = torch.tensor(log_probs).split([len(piece) for piece in cut[row][1:]])
            scores[row] = torch.stack([part.sum() for part in parts])
        return scores


def require_passages(asked: Sequence[tuple[str, str]]) -> None:
    if any(isinstance(pair, str) or len(pair) != 2 or not all(map(str.strip, pair)) for pair in asked):
        raise InputError("expected a list of (question, passage) pairs, with no empty text")


def require_masks(texts: Sequence[str]) -> None:
    if isinstance(texts, str) or any(text.count(MASK) != 1 for text in texts):
        raise InputError(f"expected a list of texts, each with {MASK} exactly once")


def count_pieces(texts: Sequence[Sequence[str]]) -> int:
    counts = {0 if isinstance(text, str) or not text or not text[0].strip() else len(text) for text in texts}
    if len(counts) != 1 or min(counts) < 2:
        raise InputError(
            "expected texts that are all cut into the same 2 or more pieces, the first not empty"
        )
    return min(counts)


def _require_fit(pretrained: Pretrained, lengths: Sequence[int]) -> None:
    limit = min(pretrained.tokenizer.model_max_length, pretrained.model.config.max_position_embeddings)
    if max(lengths, default=0) > limit:
        raise InputError(f"a text has {max(lengths)} tokens, and {pretrained.title} takes at most {limit}")


def _batches(pretrained: Pretrained, texts: Sequence[Any]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """Texts of nearly the same length together, padded on the right, with their places in the list."""
    model, tokenizer = pretrained.model, pretrained.tokenizer
    lengths = [len(text["input_ids"]) for text in texts]
    _require_fit(pretrained, lengths)
    order = sorted(range(len(texts)), key=lengths.__getitem__)
    while order:
        width = lengths[order[-1]]
        rows = [row for row in order[-max(1, BATCH_TOKENS // width) :] if lengths[row] >= 0.95 * width]
        del order[-len(rows) :]
        inputs = {}
        for key in {"input_ids", "attention_mask", "token_type_ids"}.intersection(texts[0]):
            filler = (tokenizer.pad_token_id or 0) if key == "input_ids" else 0
            padded = [texts[row][key] + [filler] * (width - lengths[row]) for row in rows]
            inputs[key] = torch.tensor(padded, device=model.device)
        yield rows, inputs
