"""Tiny word-level networks that answer as the classes in `probes` do, for when no pretrained model can be had.

Each is trained on generated text: `examples` makes the rows for `training.Batches`, and `loss` scores a batch.
"""

import re
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from nslab.data.olmpics import MASK, Cloze
from nslab.data.town_history import ReadingQuestion
from nslab.data.vocabulary import PAD, Vocabulary
from nslab.errors import InputError
from nslab.models.pretrained.probes import SpanScores, count_pieces, require_masks, require_passages
from nslab.models.recurrent import Bidirectional

_TOKEN = re.compile(rf"{re.escape(MASK)}|\w+|\S")


def _words(text: str) -> list[str]:
    return [word.lower() for word in _TOKEN.findall(text)]


class _WordNetwork(nn.Module):
    def __init__(self, texts: Iterable[str], width: int) -> None:
        super().__init__()
        self.vocabulary = Vocabulary(map(_words, texts))
        self.embed = nn.Embedding(len(self.vocabulary), width, padding_idx=PAD)

    def _ids(self, text: str) -> list[int]:
        return self.vocabulary.encode(_words(text))[:-1]

    def _padded(self, rows: Iterable[Sequence[int]]) -> Tensor:
        padded = nn.utils.rnn.pad_sequence([torch.tensor(row) for row in rows], True, PAD)
        return padded.to(self.embed.weight.device)


class TinyReader(_WordNetwork):
    """An LSTM over the passage. It is told the question's mean embedding, and which words the question has."""

    def __init__(self, questions: Sequence[ReadingQuestion], width: int = 24) -> None:
        super().__init__((f"{q.text} {q.passage}" for q in questions), width)
        self.mark = nn.Embedding(2, width)
        self.layer = Bidirectional(nn.LSTM, 2 * width, 2 * width)
        self.head = nn.Linear(2 * width, 2)

    def forward(self, question: Tensor, passage: Tensor, shared: Tensor) -> Tensor:
        """Start and end logits [2, b, n]."""
        asked = self.embed(question).sum(1, keepdim=True) / (question != PAD).sum(1)[:, None, None]
        words = self.embed(passage) + self.mark(shared)
        states, _ = self.layer(torch.cat([words, asked.expand_as(words)], -1), passage != PAD)
        return self.head(states).permute(2, 0, 1).masked_fill(passage == PAD, -torch.inf)

    def _inputs(self, question: str, passage: str) -> tuple[list[int], ...]:
        asked = set(_words(question))
        return self._ids(question), self._ids(passage), [int(word in asked) for word in _words(passage)]

    def examples(self, questions: Iterable[ReadingQuestion]) -> list[tuple[object, ...]]:
        firsts = ((q, len(_words(q.passage[: q.starts[0]]))) for q in questions)
        return [(*self._inputs(q.text, q.passage), n, n + len(_words(q.answers[0])) - 1) for q, n in firsts]

    def loss(self, question: Tensor, passage: Tensor, shared: Tensor, first: Tensor, last: Tensor) -> Tensor:
        start, end = self(question, passage, shared)
        return F.cross_entropy(start, first) + F.cross_entropy(end, last)

    @torch.no_grad()
    def read(self, asked: Sequence[tuple[str, str]]) -> list[SpanScores]:
        require_passages(asked)
        if not asked:
            return []
        starts, ends = self(*map(self._padded, zip(*(self._inputs(*pair) for pair in asked)))).cpu()
        places = [[token.span() for token in _TOKEN.finditer(passage)] for _, passage in asked]
        return [
            SpanScores(passage, where, start[: len(where)], end[: len(where)])
            for (_, passage), where, start, end in zip(asked, places, starts, ends)
        ]


class TinyFiller(_WordNetwork):
    """An LSTM in each direction, which meet at the gap."""

    def __init__(self, items: Sequence[Cloze], width: int = 24) -> None:
        super().__init__((f"{item.text} {item.answer}" for item in items), width)
        self.layer = Bidirectional(nn.LSTM, width, 2 * width)
        self.head = nn.Sequential(
            nn.Linear(2 * width, width), nn.Tanh(), nn.Linear(width, len(self.vocabulary))
        )
        (self.gap,) = self._ids(MASK)

    def forward(self, ids: Tensor) -> Tensor:
        states, _ = self.layer(self.embed(ids), ids != PAD)
        return self.head((states * (ids == self.gap)[..., None]).sum(1))

    def examples(self, items: Iterable[Cloze]) -> list[tuple[object, ...]]:
        return [(self._ids(item.text), self.word_id(item.answer)) for item in items]

    def loss(self, ids: Tensor, answer: Tensor) -> Tensor:
        return F.cross_entropy(self(ids), answer)

    def word_id(self, word: str) -> int:
        if word.lower() not in self.vocabulary:
            raise InputError(f"the stand-in model has never seen the word {word!r}")
        return self._ids(word)[0]

    def word(self, column: int) -> str:
        return self.vocabulary.words[column]

    @torch.no_grad()
    def fill(self, texts: Sequence[str]) -> Tensor:
        require_masks(texts)
        return (
            self(self._padded(map(self._ids, texts))).cpu() if texts else torch.empty(0, len(self.vocabulary))
        )


class TinyScorer(_WordNetwork):
    """An LSTM that predicts each word from those before it."""

    def __init__(self, texts: Sequence[str], width: int = 32) -> None:
        super().__init__(texts, width)
        self.layer = nn.LSTM(width, width, batch_first=True)
        self.head = nn.Linear(width, len(self.vocabulary))

    def forward(self, ids: Tensor) -> Tensor:
        """The log-probability of each word but the first [b, n - 1], and 0 at padding."""
        logits = self.head(self.layer(self.embed(ids[:, :-1]))[0])
        return -F.cross_entropy(logits.mT, ids[:, 1:], ignore_index=PAD, reduction="none")

    def examples(self, texts: Iterable[str]) -> list[tuple[object, ...]]:
        return [(self._ids(text),) for text in texts]

    def loss(self, ids: Tensor) -> Tensor:
        return -self(ids).sum() / (ids[:, 1:] != PAD).sum()

    @torch.no_grad()
    def score(self, texts: Sequence[Sequence[str]]) -> Tensor:
        scores = torch.zeros(len(texts), count_pieces(texts))
        cut = [[self._ids(piece) for piece in text] for text in texts]
        ids = self._padded([token for piece in text for token in piece] for text in cut)
        owners = self._padded([n for n, piece in enumerate(text) for _ in piece] for text in cut)
        if ids.shape[1] > 1:
            scores.scatter_add_(1, owners[:, 1:].cpu(), self(ids).cpu())
        return scores[:, 1:]
