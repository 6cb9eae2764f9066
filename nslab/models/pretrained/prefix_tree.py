"""Score many texts with a pretrained causal model, computing a prefix that they share only once."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from nslab.threads import using_idle_cores

Ids = tuple[int, ...]
Query = tuple[Ids, int]
"""A row of tokens, and how many of them, 1 or more, are given and need no score."""

PACK_TOKENS = 384
"""How many tokens go through the model at once, unless one text has more."""
SHARING_ARCHITECTURES = ("gpt2", "gpt_neox")
"""The architectures that are tested to take any mask and positions. Others read one text at a time."""

_ROWS_IN_CPU_CACHE = 16


def token_log_probs(model: Any, queries: Sequence[Query]) -> list[list[float]]:
    """For each query, the log-probability of each token that is not given, after all those before it."""
    # Sorting brings together the rows that begin alike.
    distinct = sorted({(row, given) for row, given in queries if len(row) > given})
    max_tokens = PACK_TOKENS if model.config.model_type in SHARING_ARCHITECTURES else 0
    log_probs: dict[Query, list[float]] = {}
    for pack in _packs(distinct, max_tokens):
        log_probs.update(zip(pack, _score(model, pack)))
    return [log_probs.get(query, []) for query in queries]


@contextmanager
def head_only_at(model: Any, wanted: Any) -> Iterator[None]:
    """Project onto the vocabulary only at `wanted`, an index into [b, t], so that logits are [places, vocabulary]."""

    def select(_head: Any, inputs: tuple[Tensor, ...]) -> Tensor:
        states = inputs[0]  # [b, t, d]
        return states[wanted]

    with model.get_output_embeddings().register_forward_pre_hook(select):
        yield


def _prefixes(row: Ids) -> list[Ids]:
    """What the model has read before each token that it predicts."""
    return [row[:end] for end in range(1, len(row))]


def _packs(queries: Iterable[Query], max_tokens: int) -> Iterator[list[Query]]:
    """Runs of queries with at most `max_tokens` different prefixes between them, or else of one query."""
    pack: list[Query] = []
    prefixes: set[Ids] = set()
    for row, given in queries:
        prefixes.update(_prefixes(row))
        if pack and len(prefixes) > max_tokens:
            yield pack
            pack = []
            prefixes = set(_prefixes(row))
        pack.append((row, given))
    if pack:
        yield pack


@torch.no_grad()
def _score(model: Any, pack: Sequence[Query]) -> list[list[float]]:
    """`token_log_probs` for queries that go through the model together."""
    nodes, paths = _prefix_tree([row for row, _ in pack])
    predicting_nodes = []
    target_ids: list[int] = []
    for path, (row, given) in zip(paths, pack):
        predicting_nodes += path[given - 1 :]
        target_ids += row[given:]
    targets = torch.tensor(target_ids, device=model.device)  # [targets]
    places, place_of_target = torch.tensor(predicting_nodes).unique(return_inverse=True)
    places = places.to(model.device)  # [places]
    place_of_target = place_of_target.to(model.device)  # [targets]

    inputs = _tree_as_sequence(nodes, paths, model.dtype)
    inputs = {name: tensor.to(model.device) for name, tensor in inputs.items()}
    with head_only_at(model, (0, places)), using_idle_cores(model):
        logits = model(**inputs, use_cache=False).logits  # [places, vocabulary]
    log_totals = torch.cat([rows.logsumexp(-1) for rows in logits.split(_ROWS_IN_CPU_CACHE)])  # [places]
    log_probs = logits[place_of_target, targets] - log_totals[place_of_target]  # [targets]

    target_counts = [len(row) - given for row, given in pack]
    return [part.tolist() for part in log_probs.cpu().split(target_counts)]


def _prefix_tree(rows: Sequence[Ids]) -> tuple[list[Ids], list[list[int]]]:
    """The rows' distinct prefixes, each after its ancestors, and each row's path as indices into them."""
    node_of: dict[Ids, int] = {}
    paths = []
    for row in rows:
        path = []
        for prefix in _prefixes(row):
            if prefix not in node_of:
                node_of[prefix] = len(node_of)
            path.append(node_of[prefix])
        paths.append(path)
    return list(node_of), paths


def _tree_as_sequence(
    nodes: Sequence[Ids], paths: Sequence[list[int]], dtype: torch.dtype
) -> dict[str, Tensor]:
    """The model's inputs for a prefix tree: one sequence, in which a token attends only to its own ancestors."""
    last_tokens = [prefix[-1] for prefix in nodes]
    inputs = {"input_ids": torch.tensor([last_tokens])}  # [1, nodes]
    if len(paths) == 1:  # an ordinary text, which any architecture takes
        return inputs
    on_one_path = torch.zeros(len(nodes), len(nodes), dtype=torch.bool)
    for path in map(torch.tensor, paths):
        on_one_path[path[:, None], path] = True
    attends = on_one_path.tril()  # ancestors are numbered first
    mask = torch.where(attends, 0, torch.finfo(dtype).min)
    depths = [len(prefix) - 1 for prefix in nodes]
    inputs["attention_mask"] = mask[None, None].to(dtype)  # [1, 1, nodes, nodes]
    inputs["position_ids"] = torch.tensor([depths])  # [1, nodes]
    return inputs
