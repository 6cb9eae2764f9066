"""The chart workloads. Each function gives its contenders, which all return the same result."""

from functools import partial

import torch
from measure import Work
from peers import import_peer
from torch import Tensor

from nslab import kernels


def _backends(device: torch.device) -> dict[str, str]:
    """The contender's name for each backend. Only the CPU has more than one."""
    backends = {"nslab": "auto"}
    if device.type == "cpu":
        backends["nslab, torch path"] = "torch"
    return backends


def marginals(device: torch.device, batch: int, words: int, labels: int = 0) -> dict[str, Work]:
    """The log partition, and the marginals by each span's first and last word."""
    shape = (batch, words + 1, words + 1, labels) if labels else (batch, words + 1, words + 1)
    scores = torch.randn(shape, device=device, requires_grad=True)
    lengths = torch.full((batch,), words)
    device_lengths = lengths.to(device)
    # torch-struct indexes a span by its first and last word, and always has a label axis.
    by_word = scores.detach()[:, :-1, 1:].reshape(batch, words, words, -1).clone().requires_grad_()
    torch_struct = import_peer("torch_struct")
    supar = import_peer("supar.structs")

    def from_fenceposts(log_partition: Tensor) -> list[Tensor]:
        (gradient,) = torch.autograd.grad(log_partition.sum(), scores)
        return [log_partition.detach(), gradient[:, :-1, 1:]]

    def by_nslab(backend: str) -> list[Tensor]:
        return from_fenceposts(kernels.span_log_partition(scores, lengths, backend=backend))

    def by_supar() -> list[Tensor]:
        return from_fenceposts(supar.ConstituencyCRF(scores, device_lengths).log_partition)

    def by_torch_struct() -> list[Tensor]:
        log_partition = torch_struct.TreeCRF(by_word, device_lengths).partition
        (gradient,) = torch.autograd.grad(log_partition.sum(), by_word)
        return [log_partition.detach(), gradient if labels else gradient[..., 0]]

    contenders: dict[str, Work] = {}
    for name, backend in _backends(device).items():
        contenders[name] = partial(by_nslab, backend)
    if torch_struct:
        contenders["torch-struct"] = by_torch_struct
    if supar and not labels:
        contenders["supar"] = by_supar
    return contenders


def viterbi(device: torch.device, batch: int, words: int) -> dict[str, Work]:
    """The best trees. Each library gives them in its own form, which `as_spans` makes comparable."""
    scores = torch.randn(batch, words + 1, words + 1, device=device)
    lengths = torch.full((batch,), words)
    device_lengths = lengths.to(device)
    by_word = scores[:, :-1, 1:, None].contiguous()
    torch_struct = import_peer("torch_struct")
    supar = import_peer("supar.structs")

    def by_torch_struct() -> Tensor:
        """It is timed only as far as its indicator tensor."""
        return torch_struct.TreeCRF(by_word, device_lengths).argmax

    def by_supar() -> list:
        return supar.ConstituencyCRF(scores.detach().requires_grad_(), device_lengths).argmax

    contenders: dict[str, Work] = {}
    for name, backend in _backends(device).items():
        contenders[name] = partial(kernels.span_viterbi, scores, lengths, backend=backend)
    if torch_struct:
        contenders["torch-struct"] = by_torch_struct
    if supar:
        contenders["supar"] = by_supar
    return contenders


def as_spans(trees: Tensor | list) -> list[list[tuple[int, ...]]]:
    """Each tree as its sorted (i, j) spans, from lists of spans or from torch-struct's indicators."""
    if isinstance(trees, Tensor):
        trees = [_marked_spans(indicators) for indicators in trees]
    return [sorted(map(tuple, tree)) for tree in trees]


def _marked_spans(indicators: Tensor) -> list[tuple[int, int]]:
    return [(first, last + 1) for first, last, _ in indicators.nonzero().tolist()]


def pcfg(
    device: torch.device, batch: int, words: int, N: int = 30, T: int = 60, spread: float = 1
) -> dict[str, Work]:
    """The likelihood and the expected counts, with a dense grammar for each sentence."""

    def random_log_probs(*shape: int) -> Tensor:
        logits = spread * torch.randn(shape, device=device)
        return logits.log_softmax(-1)

    terms = random_log_probs(batch, words, T)
    rules = random_log_probs(batch, N, (N + T) ** 2).view(batch, N, N + T, N + T).clone()
    roots = random_log_probs(batch, N)
    grammar = (terms.requires_grad_(), rules.requires_grad_(), roots.requires_grad_())
    lengths = torch.full((batch,), words)
    torch_struct = import_peer("torch_struct")

    def with_counts(log_likelihood: Tensor) -> list[Tensor]:
        counts = torch.autograd.grad(log_likelihood.sum(), grammar)
        return [log_likelihood.detach(), *counts]

    def by_nslab() -> list[Tensor]:
        return with_counts(kernels.pcfg_log_likelihood(*grammar, lengths))

    def by_torch_struct() -> list[Tensor]:
        return with_counts(torch_struct.SentCFG(grammar, lengths.to(device)).partition)

    contenders: dict[str, Work] = {"nslab": by_nslab}
    if torch_struct:
        contenders["torch-struct"] = by_torch_struct
    return contenders


def crf(
    device: torch.device, batch: int, words: int, symbols: int = 54, rule_count: int = 1600
) -> dict[str, Work]:
    """One sparse grammar for the batch, with span scores. Each symbol can be a phrase or a word."""
    rules = torch.full((symbols, 2 * symbols, 2 * symbols), -torch.inf)
    weights = torch.randn(rule_count)
    allowed = torch.randperm(rules.numel())[:rule_count]
    rules.view(-1)[allowed] = weights
    rules = rules.to(device).requires_grad_()
    terms = torch.randn(batch, words, symbols, device=device, requires_grad=True)
    roots = torch.randn(symbols, device=device, requires_grad=True)
    spans = torch.randn(batch, words + 1, words + 1, symbols, device=device, requires_grad=True)

    def value_and_gradient() -> tuple[Tensor, ...]:
        log_likelihood = kernels.pcfg_log_likelihood(terms, rules, roots, spans=spans)
        return torch.autograd.grad(log_likelihood.sum(), [terms, rules, roots, spans])

    best_parse = partial(kernels.pcfg_viterbi, terms, rules, roots, spans=spans)
    return {"nslab, value and gradient": value_and_gradient, "nslab, best parse": best_parse}
