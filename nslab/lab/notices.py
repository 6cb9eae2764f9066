"""What a lab tells its reader about where its data and its models came from."""

import logging
from typing import TYPE_CHECKING

from nslab.lab.cards import card

if TYPE_CHECKING:
    from nslab.training import Progress


class Notices(logging.Handler):
    """Shows what the library logs, and remembers where each data set came from."""

    def __init__(self) -> None:
        super().__init__()
        self.origins: dict[str, str] = {}
        self._stood_in: set[str] = set()
        """These stay "builtin" until the lab is set up again: what was made from a stand-in outlives it."""

    def install(self) -> None:
        logger = logging.getLogger("nslab")
        others = [handler for handler in logger.handlers if not isinstance(handler, Notices)]
        logger.handlers = [*others, self]
        logger.setLevel(logging.INFO)
        logger.propagate = False

    def emit(self, record: logging.LogRecord) -> None:
        title = ""
        text = record.getMessage()
        dataset = vars(record).get("dataset")
        if dataset is not None:
            if vars(record)["origin"] == "builtin":
                self._stood_in.add(dataset)
                title = "Without real data."
            elif dataset in self._stood_in:
                text += " Its stand-in was loaded earlier: run the whole notebook again for findings on real data."
            self.origins[dataset] = "builtin" if dataset in self._stood_in else "real"
        card("warning" if record.levelno >= logging.WARNING else "quiet", title, text)


class ReuseNotice:
    """A callback for `training.fit`, which says once that a checkpoint was used."""

    def __init__(self) -> None:
        self._told = False

    def __call__(self, progress: "Progress") -> None:
        if self._told or not progress.restored:
            return
        self._told = True
        what = "Loaded from" if progress.restored == progress.steps else "Resuming from"
        card(
            "note",
            f"{progress.name}.",
            f"{what} a checkpoint at step {progress.restored:,}, with the same code, data and settings. "
            "To train from the start, run `lab.fresh = True` first.",
        )


class ReuseNoticeForAll:
    """The same for `training.fit_all`, whose picture shows which models it was."""

    def __init__(self) -> None:
        self._told = False

    def __call__(self, progress: list["Progress"]) -> None:
        if self._told or not any(each.restored for each in progress):
            return
        self._told = True
        card(
            "note",
            "Checkpoints.",
            "Steps that were done before with the same code, data and settings are not done again. "
            "To train from the start, run `lab.fresh = True` first.",
        )
