"""Small random RNN grammars, and slow twins of what they compute."""

import math
from itertools import product

import numpy as np
import pytest
import torch
from torch import nn

from nslab import data, models
from nslab.structures import Tree

SIZE = 6
VOCABULARY = data.Vocabulary([["a", "a", "b"]])
TREES = [
    Tree.from_string(text)
    for text in ["(X a (Y b zebra (X a)) b)", "(Y b)", "(X (X (Y a)))", "(Y (X a b) (Y b a a b) a)", "(Y b)"]
]
KINDS = {"generative": models.GenerativeRNNG, "discriminative": models.DiscriminativeRNNG}


class Mean(nn.Module):
    """A composition such as a lab might write, which uses its second argument."""

    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(SIZE, SIZE)

    def forward(self, children, label):
        counts = children.sum(torch.ones_like(children.states))
        return self.layer(children.sum(children.states) / counts + label).tanh()


COMPOSITIONS = {
    "bidirectional": lambda: models.BidirectionalComposition(SIZE),
    "own": Mean,
    "none": lambda: None,
}
each_kind = pytest.mark.parametrize("kind", KINDS)
each_composition = pytest.mark.parametrize("composition", COMPOSITIONS)


def random_rnng(kind, composition="bidirectional", max_open=3):
    torch.manual_seed(0)
    compose = COMPOSITIONS[composition]()
    model = KINDS[kind](VOCABULARY, ["Y", "X", "Y"], compose, size=SIZE, max_open=max_open)
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.6)
    model.choose[-1].bias.data[0] += 2  # for REDUCE, so that sentences end
    return model.double().eval()


def both_models():
    return random_rnng("generative"), random_rnng("discriminative")


def all_trees(words, height):
    """Every tree over the words with at most this many levels."""
    if height == 0:
        return []
    return [Tree(label, children) for children in _all_children(words, height - 1) for label in "XY"]


def _all_children(words, height):
    """Every sequence of words and of trees of at most this height that covers the words."""
    if not words:
        yield ()
    for cut in range(1, len(words) + 1):
        firsts = all_trees(words[:cut], height)
        if cut == 1:
            firsts.append(words[0])
        for first, rest in product(firsts, _all_children(words[cut:], height)):
            yield (first, *rest)


def probabilities(model, trees):
    return dict(zip(trees, model.log_prob(trees).exp().tolist()))


def slow_log_prob(model, tree):
    """The paper's model, one action at a time. The whole stack is read again for each."""
    stack = []
    open_phrases = []  # (place on the stack, label)
    unread = tree.leaves()
    total = 0
    previous = None

    def vector(word=data.PAD, bracket=0):
        return model.embed(torch.tensor(word)) + model.brackets.weight[bracket]

    for event in tree.events():
        h, c = model.empty
        for item in stack:
            h, c = model.cell(item, (h, c))
        legal = _slow_legal(model, len(open_phrases), unread, just_opened=isinstance(previous, Tree))
        weights = model.choose(_slow_summary(model, h, unread)).exp() * torch.tensor(legal)
        if isinstance(event, Tree):
            label = "XY".index(event.label)
            choice = 2 + label
            open_phrases.append((len(stack), label))
            stack.append(vector(bracket=1 + 2 * label))
        elif event is None:
            choice = 0
            start, label = open_phrases.pop()
            closing = vector(bracket=2 + 2 * label)
            if model.composition is None:
                stack.append(closing)
            else:
                stack[start:] = [_slow_compose(model.composition, stack[start:], closing)]
        else:
            choice = 1
            word = VOCABULARY.encode([unread.pop(0)])[0]
            stack.append(vector(word))
            if model.generative:
                logits = model.words.embed.weight @ h + model.words.bias
                total = total + logits[word] - logits[data.UNK :].logsumexp(0)
        total = total + (weights[choice] / weights.sum()).log()
        previous = event
    return total


def _slow_legal(model, depth, unread, just_opened):
    """Whether REDUCE, the word's action, NT(X) and NT(Y) are legal."""
    words_remain = model.generative or len(unread) > 0
    would_end_early = not model.generative and depth == 1 and len(unread) > 0
    may_close = depth > 0 and not just_opened and not would_end_early
    may_add_word = words_remain and depth > 0
    may_open = words_remain and depth < model.max_open
    return [may_close, may_add_word, may_open, may_open]


def _slow_summary(model, h, unread):
    if model.generative:
        return h
    backwards = VOCABULARY.encode(unread[::-1])[:-1]
    outputs, _ = model.buffer(model.embed(torch.tensor([[data.EOS, *backwards]])))
    return torch.cat([h, outputs[0, -1]])


def _slow_compose(composition, items, closing):
    if isinstance(composition, Mean):
        return composition.layer(torch.stack(items).mean(0) + closing).tanh()
    opening, *children = items
    rightward, _ = composition.rightward(torch.stack(items))
    leftward, _ = composition.leftward(torch.stack([opening, *reversed(children)]))
    return composition.join(torch.cat([rightward[-1], leftward[-1]])).relu()


def slow_beam(model, words, beam, word_beam):
    """The beam's log-probability after each word, and its last trees. Nothing is batched or cut short."""
    system = model.system
    prefix_log_probs = []
    kept = [(0.0, system.start(words))]
    for word in words:
        active = kept
        with_word = []
        while active:
            without_word = []
            for score, state in active:
                for action, chance in model.action_probabilities(state).items():
                    is_another_word = action.move == "GEN" and action.label != word
                    if is_another_word or action.move not in system.legal(state):
                        continue
                    successor = (score + math.log(chance), system.apply(state, action))
                    if action.move == "GEN":
                        with_word.append(successor)
                    else:
                        without_word.append(successor)
            active = _best(without_word, beam)
        kept = _best(with_word, word_beam)
        prefix_log_probs.append(np.logaddexp.reduce([score for score, _ in kept]))
    trees = [system.result(_closed(state)) for _, state in kept]
    return prefix_log_probs, trees


def _best(scored_states, count):
    return sorted(scored_states, key=lambda pair: -pair[0])[:count]


def _closed(state):
    while state.depth:
        state = state.reduce()
    return state
