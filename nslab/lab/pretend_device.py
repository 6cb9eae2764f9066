"""For checks that call an attempt under `with torch.device("meta")`, to pretend that its inputs are on a GPU.

There a tensor made without `device=` is in the wrong place, as it should be. But it also has no values,
so `torch.arange(n).to(x.device)`, which is correct, would fail too.
"""

import functools
import re
from collections.abc import Callable
from typing import Any, TypeVar, cast

Test = TypeVar("Test", bound=Callable[..., None])


def allowing_moves(check: Test) -> Test:
    """The check, made fair to an attempt that moves its tensors. One that never names the device is left alone."""
    if "meta" not in check.__code__.co_consts:
        return check

    @functools.wraps(check)
    def fair_check(*arguments: Any) -> None:
        try:
            check(*arguments)
            return
        except RuntimeError as error:
            if "copy out of meta tensor" not in str(error):
                if re.search(r"\bmeta\b", str(error)):
                    error.add_note("It made a tensor without `device=`, which would fail on a GPU.")
                raise
        with _made_on_the_cpu():
            check(*arguments)

    return cast(Test, fair_check)


def _made_on_the_cpu() -> Any:
    import torch

    class MadeOnTheCpu(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = dict(kwargs or {})
            if str(kwargs.get("device")) == "meta":
                kwargs["device"] = "cpu"
            return function(*args, **kwargs)

    return MadeOnTheCpu()
