"""Which notebooks the arguments of `nslab run` mean, and a name of its own for each one's result."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from nslab.course.build.command import student_notebook
from nslab.course.folder import Course, caseless, handouts, select, shipped_notebooks
from nslab.course.ipynb import Notebook, read_notebook
from nslab.course.run.options import Options
from nslab.errors import InputError


@dataclass(frozen=True)
class Job:
    name: str
    """What the report calls it, and the stem of its result."""
    path: Path
    """The notebook, or the source that it is made from."""
    load: Callable[[], Notebook]
    """Called when its turn comes, so that one that cannot be read fails alone."""


def choose(arguments: Sequence[str], options: Options) -> list[Job]:
    """A job for each file, and for each lab whose name begins with one of the other arguments."""
    paths = [Path(argument) for argument in arguments if _is_path(argument)]
    prefixes = [argument for argument in arguments if not _is_path(argument)]
    if paths and (options.solved or options.store):
        raise InputError(f"--solved and --store work from sources; give a lab's name instead of {paths[0]}")
    files = _files(paths)
    labs = _labs(prefixes, options)
    jobs = _named_by_folder(files, labs) + labs
    return _numbered(jobs, options.out, inputs=paths)


def _is_path(argument: str) -> bool:
    return argument.lower().endswith(".ipynb") or Path(argument).name != argument


def _files(paths: Sequence[Path]) -> list[Job]:
    """A file that is named twice runs once."""
    jobs: dict[Path, Job] = {}
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder; give the notebooks in it, like {path / '*.ipynb'}")
        if not path.exists():
            raise InputError(f"{path} does not exist; give a notebook's path, or a lab's name like 01b")
        job = Job(path.stem, path, partial(read_notebook, path))
        jobs.setdefault(path.parent.resolve() / path.name, job)
    return list(jobs.values())


def _labs(prefixes: Sequence[str], options: Options) -> list[Job]:
    """Labs come from a course folder's sources, if there is one, and otherwise with nslab."""
    if not prefixes and not options.course:
        return []
    if options.course or options.solved or options.store or Course(Path()).sources():
        return _from_sources(prefixes, options)
    shipped = handouts(shipped_notebooks())
    paths = [shipped[name].path for name in select(prefixes, shipped)]
    return [Job(path.stem, path, partial(read_notebook, path)) for path in paths]


def _from_sources(prefixes: Sequence[str], options: Options) -> list[Job]:
    course = Course.at(options.course or Path())
    sources = course.sources()
    names = select(prefixes, sources)
    if options.store:
        names = _without_assignments(names, prefixes, course)
    jobs = []
    for name in names:
        load = partial(student_notebook, course, sources[name], solved=options.solved)
        jobs.append(Job(name, sources[name], load))
    return jobs


def _without_assignments(names: Sequence[str], prefixes: Sequence[str], course: Course) -> list[str]:
    """With --store, `all` means all the labs, and no other argument may mean an assignment."""
    assignments = course.assignments()
    labs = [name for name in names if name not in assignments]
    asked_for = select([prefix for prefix in prefixes if prefix != "all"], names) if labs else names
    for name in asked_for:
        if name in assignments:
            raise InputError(f"{name} is an assignment, which is handed out with no stored run")
    if len(labs) < len(names):
        print("The assignments are left out: they are handed out with no stored run.", flush=True)
    return labs


def _named_by_folder(files: Sequence[Job], labs: Sequence[Job]) -> list[Job]:
    """Files that share a name take their folders' too: `ada/hw.ipynb` becomes `ada-hw`. A lab keeps its own."""
    lab_names = {caseless(lab.name) for lab in labs}
    namesakes = defaultdict(list)
    for file in files:
        namesakes[caseless(file.name)].append(file)
    depths = {name: _folders_needed(group) for name, group in namesakes.items()}
    for name in lab_names & depths.keys():
        depths[name] = max(depths[name], 1)
    return [replace(file, name=_with_folders(file.path, depths[caseless(file.name)])) for file in files]


def _folders_needed(files: Sequence[Job]) -> int:
    """The fewest enclosing folders that tell as many of these files apart as can be."""

    def distinct_names(depth: int) -> int:
        return len({caseless(_with_folders(file.path, depth)) for file in files})

    deepest = max(len(file.path.parent.resolve().parts) for file in files)
    return max(range(deepest), key=distinct_names)


def _with_folders(path: Path, depth: int) -> str:
    _root, *folders = path.parent.resolve().parts
    words = [*folders, path.stem]
    return "-".join(words[-(depth + 1) :])


def _numbered(jobs: Sequence[Job], out: Path, inputs: Sequence[Path]) -> list[Job]:
    """Add `-2` or `-3` to a name whose result would still be another job's, or one of the inputs."""

    def is_input(name: str) -> bool:
        result = out / f"{name}.ipynb"
        return result.exists() and any(result.samefile(path) for path in inputs)

    reserved = {caseless(job.name) for job in jobs}
    taken: set[str] = set()
    named = {}
    # A job under its own name has the first claim to it.
    for job in sorted(jobs, key=lambda job: job.name != job.path.stem):
        name = job.name
        numbers = count(2)
        unavailable = taken
        while caseless(name) in unavailable or is_input(name):
            name = f"{job.name}-{next(numbers)}"
            unavailable = taken | reserved
        taken.add(caseless(name))
        named[job] = replace(job, name=name)
    return [named[job] for job in jobs]
