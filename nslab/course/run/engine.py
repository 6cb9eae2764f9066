"""A papermill engine that saves less often. Saving before and after each cell is a third of a short run."""

import time
from typing import Any

from papermill.engines import NBClientEngine, papermill_engines

ENGINE = "nslab"
SAVE_SECONDS = 10.0


class _SavingSeldom(NBClientEngine):
    @classmethod
    def execute_managed_notebook(cls, nb_man: Any, kernel_name: str, **options: Any) -> Any:
        save, due = nb_man.save, time.monotonic() + SAVE_SECONDS

        def save_if_due(**_: Any) -> None:
            nonlocal due
            if time.monotonic() >= due:
                save()
                due = time.monotonic() + SAVE_SECONDS

        nb_man.save = save_if_due
        try:
            return super().execute_managed_notebook(nb_man, kernel_name, **options)
        finally:
            nb_man.save = save  # papermill saves once more, however the run ended


papermill_engines.register(ENGINE, _SavingSeldom)
