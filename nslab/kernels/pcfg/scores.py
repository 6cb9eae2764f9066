"""The arguments of a grammar chart, checked and in one form."""

from dataclasses import dataclass
from functools import reduce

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

    terms: Tensor
    rules: Tensor
    roots: Tensor
    spans: Tensor | None
    lengths: np.ndarray

    @staticmethod
    def checked(
        terms: Tensor, rules: Tensor, roots: Tensor, lengths: Integers | None, spans: Tensor | None
    ) -> "Scores":
        given = {"terms": terms, "rules": rules, "roots": roots} | ({} if spans is None else {"spans": spans})
        for name, tensor in given.items():
            require_floats(name, tensor)
        if terms.ndim != 3 or 0 in terms.shape[1:]:
            raise InputError(f"terms must have the shape [b, n, T]; got {list(terms.shape)}")
        if roots.ndim not in (1, 2) or not roots.shape[-1]:
            raise InputError(f"roots must have the shape [b, N] or [N]; got {list(roots.shape)}")
        (b, n, T), N = terms.shape, roots.shape[-1]
        for name, tensor, axes, shape in [
            ("roots", roots, "N", [N]),
            ("rules", rules, "N, N + T, N + T", [N, N + T, N + T]),
        ]:
            if list(tensor.shape) not in (shape, [1, *shape], [b, *shape]):
                raise InputError(
                    f"{name} must have the shape [b, {axes}] = {[b, *shape]}, or {shape} if shared; "
                    f"got {list(tensor.shape)}"
                )
        if spans is not None and spans.shape != (b, n + 1, n + 1, N):
            raise InputError(
                f"spans must have the shape [b, n + 1, n + 1, N] = {[b, n + 1, n + 1, N]}; got {list(spans.shape)}"
            )
        sizes = checked_lengths(lengths, b, n)
        terms = terms.where(to_device(np.arange(n) < sizes[:, None], terms.device)[..., None], 0)
        if spans is not None:
            spans = spans.where(to_device(real_spans(sizes, n + 1), spans.device)[..., None], 0)
        scores = Scores(terms, rules.reshape(-1, N, N + T, N + T), roots.reshape(-1, N), spans, sizes)
        dtype = reduce(torch.promote_types, (tensor.dtype for tensor in given.values()), torch.float32)
        return scores._trimmed().to(dtype)

    def to(self, dtype: torch.dtype) -> "Scores":
        spans = None if self.spans is None else self.spans.to(dtype)
        return Scores(self.terms.to(dtype), self.rules.to(dtype), self.roots.to(dtype), spans, self.lengths)

    def select(self, chosen: np.ndarray) -> "Scores":
        """The sentences for which `chosen` is True."""
        rows = to_device(np.flatnonzero(chosen), self.terms.device)
        terms, rules, roots = (x if len(x) == 1 else x[rows] for x in (self.terms, self.rules, self.roots))
        spans = None if self.spans is None else self.spans[rows]
        return Scores(terms, rules, roots, spans, self.lengths[chosen])._trimmed()

    def _trimmed(self) -> "Scores":
        n = self.lengths.max(initial=1)
        spans = None if self.spans is None else self.spans[:, : n + 1, : n + 1]
        return Scores(self.terms[:, :n], self.rules, self.roots, spans, self.lengths)


def used_pairs(rules: Tensor) -> tuple[Tensor, Tensor | None]:
    """The rules whose children are both nonterminals, as [b, parent, pair of children].

    If most pairs occur in no rule, as in a treebank's grammar, they are left out, and the second result
    lists those that remain.
    """
    N = rules.shape[1]
    phrases = rules[:, :, :N, :N].flatten(2)
    used = (phrases != -torch.inf).flatten(0, 1).any(0).cpu().numpy()
    used[0] = True  # so that no axis is empty
    if used.mean() >= 0.5:
        return phrases, None
    pairs = to_device(np.flatnonzero(used), rules.device)
    return phrases[..., pairs], pairs
