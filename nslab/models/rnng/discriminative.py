"""The discriminative RNN grammar: a parser that is given the whole sentence."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from nslab.errors import InputError
from nslab.kernels.arguments import to_device
from nslab.kernels.states import take
from nslab.models.rnng.base import RNNG
from nslab.models.rows import padded_ids, pick, sum_by_group
from nslab.structures import Tree
from nslab.transitions import Action, PhraseState


class DiscriminativeRNNG(RNNG):
    """q(y | x): it also sees the unread words, through an LSTM that starts from the end of the sentence."""

    generative = False

    def _add_layers(self, words: int, size: int) -> None:
        self.words = nn.Embedding(words, size)
        self.buffer = nn.LSTM(size, size, batch_first=True)
        nn.init.normal_(self.words.weight, std=0.1)
        self.choose[0] = nn.Linear(2 * size, size)  # it reads the buffer's summary beside the stack's

    def embed(self, words: Tensor) -> Tensor:
        return self.words(words)

    def read(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """[b, longest + 1, size]. Entry [i, k] sums up the last k words of sentence i."""
        if not len(sentences):
            raise InputError("there are no sentences to read")
        backwards = [self.vocabulary.encode(sentence)[::-1] for sentence in sentences]  # each starts with EOS
        ids = to_device(padded_ids(backwards), self.empty.device)
        vectors = self.dropout(self.embed(ids))
        outputs, _ = self.buffer(vectors)
        return self.dropout(outputs)

    def summaries(self, tops: Tensor, buffers: Tensor, sentences: np.ndarray, unread: np.ndarray) -> Tensor:
        """Each top of a stack, beside what `read` made of its sentence's unread words: [n, 2 * size]."""
        rows = sentences * buffers.shape[1] + unread
        unread_summaries = take(buffers.flatten(0, 1), rows)  # [n, size]
        return torch.cat([tops, unread_summaries], 1)

    def log_prob(self, trees: Sequence[Tree]) -> Tensor:
        """log q(y | x) for each tree, [b]."""
        tops, steps = self._tops_before_actions(trees)
        buffers = self.read([tree.leaves() for tree in trees])
        summaries = self.summaries(tops, buffers, steps.tree_numbers, steps.unread)
        action_log_probs = pick(self.action_log_probs(summaries, steps.legal), steps.actions)  # [steps]
        return sum_by_group(action_log_probs, steps.tree_numbers, len(trees))

    def _probabilities(self, state: PhraseState, top: Tensor) -> dict[Action, float]:
        unread_words = state.buffer or ()
        unread_summary = self.read([unread_words])[:, -1]  # [1, size]
        return super()._probabilities(state, torch.cat([top, unread_summary], 1))
