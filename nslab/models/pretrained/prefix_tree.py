"""Score many texts with a pretrained causal model, computing a beginning that they share only once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch

Ids = tuple[int, ...]
Query = tuple[Ids, int]
"""A row of tokens, and how many of them, 1 or more, are given and need no score."""

PACK = 384
"""How many tokens go through the model at once, unless one text has more."""
SHARING = ("gpt2", "gpt_neox")
"""The architectures that are tested to take any mask and positions. Others read one text at a time."""


def token_log_probs(model: Any, queries: Sequence[Query]) -> list[list[float]]:
    """For each query, the log-probability of each token that is not given, after all those before it."""
    asked = sorted({(row, given) for row, given in queries if len(row) > given})
    found: dict[Query, list[float]] = {}
    for pack in _packs(asked, PACK if model.config.model_type in SHARING else 0):
        found.update(zip(pack, _score(model, pack)))
    return [found.get(query, []) for query in queries]


@contextmanager
def head_only_at(model: Any, wanted: Any) -> Iterator[None]:
    """Project onto the vocabulary only at `wanted`, an index into [b, t], so that logits are [places, vocabulary]."""
    with model.get_output_embeddings().register_forward_pre_hook(lambda _, inputs: inputs[0][wanted]):
        yield


def _beginnings(row: Ids) -> list[Ids]:
    """What the model has read before each token that it predicts."""
    return [row[:end] for end in range(1, len(row))]


def _packs(queries: Iterable[Query], room: int) -> Iterator[list[Query]]:
    """Runs of queries with at most `room` different beginnings between them, or else of one query."""
    pack: list[Query] = []
    nodes: set[Ids] = set()
    for row, given in queries:
        nodes.update(_beginnings(row))
        if pack and len(nodes) > room:
            yield pack
            pack, nodes = [], set(_beginnings(row))
        pack.append((row, given))
    if pack:
        yield pack


@torch.no_grad()
def _score(model: Any, pack: Sequence[Query]) -> list[list[float]]:
    """Lay the rows' prefix tree out as one sequence, in which a token attends only to its own ancestors."""
    nodes: dict[Ids, int] = {}
    paths = [[nodes.setdefault(prefix, len(nodes)) for prefix in _beginnings(row)] for row, _ in pack]
    inputs = {"input_ids": torch.tensor([[prefix[-1] for prefix in nodes]])}
    if len(pack) > 1:
        allowed = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
        for path in map(torch.tensor, paths):
            allowed[path[:, None], path] = True
        mask = torch.where(allowed.tril(), 0, torch.finfo(model.dtype).min)  # ancestors are numbered first
        inputs["attention_mask"] = mask[None, None].to(model.dtype)
        inputs["position_ids"] = torch.tensor([[len(prefix) - 1 for prefix in nodes]])
    before = [node for path, (_, given) in zip(paths, pack) for node in path[given - 1 :]]
    targets = torch.tensor([token for row, given in pack for token in row[given:]], device=model.device)
    places, place_of = (part.to(model.device) for part in torch.tensor(before).unique(return_inverse=True))
    with head_only_at(model, (0, places)):
        logits = model(**{name: x.to(model.device) for name, x in inputs.items()}, use_cache=False).logits
    totals = torch.cat([part.logsumexp(-1) for part in logits.split(16)])  # small parts stay in the cache
    log_probs = (logits[place_of, targets] - totals[place_of]).cpu()
    return [part.tolist() for part in log_probs.split([len(row) - given for row, given in pack])]
