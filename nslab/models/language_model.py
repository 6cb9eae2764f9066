"""An LSTM language model with dropout, after Zaremba, Sutskever and Vinyals (2014)."""

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from nslab.data.vocabulary import BOS, PAD, Vocabulary
from nslab.errors import InputError
from nslab.kernels.arguments import to_device
from nslab.kernels.states import take
from nslab.models.inference import evaluating
from nslab.models.rows import padded_ids
from nslab.models.word_softmax import WordSoftmax


class LSTMLanguageModel(nn.Module):
    """p(x), a word at a time. Each sentence starts afresh, and ends by predicting `EOS`."""

    def __init__(
        self, vocabulary: Vocabulary, *, size: int = 128, layers: int = 1, dropout: float = 0.3
    ) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.words = WordSoftmax(len(vocabulary), size)
        dropout_between_layers = dropout if layers > 1 else 0.0
        self.lstm = nn.LSTM(size, size, layers, batch_first=True, dropout=dropout_between_layers)
        self.dropout = nn.Dropout(dropout)

    def forward(self, tokens: Tensor) -> Tensor:
        """The state after each token, [b, n, size], from ids [b, n] that begin with `BOS`."""
        return self.dropout(self.lstm(self.dropout(self.words.embed(tokens)))[0])

    def word_log_probs(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """[b, longest + 1]: the log-probability of each word, then that of the sentence's end, then zeros."""
        if not len(sentences):
            raise InputError("there are no sentences to score")
        device = self.words.bias.device
        ids = padded_ids([[BOS, *self.vocabulary.encode(sentence)] for sentence in sentences])
        states = self(to_device(ids[:, :-1], device)).flatten(0, 1)  # [b * (longest + 1), size]
        targets = ids[:, 1:].flatten()

        real = np.flatnonzero(targets != PAD)  # no softmax is spent on the padding
        log_probs = self.words.log_prob(take(states, real), targets[real])
        padded = log_probs.new_zeros(len(targets)).index_copy(0, to_device(real, device), log_probs)
        return padded.view(len(sentences), -1)

    def log_prob(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """log p(x) for each sentence, [b]."""
        return self.word_log_probs(sentences).sum(1)

    def surprisals(self, sentences: Sequence[Sequence[str]]) -> list[list[float]]:
        """For each sentence, the bits that each word costs, and then the bits for ending there."""
        with evaluating(self):
            bits = self.word_log_probs(sentences) / -math.log(2)
        return [row[: len(sentence) + 1] for row, sentence in zip(bits.tolist(), sentences)]
