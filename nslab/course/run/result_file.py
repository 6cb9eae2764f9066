"""The file that a run is saved to. It is replaced only when nobody has changed it since nslab wrote it.

The proof is a seal in the notebook's own metadata: a digest of the rest of the file, and of which notebook
was run. Seal and content are written in one step, so they agree however a run ends.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from nslab.course.backups import back_up
from nslab.course.ipynb import Notebook, read_notebook, to_text
from nslab.errors import InputError
from nslab.files import write_atomically

SEAL = "nslab_result"


@dataclass(frozen=True)
class ResultFile:
    path: Path
    origin: str
    """Identifies the notebook that is run, so that one `hw.ipynb` does not replace another's result."""

    def save(self, notebook: Notebook) -> None:
        """We look before every save, since someone may type into the file while the run goes on."""
        if self.path.exists() and not self._is_as_we_left_it():
            backup = back_up(self.path, self.path.parent)
            print(f"{self.path.stem}: {self.path} may hold other work, so it is kept as {backup}", flush=True)
        metadata = notebook["metadata"] | {SEAL: self._seal(notebook)}
        text = to_text(notebook | {"metadata": metadata})
        write_atomically(self.path, text.encode(errors="backslashreplace"))  # as JSON writes a lone surrogate

    def _is_as_we_left_it(self) -> bool:
        try:
            notebook = read_notebook(self.path)
        except InputError:
            return False
        return notebook["metadata"].get(SEAL) == self._seal(notebook)

    def _seal(self, notebook: Notebook) -> str:
        metadata = {key: value for key, value in notebook["metadata"].items() if key != SEAL}
        content = json.dumps([self.origin, notebook | {"metadata": metadata}], sort_keys=True)
        return hashlib.sha256(content.encode()).hexdigest()


def refuse_other_work(path: Path) -> None:
    """A notebook that was never a result stays where it is: its folder is no place for results."""
    if not path.exists():
        return
    try:
        was_a_result = "papermill" in read_notebook(path)["metadata"]
    except InputError:
        was_a_result = path.is_file()  # perhaps one that was cut short, which saving will back up
    if not was_a_result:
        raise InputError(f"{path} exists and is not the result of an earlier run; choose another --out")
