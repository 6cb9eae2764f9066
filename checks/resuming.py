"""Every model of every source is loaded from its checkpoint, when the source is run again in a new process.

    python checks/resuming.py [NAME...] [--data real]

In doubt a model is trained again, which is safe but slow. This finds the lab whose code leaves such a doubt.
"""

import runpy
import sys
from pathlib import Path
from typing import Any

from commands import call
from each_source import Report, main


def attempt(source: Path, data: str) -> Report:
    from nslab import training

    sys.argv = [str(source), "--profile", "smoke", "--data", data]
    call(sys.executable, *sys.argv)
    fit = training.fit
    loaded: list[str] = []
    trained: list[str] = []

    def counting_fit(*arguments: Any, **options: Any) -> Any:
        run = fit(*arguments, **options)
        if options.get("checkpoints") and not options.get("fresh"):
            names = loaded if run.restored == len(run.losses) else trained
            names.append(options.get("name", "model"))
        return run

    training.fit = counting_fit
    runpy.run_path(str(source), run_name="__main__")
    return Report(f"{len(loaded)} models loaded", [f"{name} was trained again" for name in trained])


if __name__ == "__main__":
    main(attempt, __doc__)
