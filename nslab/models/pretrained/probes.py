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
from nslab.threads import using_idle_cores

BATCH_TOKENS = 1024
_MIN_SHARE_OF_WIDTH = 0.95
"""A text that is shorter than this share of a batch's longest waits for the next batch."""
_PASSAGE = 1
"""The tokenizer's number for the second text of a pair."""


@dataclass(frozen=True, repr=False)
class SpanScores:
    """For each token of a passage: its characters, and its logits as an answer's first and last token."""

    passage: str
    places: list[tuple[int, int]]
    start: Tensor
    end: Tensor

    def text(self, first: int, last: int) -> str:
        """The passage from one token to another, both included."""
        start, _ = self.places[first]
        _, end = self.places[last]
        return self.passage[start:end]


@dataclass(frozen=True)
class SpanReader:
    """Wraps a model that was loaded with the head "reader"."""

    pretrained: Pretrained

    @torch.no_grad()
    def read(self, asked: Sequence[tuple[str, str]]) -> list[SpanScores]:
        """The scores, on the CPU, for each (question, passage)."""
        require_passages(asked)
        tokenizer = self.pretrained.tokenizer
        encoded = [
            tokenizer(question, passage, return_offsets_mapping=True, verbose=False)
            for question, passage in asked
        ]
        scores = {}
        for rows, inputs in _batches(self.pretrained, encoded):
            with using_idle_cores(self.pretrained.model):
                output = self.pretrained.model(**inputs)
            starts = output.start_logits.cpu()  # [b, t]
            ends = output.end_logits.cpu()  # [b, t]
            for row, start, end in zip(rows, starts, ends):
                _, passage = asked[row]
                scores[row] = _passage_scores(passage, encoded[row], start, end)
        return [scores[row] for row in range(len(asked))]


def _passage_scores(passage: str, encoded: Any, start: Tensor, end: Tensor) -> SpanScores:
    """Leave out the logits of the question, the special tokens and the padding."""
    in_passage = [token for token, part in enumerate(encoded.sequence_ids()) if part == _PASSAGE]
    places = [encoded["offset_mapping"][token] for token in in_passage]
    return SpanScores(passage, places, start[in_passage], end[in_passage])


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
        """The word for a column of `fill`."""
        return str(self.pretrained.tokenizer.decode([column])).strip()

    @torch.no_grad()
    def fill(self, texts: Sequence[str]) -> Tensor:
        """Logits [texts, vocabulary], on the CPU, for the one `[MASK]` in each text."""
        require_masks(texts)
        tokenizer = self.pretrained.tokenizer
        model = self.pretrained.model
        encoded = [tokenizer(text.replace(MASK, tokenizer.mask_token), verbose=False) for text in texts]
        if any(text.input_ids.count(tokenizer.mask_token_id) != 1 for text in encoded):
            raise InputError(f"mark the gap with {MASK} alone, and leave out {tokenizer.mask_token}")
        logits = torch.empty(len(texts), model.config.vocab_size)
        for rows, inputs in _batches(self.pretrained, encoded):
            is_mask = inputs["input_ids"] == tokenizer.mask_token_id  # [b, t]
            with head_only_at(model, is_mask), using_idle_cores(model):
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
        queries = []
        later_piece_lengths = []
        for text in texts:
            pieces = tokenizer(list(text), add_special_tokens=False, verbose=False).input_ids
            queries.append((tuple(chain(*pieces)), len(pieces[0])))
            later_piece_lengths.append([len(piece) for piece in pieces[1:]])
        _require_fit(self.pretrained, [len(ids) for ids, _ in queries])
        for row, log_probs in enumerate(token_log_probs(self.pretrained.model, queries)):
            by_piece = torch.tensor(log_probs).split(later_piece_lengths[row])
            scores[row] = torch.stack([piece.sum() for piece in by_piece])
        return scores


def require_passages(asked: Sequence[tuple[str, str]]) -> None:
    for pair in asked:
        is_pair = not isinstance(pair, str) and len(pair) == 2
        if not is_pair or not all(text.strip() for text in pair):
            raise InputError("expected a list of (question, passage) pairs, with no empty text")


def require_masks(texts: Sequence[str]) -> None:
    if isinstance(texts, str) or any(text.count(MASK) != 1 for text in texts):
        raise InputError(f"expected a list of texts, each with {MASK} exactly once")


def count_pieces(texts: Sequence[Sequence[str]]) -> int:
    """The number of pieces that every text is cut into."""
    counts = {len(text) for text in texts}
    if len(counts) != 1 or not all(_is_cut(text) for text in texts):
        raise InputError(
            "expected texts that are all cut into the same 2 or more pieces, the first not empty"
        )
    return counts.pop()


def _is_cut(text: Sequence[str]) -> bool:
    return not isinstance(text, str) and len(text) >= 2 and text[0].strip() != ""


def _require_fit(pretrained: Pretrained, lengths: Sequence[int]) -> None:
    limit = min(pretrained.tokenizer.model_max_length, pretrained.model.config.max_position_embeddings)
    longest = max(lengths, default=0)
    if longest > limit:
        raise InputError(f"a text has {longest} tokens, and {pretrained.title} takes at most {limit}")


def _batches(pretrained: Pretrained, encoded: Sequence[Any]) -> Iterator[tuple[list[int], dict[str, Tensor]]]:
    """Texts of nearly the same length together, the longest first: their places in the list, and the inputs."""
    lengths = [len(text["input_ids"]) for text in encoded]
    _require_fit(pretrained, lengths)
    waiting = sorted(range(len(encoded)), key=lambda row: lengths[row])
    while waiting:
        width = lengths[waiting[-1]]
        max_rows = max(1, BATCH_TOKENS // width)
        rows = [row for row in waiting[-max_rows:] if lengths[row] >= _MIN_SHARE_OF_WIDTH * width]
        del waiting[-len(rows) :]
        yield rows, _padded_inputs(pretrained, [encoded[row] for row in rows], width)


def _padded_inputs(pretrained: Pretrained, encoded: Sequence[Any], width: int) -> dict[str, Tensor]:
    """The model's inputs, each [texts, width], padded on the right."""
    padding = {"input_ids": pretrained.tokenizer.pad_token_id or 0, "attention_mask": 0, "token_type_ids": 0}
    inputs = {}
    for key, value in padding.items():
        if key in encoded[0]:
            rows = [text[key] + [value] * (width - len(text[key])) for text in encoded]
            inputs[key] = torch.tensor(rows, device=pretrained.model.device)
    return inputs
