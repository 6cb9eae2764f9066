"""A user's script, which trains a model and keeps a sweep in the current folder."""

import torch

from nslab import training


def squared_error(model, x, y):
    return (model(x) - y).square().mean()


def experiment(size, seed):
    return {"total": size + seed}


batches = [(torch.tensor([[1.0, 2.0], [3.0, 4.0]]), torch.ones(2, 1))]
settings = training.Settings(steps=5, lr=0.1)
run = training.fit(lambda: torch.nn.Linear(2, 1), batches, squared_error, settings, checkpoints="checkpoints")
table = training.sweep(experiment, {"size": [10]}, seeds=[0, 1], checkpoints="sweeps")
