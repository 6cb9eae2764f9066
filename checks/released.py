"""Run what a release gave its users on today's library, at `smoke` and on built-in data.

    python checks/released.py [NAME...] [--commit 7969bb4] [--data real]

The files come from git's history. Each lab, project and assignment runs twice: the notebook as students got it,
and the source solved, when every exercise must pass. The Python examples of a page of docs run in order, as one
script. A page is named like docs/ccg, so `docs` chooses them all. An example that asks for "real" data, as
those of pretrained models do, has no built-in form: without `--data real`, only its imports run.
"""

import inspect
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from commands import ROOT, call, choose, parser_of_names, require

RELEASE = "7969bb4"

_EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"^(?:from|import) .*\n", re.MULTILINE)
_CALLED_LOADER = re.compile(r"\b((?:\w+\.)*load_\w+)\(")

Runs = dict[str, list[str | Path]]
"""For each way to run something, the arguments to give Python."""


def main() -> None:
    parser = parser_of_names(__doc__)
    parser.add_argument("--commit", default=RELEASE, help=f"by default, {RELEASE}")
    parser.add_argument("--data", choices=["builtin", "real"], default="builtin")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        release = _unpack(options.commit, Path(scratch))
        runs = _notebook_runs(release, options.data) | _example_runs(release, options.data)
        passed = 0
        failed = []
        for name in choose(options.names, runs):
            for way, arguments in runs[name].items():
                if _succeeds(f"{name} ({way})", arguments):
                    passed += 1
                else:
                    failed.append(f"{name} ({way})")
    if failed:
        sys.exit(f"FAILED: {', '.join(failed)}. The other {passed} ran.")
    require(passed, f"{passed} runs from {options.commit} finish on today's library")


def _unpack(commit: str, scratch: Path) -> Path:
    """A commit's files, without its library, so that nothing can import that."""
    archive = scratch / "release.zip"
    call("git", "archive", "--output", archive, commit, "--", ".", ":!nslab", cwd=ROOT)
    shutil.unpack_archive(archive, scratch / "release")
    return scratch / "release"


def _notebook_runs(release: Path, data: str) -> dict[str, Runs]:
    runs: dict[str, Runs] = defaultdict(dict)
    nslab_run = ["-m", "nslab", "run", "--profile", "smoke", "--data", data]
    for folder in ("notebooks", "assignments"):
        for notebook in sorted((release / folder).rglob("*.ipynb")):
            runs[notebook.stem]["notebook"] = [*nslab_run, notebook]
    for source in sorted(release.glob("solutions/*/[!._]*.py")):
        runs[source.stem]["solved"] = [*nslab_run, source.stem, "--solved", "--course", release]
    return dict(runs)


def _example_runs(release: Path, data: str) -> dict[str, Runs]:
    runs = {}
    for page in sorted(release.glob("docs/**/*.md")):
        scripts = _write_scripts(page, data)
        if scripts:
            name = page.relative_to(release).with_suffix("").as_posix()
            runs[name] = scripts
    return runs


def _write_scripts(page: Path, data: str) -> Runs:
    """Write a page's examples as scripts beside it."""
    runs: Runs = {}
    snippets = []
    way = "examples"
    for number, example in enumerate(_EXAMPLE.findall(page.read_text(encoding="utf-8")), start=1):
        if example.startswith("# %%"):  # the whole source of a lab or an assignment
            source = page.with_name(f"source_{number}_of_{page.stem}.py")
            source.write_text(example, encoding="utf-8")
            runs[f"example {number}"] = [source, "--profile", "smoke", "--data", data]
        elif data == "real":
            snippets.append(example)
        elif '"real"' in example:
            snippets += _IMPORT.findall(example)
            way += f"; of number {number} only the imports, without --data real"
        else:
            snippets.append(_CALLED_LOADER.sub(r"on_builtin_data(\1)(", example))
    if snippets:
        script = page.with_name(f"examples_of_{page.stem}.py")
        script.write_text("\n".join(["from released import on_builtin_data", *snippets]), encoding="utf-8")
        runs[way] = [script]
    return runs


def on_builtin_data(loader: Callable[..., Any]) -> Callable[..., Any]:
    """The loader, with "builtin" as its `data` in place of "auto", so that nothing is downloaded."""
    signature = inspect.signature(loader)
    if "data" not in signature.parameters:
        return loader

    def load(*args: Any, **kwargs: Any) -> Any:
        arguments = signature.bind(*args, **kwargs)
        arguments.arguments["data"] = "builtin"
        return loader(*arguments.args, **arguments.kwargs)

    return load


def _succeeds(title: str, arguments: list[str | Path]) -> bool:
    """Run Python on this checkout's library, in an empty folder with no checkpoints, and print how it went."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(ROOT), str(Path(__file__).resolve().parent)]),
            "NSLAB_CHECKPOINTS": str(Path(empty, "checkpoints")),
            "MPLBACKEND": "agg",
        }
        result = subprocess.run(
            [sys.executable, *arguments], cwd=empty, env=environment, capture_output=True, encoding="utf-8"
        )
    if result.returncode == 0:
        print(f"  {title}: ran", flush=True)
        return True
    print(f"  {title}: FAILED\n{result.stdout[-1500:]}{result.stderr[-1500:]}", flush=True)
    return False


if __name__ == "__main__":
    main()
