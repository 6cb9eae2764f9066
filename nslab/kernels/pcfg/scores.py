"""The arguments of a grammar chart, checked and in one form."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from nslab.errors import InputError
from nslab.kernels.arguments import Integers, checked_lengths, real_spans, require_floats, to_device


@dataclass(frozen=True)
class Scores:
    """As `pcfg_log_likelihood` takes them, but cut to the longest sentence and with 0 in the padding.

    A shared grammar has a batch axis of size 1.
    """

    terms: Tensor  # [b, n, T]
    rules: Tensor  # [b or 1, N, N + T, N + T]
    roots: Tensor  # [b or 1, N]
    spans: Tensor | None  # [b, n + 1, n + 1, N]
    lengths: np.ndarray  # [b]

    @staticmethod
    def checked(
        terms: Tensor, rules: Tensor, roots: Tensor, lengths: Integers | None, spans: Tensor | None
    ) -> "Scores":
        dtype = _common_dtype(terms, rules, roots, spans)
        _require_shapes(terms, rules, roots, spans)
        batch, n, T = terms.shape
        N = roots.shape[-1]
        word_counts = checked_lengths(lengths, batch, n)

        is_word = to_device(np.arange(n) < word_counts[:, None], terms.device)  # [b, n]
        terms = terms.where(is_word[..., None], 0)
        if spans is not None:
            is_span = to_device(real_spans(word_counts, n + 1), spans.device)  # [b, n + 1, n + 1]
            spans = spans.where(is_span[..., None], 0)
        rules = rules.reshape(-1, N, N + T, N + T)
        roots = roots.reshape(-1, N)
        return Scores(terms, rules, roots, spans, word_counts)._trimmed().to(dtype)

    def to(self, dtype: torch.dtype) -> "Scores":
        spans = None if self.spans is None else self.spans.to(dtype)
        return Scores(self.terms.to(dtype), self.rules.to(dtype), self.roots.to(dtype), spans, self.lengths)

    def select(self, rows: np.ndarray) -> "Scores":
        """The sentences with these numbers."""
        index = to_device(rows, self.terms.device)

        def chosen(tensor: Tensor) -> Tensor:
            is_shared = len(tensor) == 1
            return tensor if is_shared else tensor[index]

        terms = chosen(self.terms)
        rules = chosen(self.rules)
        roots = chosen(self.roots)
        spans = None if self.spans is None else self.spans[index]
        return Scores(terms, rules, roots, spans, self.lengths[rows])._trimmed()

    def _trimmed(self) -> "Scores":
        n = self.lengths.max(initial=1)
        spans = None if self.spans is None else self.spans[:, : n + 1, : n + 1]
        return Scores(self.terms[:, :n], self.rules, self.roots, spans, self.lengths)


def phrase_pair_rules(rules: Tensor) -> tuple[Tensor, Tensor | None]:
    """The rules whose children are both nonterminals, as [b, parent, pair of children].

    If most pairs occur in no rule, as in a treebank's grammar, they are left out, and the second result
    lists those that remain, each as left * N + right.
    """
    N = rules.shape[1]
    pair_rules = rules[:, :, :N, :N].flatten(2)
    is_allowed = pair_rules != -torch.inf
    is_used = is_allowed.flatten(0, 1).any(0).cpu().numpy()  # [N * N]
    is_used[0] = True  # so that no axis is empty
    if is_used.mean() >= 0.5:
        return pair_rules, None
    used_pairs = to_device(np.flatnonzero(is_used), rules.device)
    return pair_rules[..., used_pairs], used_pairs


def _common_dtype(terms: Tensor, rules: Tensor, roots: Tensor, spans: Tensor | None) -> torch.dtype:
    """The widest of their types and float32. Anything but floats is refused."""
    given = {"terms": terms, "rules": rules, "roots": roots}
    if spans is not None:
        given["spans"] = spans
    dtype = torch.float32
    for name, tensor in given.items():
        require_floats(name, tensor)
        dtype = torch.promote_types(dtype, tensor.dtype)
    return dtype


def _require_shapes(terms: Tensor, rules: Tensor, roots: Tensor, spans: Tensor | None) -> None:
    if terms.ndim != 3 or 0 in terms.shape[1:]:
        raise InputError(f"terms must have the shape [b, n, T]; got {list(terms.shape)}")
    if roots.ndim not in (1, 2) or not roots.shape[-1]:
        raise InputError(f"roots must have the shape [b, N] or [N]; got {list(roots.shape)}")
    batch, n, T = terms.shape
    N = roots.shape[-1]
    _require_batched_or_shared("roots", roots, batch, "N", [N])
    _require_batched_or_shared("rules", rules, batch, "N, N + T, N + T", [N, N + T, N + T])
    chart_shape = [batch, n + 1, n + 1, N]
    if spans is not None and list(spans.shape) != chart_shape:
        raise InputError(
            f"spans must have the shape [b, n + 1, n + 1, N] = {chart_shape}; got {list(spans.shape)}"
        )


def _require_batched_or_shared(name: str, tensor: Tensor, batch: int, axes: str, shape: list[int]) -> None:
    if list(tensor.shape) not in (shape, [1, *shape], [batch, *shape]):
        raise InputError(
            f"{name} must have the shape [b, {axes}] = {[batch, *shape]}, or {shape} if shared; "
            f"got {list(tensor.shape)}"
        )
