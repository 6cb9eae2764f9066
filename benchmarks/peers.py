"""The other libraries that the kernels are timed against. Any of them may be missing."""

import importlib
import warnings
from types import ModuleType

PEERS = ("torch_struct", "supar.structs", "treelstm")

warnings.filterwarnings("ignore", message=".*arg_constraints.*")  # torch-struct and supar, on every call


def import_peer(name: str) -> ModuleType | None:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None
