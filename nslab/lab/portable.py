"""What `lab` and `working` stand for in an experiment whose runs are kept, or made in another process.

Both lead to the whole notebook, which can be neither hashed nor sent.
"""

import copyreg
from types import SimpleNamespace
from typing import Any

from nslab.lab.exercises import Working
from nslab.lab.notebook import Lab
from nslab.training.identity.keys import part_read

_SETTINGS = ("name", "profile", "data", "seed", "device")


def register() -> None:
    part_read.register(Lab, _read_of_lab)
    part_read.register(Working, _read_of_working)
    copyreg.pickle(Lab, _send_lab)
    copyreg.pickle(Working, _send_working)


def _read_of_lab(lab: Lab, attribute: str | None) -> Any:
    settings = tuple(getattr(lab, name) for name in _SETTINGS)
    if attribute is None:
        return settings, lab.working
    return settings, None if hasattr(Lab, attribute) else getattr(lab, attribute, None)


def _read_of_working(working: Working, attribute: str | None) -> Any:
    """Only the exercises that an experiment names, so that finishing another costs no runs."""
    return tuple((name, getattr(working, name)) for name in ([attribute] if attribute else dir(working)))


def _send_lab(lab: Lab) -> tuple[Any, ...]:
    return object.__new__, (Lab,), {name: getattr(lab, name) for name in (*_SETTINGS, "fresh", "working")}


def _send_working(working: Working) -> tuple[Any, ...]:
    return SimpleNamespace, (), {name: getattr(working, name) for name in dir(working)}
