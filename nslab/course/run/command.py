"""`nslab run`: choose notebooks, execute them, report, and store a run on request."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from nslab.course.build.command import student_notebook
from nslab.course.build.stored import UnfitToStore
from nslab.course.folder import Course, handouts, select, shipped_notebooks
from nslab.course.ipynb import Notebook, read_notebook
from nslab.course.run.execute import Execution, execute
from nslab.course.run.storing import store
from nslab.data.cache import DATA_MODES
from nslab.errors import InputError, require_one_of
from nslab.lab.records import PASSED, PROFILES


@dataclass(frozen=True)
class Options:
    profile: str = "laptop"
    data: str = "auto"
    seed: int = 0
    solved: bool = False
    store: bool = False
    out: Path = Path("runs")
    course: Path | None = None

    def __post_init__(self) -> None:
        require_one_of("--profile", self.profile, PROFILES)
        require_one_of("--data", self.data, DATA_MODES)
        if self.seed < 0:
            raise InputError(f"--seed must be 0 or more; got {self.seed}")
        if self.store and (self.profile != "laptop" or self.data == "builtin" or self.solved):
            raise InputError(
                "--store keeps the notebook as students get it, at the laptop profile on real data; "
                "leave out --solved, --profile and --data"
            )


def run(names: Sequence[str], options: Options) -> bool:
    """Run every notebook, even after one fails. Returns whether all succeeded."""
    notebooks = _choose(names, options)
    for name in notebooks:
        _refuse_to_overwrite(options.out / f"{name}.ipynb")
    failed = [name for name, notebook in notebooks.items() if not _run_one(name, notebook, options)]
    if len(notebooks) > 1:
        finished = f"{len(notebooks) - len(failed)} of {len(notebooks)} notebooks finished."
        print(finished + (f" Failed: {', '.join(failed)}." if failed else ""))
    return not failed


def _choose(names: Sequence[str], options: Options) -> dict[str, Notebook]:
    """Notebooks come from a course folder's sources, if there is one, and otherwise with nslab."""
    files = [name for name in names if name.endswith(".ipynb") and Path(name).is_file()]
    prefixes = [name for name in names if name not in files]
    if files and (options.solved or options.store):
        raise InputError(f"--solved and --store work from sources; give a lab's name instead of {files[0]}")
    notebooks = {Path(file).stem: read_notebook(Path(file)) for file in files}
    if options.course or options.solved or options.store or Course(Path()).sources():
        course = Course.at(options.course or Path())
        sources = course.sources()
        chosen = select(prefixes, sources)
        if options.store:
            graded = [name for name in chosen if name in course.assignments()]
            if graded and "all" not in prefixes:
                raise InputError(f"{graded[0]} is an assignment, which is handed out with no stored run")
            chosen = [name for name in chosen if name not in graded]
        return notebooks | {
            name: student_notebook(course, sources[name], solved=options.solved) for name in chosen
        }
    shipped = handouts(shipped_notebooks())
    return notebooks | {name: read_notebook(shipped[name][0]) for name in select(prefixes, shipped)}


def _refuse_to_overwrite(path: Path) -> None:
    if path.exists() and "papermill" not in read_notebook(path)["metadata"]:
        raise InputError(f"{path} exists and is not the result of an earlier run; choose another --out")


def _run_one(name: str, notebook: Notebook, options: Options) -> bool:
    output = options.out / f"{name}.ipynb"
    parameters = {"PROFILE": options.profile, "DATA": options.data, "SEED": options.seed}
    print(
        f"{name}: running (profile {options.profile}, data {options.data}, seed {options.seed})", flush=True
    )
    with tempfile.TemporaryDirectory() as empty:  # a stored time is that of training from the start
        environment = {"NSLAB_CHECKPOINTS": empty} if options.store else {}
        execution = execute(notebook, output, parameters, environment=environment, progress=True)
    unsolved = [exercise for exercise, status in execution.summary["exercises"].items() if status != PASSED]
    failure = execution.failure
    if not failure and options.solved and unsolved:
        failure = f"the solution does not pass the check of {', '.join(unsolved)}"
    if failure:
        print(f"{name}: FAILED: {failure}\n  see {output}", flush=True)
        return False
    _report(name, execution, output)
    try:
        if options.store:
            store(Course.at(options.course or Path()), name, execution, options.seed)
    except UnfitToStore as refusal:
        print(f"{name}: FAILED: not stored, because {refusal}", flush=True)
        return False
    return True


def _report(name: str, execution: Execution, output: Path) -> None:
    statuses, origins = execution.summary["exercises"].values(), execution.summary["data"]
    wording = {"real": "real", "builtin": "built-in fall-back, not the real data"}
    used = "; ".join(f"{dataset}: {wording[origin]}" for dataset, origin in origins.items())
    print(f"{name}: finished in {execution.seconds:.0f} s and {execution.peak_mb:,} MB, saved as {output}")
    print(f"  data: {used or 'synthetic or installed, with no download'}")
    print(
        f"  exercises: {sum(status == PASSED for status in statuses)} of {len(statuses)} passed", flush=True
    )
    for finding in execution.findings:
        print(f"  {finding.key} = {finding.measured}: {finding.outcome}", flush=True)
