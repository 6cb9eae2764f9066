"""A small model to train, and ways to stop and compare its runs."""

import random

import numpy as np
import torch
from torch import nn

from nslab.training import Batches, Settings, fit

EXAMPLES = [([1 + n % 5] * (1 + n % 4), n % 2) for n in range(40)]


SETTINGS = Settings(steps=12, lr=0.05)


SCALE = 1.0


class Net(nn.Module):
    """With dropout, running statistics and tied weights: all that a checkpoint can get wrong."""

    def __init__(self, dropout=0.3):
        super().__init__()
        self.embed, self.out = nn.Embedding(6, 4), nn.Linear(4, 6)
        self.out.weight = self.embed.weight
        self.middle = nn.Sequential(nn.BatchNorm1d(4), nn.Dropout(dropout))

    def forward(self, x):
        return self.out(self.middle(self.embed(x).mean(1)))


def loss(model, x, y):
    return SCALE * nn.functional.cross_entropy(model(x), y) * (1 + random.random() + np.random.rand())


def train(folder=None, *, build=Net, examples=EXAMPLES, loss=loss, settings=SETTINGS, **options):
    return fit(build, Batches(examples, 8), loss, settings, checkpoints=folder, **options)


def same_weights(one, other):
    return all(map(torch.equal, one.model.state_dict().values(), other.model.state_dict().values()))


def interrupt_at(step):
    def callback(progress):
        if len(progress.losses) == step:
            raise KeyboardInterrupt

    return [callback]
