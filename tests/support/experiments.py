"""An experiment that reads one of everything, defined as a notebook would define it."""

from types import SimpleNamespace

NOTEBOOK = """
import enum, functools, os, typing
from dataclasses import dataclass
from random import choice
import numpy as np, torch
from torch import nn
from nslab import training
from nslab.structures import Tree

SCALE, WORDS, DATA, UNUSED = 2, {"a", "b", "c"}, torch.arange(4.0), 0
TREE = Tree.from_string("(S a b)")

class Kind(enum.Enum):
    ONE = 1

class Pair(typing.NamedTuple):
    left: int = 3

@dataclass
class Config:
    width: int = 4

    @functools.cached_property
    def double(self):
        return 2 * self.width

CONFIG = Config()

class Net(nn.Linear):
    def forward(self, x):
        return super().forward(x) * SCALE

@functools.cache
def count(n):
    return 1 if n == 0 else n * count(n - 1)

@torch.no_grad()
def score(net, up, down=1):
    return net(DATA).sum() * up / down  # a comment

def experiment(size, seed, fail=None):
    if fail == "raise":
        raise KeyError("no such thing")
    if fail == "die":
        os._exit(1)
    extra = [len(WORDS) + Kind.ONE.value + Pair().left + CONFIG.double + len(TREE.leaves()) for _ in "x"]
    drawn = choice(range(10**6)), np.random.rand()
    return {"score": score(Net(4, size), count(3), 2), "drawn": drawn, "extra": extra}
"""


def notebook(source=NOTEBOOK, **names):
    namespace = {"__name__": "__main__", **names}
    exec(source, namespace)
    return SimpleNamespace(**namespace, namespace=namespace)
