"""What every check does as a command: read its arguments, call programs, and say what it showed."""

import argparse
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def parser_of_names(description: str, default: Sequence[str] = ("all",)) -> argparse.ArgumentParser:
    """A command line that takes prefixes of notebooks' names."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "names", nargs="*", default=default, help=f"prefixes like 01b; by default, {' '.join(default)}"
    )
    return parser


def choose(prefixes: Sequence[str], names: Iterable[str]) -> list[str]:
    """The names that begin with any of the prefixes. A prefix that begins none stops the check."""
    from nslab.course.folder import select
    from nslab.errors import InputError

    try:
        return select(prefixes, names)
    except InputError as error:
        sys.exit(f"FAILED: {error}")


def require(condition: object, what: str) -> None:
    """Print what was shown, or stop."""
    if not condition:
        sys.exit(f"FAILED: {what}")
    print(f"ok: {what}", flush=True)


def call(*command: object, cwd: Path | None = None, env: dict[str, str] | None = None) -> str:
    """What a command printed. If it fails, so does the check."""
    words = [str(word) for word in command]
    result = subprocess.run(words, cwd=cwd, env=env, capture_output=True, encoding="utf-8")
    if result.returncode != 0:
        sys.exit(f"FAILED: {' '.join(words)}\n{result.stdout[-3000:]}{result.stderr[-3000:]}")
    return result.stdout
