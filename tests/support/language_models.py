"""What the tests of the word softmax and of the LSTM language model share."""

import torch
from torch import nn

from nslab import data


def randomized(module):
    torch.manual_seed(0)
    for weight in module.parameters():
        nn.init.normal_(weight)
    return module.double().eval()


def slow_word_probability(layer, state, word):
    scores = (layer.embed.weight @ state + layer.bias).exp()
    groups = (layer.group_vectors @ state + layer.group_bias).exp()
    total = scores[data.EOS : layer.width].sum() + groups.sum()
    group = word // layer.width
    if group == 0:
        return scores[word] / total
    group_probability = groups[group - 1] / total
    group_scores = scores[group * layer.width : (group + 1) * layer.width]
    return group_probability * scores[word] / group_scores.sum()
