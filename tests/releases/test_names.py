"""The first promise: whatever a release's docs and notebooks show is still there, and is called in the same way."""

import inspect
import json
from pathlib import Path

import pytest

from . import surface

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/names.json"))

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def serves(old, new):
    """Whether every call that fits the old parameters means the same with the new ones."""
    if old is None:
        return True
    if new is None:
        return False
    by_place = [parameter for parameter in old if not parameter.startswith("*")]
    kept = {parameter.lstrip("*") for parameter in old} <= {parameter.lstrip("*") for parameter in new}
    added = [parameter for parameter in new if parameter not in old and f"*{parameter}" not in old]
    optional = all("=" in parameter or "..." in parameter for parameter in added)
    return new[: len(by_place)] == by_place and kept and optional


def parameters_now(name):
    module, _, path = name.partition(":")
    attribute, _, member = path.partition(".")
    thing = surface.resolve(f"{module}:{attribute}")
    if not member:
        return surface.parameters(thing)
    if member not in surface.members(thing):
        raise AttributeError(member)
    return surface.parameters(inspect.getattr_static(thing, member, None))


@each_release
def test_every_name_is_where_it_was_and_takes_the_same_arguments(release):
    broken = {}
    for name, old in json.loads((release / "names.json").read_bytes()).items():
        try:
            new = parameters_now(name)
        except (ImportError, AttributeError):
            broken[name] = "gone"
            continue
        if not serves(old, new):
            broken[name] = f"{old} became {new}"
    assert broken == {}


@each_release
def test_every_command_takes_its_options_and_requires_nothing_new(release):
    now = surface.commands()
    for name, old in json.loads((release / "commands.json").read_bytes()).items():
        assert set(old["options"]) <= set(now[name]["options"]), name
        assert old["arguments"] <= now[name]["arguments"], name
        assert old["required"] >= now[name]["required"], name


@pytest.mark.parametrize(
    ("new", "served"),
    [
        (["x", "size=1", "*pool=8"], True),
        (["x", "size=1", "pool=8", "*more=None"], True),
        (["x", "count=1", "*pool=8"], False),
        (["x", "size=2", "*pool=8"], False),
        (["x", "*size=1", "*pool=8"], False),
        (["x", "size=1"], False),
        (["x", "size=1", "*pool=8", "*needed"], False),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(new, served):
    assert serves(["x", "size=1", "*pool=8"], new) == served
