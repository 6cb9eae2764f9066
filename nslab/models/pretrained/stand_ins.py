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
    """An embedding for each word of some texts."""

    def __init__(self, texts: Iterable[str], width: int) -> None:
        super().__init__()
        self.vocabulary = Vocabulary(map(_words, texts))
        self.embed = nn.Embedding(len(self.vocabulary), width, padding_idx=PAD)

    def _ids(self, text: str) -> list[int]:
        return self.vocabulary.encode(_words(text))[:-1]  # without the end token

    def _padded(self, rows: Iterable[Sequence[int]]) -> Tensor:
        tensors = [torch.tensor(row) for row in rows]
        padded = nn.utils.rnn.pad_sequence(tensors, batch_first=True, padding_value=PAD)  # [b, n]
        return padded.to(self.embed.weight.device)


class TinyReader(_WordNetwork):
    """An LSTM over the passage. It is told the question's mean embedding, and which words the question has."""

    def __init__(self, questions: Sequence[ReadingQuestion], width: int = 24) -> None:
        super().__init__((f"{question.text} {question.passage}" for question in questions), width)
        self.mark = nn.Embedding(2, width)
        self.layer = Bidirectional(nn.LSTM, 2 * width, 2 * width)
        self.head = nn.Linear(2 * width, 2)

    def forward(self, question: Tensor, passage: Tensor, shared: Tensor) -> Tensor:
        """Start and end logits [2, b, n]. `shared` [b, n] is 1 at each passage word that the question has."""
        question_sum = self.embed(question).sum(1, keepdim=True)  # [b, 1, width]
        question_length = (question != PAD).sum(1)  # [b]
        question_mean = question_sum / question_length[:, None, None]
        words = self.embed(passage) + self.mark(shared)  # [b, n, width]
        inputs = torch.cat([words, question_mean.expand_as(words)], -1)  # [b, n, 2 * width]
        states, _ = self.layer(inputs, passage != PAD)
        logits = self.head(states).permute(2, 0, 1)  # [2, b, n]
        return logits.masked_fill(passage == PAD, -torch.inf)

    def _inputs(self, question: str, passage: str) -> tuple[list[int], ...]:
        """One row of each argument of `forward`."""
        question_words = set(_words(question))
        shared = [int(word in question_words) for word in _words(passage)]
        return self._ids(question), self._ids(passage), shared

    def examples(self, questions: Iterable[ReadingQuestion]) -> list[tuple[object, ...]]:
        rows: list[tuple[object, ...]] = []
        for question in questions:
            before_answer = question.passage[: question.starts[0]]
            first = len(_words(before_answer))
            last = first + len(_words(question.answers[0])) - 1
            rows.append((*self._inputs(question.text, question.passage), first, last))
        return rows

    def loss(self, question: Tensor, passage: Tensor, shared: Tensor, first: Tensor, last: Tensor) -> Tensor:
        start, end = self(question, passage, shared)
        return F.cross_entropy(start, first) + F.cross_entropy(end, last)

    @torch.no_grad()
    def read(self, asked: Sequence[tuple[str, str]]) -> list[SpanScores]:
        require_passages(asked)
        if not asked:
            return []
        rows = [self._inputs(question, passage) for question, passage in asked]
        questions, passages, shared = map(self._padded, zip(*rows))
        starts, ends = self(questions, passages, shared).cpu()  # each [b, n]
        scores = []
        for (_, passage), start, end in zip(asked, starts, ends):
            places = [token.span() for token in _TOKEN.finditer(passage)]
            scores.append(SpanScores(passage, places, start[: len(places)], end[: len(places)]))
        return scores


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
        """Logits [b, vocabulary] for the one gap in each row."""
        states, _ = self.layer(self.embed(ids), ids != PAD)  # [b, n, 2 * width]
        is_gap = ids == self.gap  # [b, n]
        gap_state = (states * is_gap[..., None]).sum(1)  # [b, 2 * width]
        return self.head(gap_state)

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
        if not texts:
            return torch.empty(0, len(self.vocabulary))
        ids = self._padded(map(self._ids, texts))
        return self(ids).cpu()


class TinyScorer(_WordNetwork):
    """An LSTM that predicts each word from those before it."""

    def __init__(self, texts: Sequence[str], width: int = 32) -> None:
        super().__init__(texts, width)
        self.layer = nn.LSTM(width, width, batch_first=True)
        self.head = nn.Linear(width, len(self.vocabulary))

    def forward(self, ids: Tensor) -> Tensor:
        """The log-probability of each word but the first [b, n - 1], and 0 at padding."""
        states, _ = self.layer(self.embed(ids[:, :-1]))  # [b, n - 1, width]
        logits = self.head(states)  # [b, n - 1, vocabulary]
        return -F.cross_entropy(logits.mT, ids[:, 1:], ignore_index=PAD, reduction="none")

    def examples(self, texts: Iterable[str]) -> list[tuple[object, ...]]:
        return [(self._ids(text),) for text in texts]

    def loss(self, ids: Tensor) -> Tensor:
        predicted_words = (ids[:, 1:] != PAD).sum()
        return -self(ids).sum() / predicted_words

    @torch.no_grad()
    def score(self, texts: Sequence[Sequence[str]]) -> Tensor:
        scores = torch.zeros(len(texts), count_pieces(texts))
        id_rows = []
        piece_rows = []  # for each word, the number of its piece
        for text in texts:
            text_ids: list[int] = []
            piece_numbers: list[int] = []
            for number, piece in enumerate(text):
                piece_ids = self._ids(piece)
                text_ids += piece_ids
                piece_numbers += [number] * len(piece_ids)
            id_rows.append(text_ids)
            piece_rows.append(piece_numbers)
        ids = self._padded(id_rows)  # [texts, n]
        piece_of_word = self._padded(piece_rows).cpu()  # [texts, n]
        if ids.shape[1] > 1:
            scores.scatter_add_(1, piece_of_word[:, 1:], self(ids).cpu())
        return scores[:, 1:]
