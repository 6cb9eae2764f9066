"""The surprisal of each token under a pretrained causal model."""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise

from nslab.errors import InputError
from nslab.models.pretrained.loading import Pretrained
from nslab.models.pretrained.prefix_tree import token_log_probs

Reading = list[tuple[str, float]]
"""A text's tokens, each as its share of the text with its surprisal in bits."""


def token_surprisals(pretrained: Pretrained, texts: Sequence[str]) -> list[Reading]:
    """Read each text from the start of a document. Its tokens join up to give it again, spaces included."""
    if isinstance(texts, str):
        raise InputError("expected a list of texts, not one string")
    model = pretrained.model
    tokenizer = pretrained.tokenizer
    start_id = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    if start_id is None or not model.can_generate():
        raise InputError(f"{pretrained.title} must be a causal model, with a token that starts a document")
    if not texts:
        return []
    encoded = tokenizer(list(texts), add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    longest = max(len(ids) for ids in encoded["input_ids"])
    limit = getattr(model.config, "max_position_embeddings", math.inf)
    if longest > limit:
        raise InputError(f"{pretrained.title} reads at most {limit:,} tokens; one text has {longest:,}")

    rows = [(start_id, *ids) for ids in encoded["input_ids"]]
    log_probs_by_text = token_log_probs(model, [(row, 1) for row in rows])
    readings = []
    for text, offsets, log_probs in zip(texts, encoded["offset_mapping"], log_probs_by_text):
        bits = [-log_prob / math.log(2) for log_prob in log_probs]
        readings.append(list(zip(_pieces(text, offsets), bits)))
    return readings


def _pieces(text: str, offsets: Sequence[tuple[int, int]]) -> list[str]:
    """Each token's share of the text. Where several tokens make up one character, the first has it."""
    token_ends = [end for _, end in offsets[:-1]]
    cuts = [0, *accumulate(token_ends, max), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]
