"""The kit: wheels and real data, gathered in one folder to be carried to a GPU machine with no network."""

import importlib
import re
import sys
import tomllib
import zipfile
from collections.abc import Collection, Iterable
from importlib import metadata
from pathlib import Path

from commands import ROOT, call

_ASSUMED = ("torch", "matplotlib", "numba", "pandas", "safetensors", "scikit-learn", "pip")
"""Too large to carry, so the GPU machine must have them, and with them what they require."""

_FOR_TESTS = ("pytest", "hypothesis")
_PLATFORMS = ("manylinux_2_28_x86_64", "manylinux_2_17_x86_64", "manylinux2014_x86_64")


def gather(kit: Path, limit: int, python: str, frozen: Path | None) -> None:
    """Fill the kit, so that it and the repository's own files take at most `limit` bytes."""
    if frozen and not frozen.is_file():
        sys.exit(f"FAILED: {frozen} is not a file")
    have = _names_in(frozen) if frozen else set(_requirements(_ASSUMED, (), python))
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    versions = _requirements([*project["dependencies"], *_FOR_TESTS], have, python)
    if too_large := set(versions) & set(_ASSUMED):
        sys.exit(f"FAILED: the GPU machine must have {', '.join(sorted(too_large))}")

    kit.mkdir(parents=True, exist_ok=True)
    for earlier in _contents(kit):
        earlier.unlink()
    if versions:
        target = ["--python-version", python, *(f"--platform={platform}" for platform in _PLATFORMS)]
        pins = [f"{name}=={version}" for name, version in versions.items()]
        call(
            sys.executable,
            "-m",
            "pip",
            "download",
            "--no-deps",
            "--only-binary=:all:",
            *target,
            "-d",
            kit,
            *pins,
        )
    print(f"{len(versions)} wheels: {' '.join(sorted(versions))}", flush=True)

    repository = _repository_bytes(kit)
    room = limit - repository - _size(_contents(kit))
    if room < 0:
        sys.exit(f"FAILED: the repository and the wheels alone are {-room / 2**20:.1f} MiB over the limit")
    _gather_data(kit, room)
    print(
        f"The kit takes {_size(_contents(kit)) / 2**20:.1f} MiB, and the repository {repository / 2**20:.1f} MiB."
    )


def install_wheels(kit: Path, packages: Path) -> None:
    """Install into the folder `packages` those that this machine lacks. Its own versions are left alone."""
    have = {_canonical(distribution.name) for distribution in metadata.distributions()}
    wheels = [
        wheel for wheel in sorted(kit.glob("*.whl")) if _canonical(wheel.name.split("-")[0]) not in have
    ]
    if wheels:
        options = ["--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]
        call(sys.executable, "-m", "pip", "install", *options, "--target", packages, *wheels)
        importlib.invalidate_caches()


def unpack_data(kit: Path) -> None:
    """Into the cache, where the loaders will verify each file's checksum."""
    from nslab.files import cache_folder

    for path in kit.glob("*.data.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(cache_folder() / "data")


def _gather_data(kit: Path, room: int) -> None:
    """The smallest data sets first, so that as many as possible fit."""
    from nslab.data import DATASETS, DataUnavailable, fetch

    packed = []
    for dataset in sorted(DATASETS.values(), key=lambda dataset: dataset.size):
        try:
            cached = fetch(dataset.name)
        except DataUnavailable as error:
            print(f"Left out {dataset.name}: {error}")
            continue
        path = kit / f"{dataset.name}.data.zip"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in dataset.files:
                archive.write(cached[file.path], file.location)
        if path.stat().st_size > room:
            path.unlink()
            print(f"Left out {dataset.name}: it does not fit")
            continue
        room -= path.stat().st_size
        packed.append(dataset.name)
    print(f"{len(packed)} of {len(DATASETS)} data sets, and no pretrained model.")


def _requirements(wanted: Iterable[str], have: Collection[str], python: str) -> dict[str, str]:
    """The version installed here of each package that `wanted` needs, directly or not, and that is not in `have`."""
    from packaging.requirements import Requirement

    minor_version = ".".join(python.split(".")[:2])
    environment = {"python_version": minor_version, "python_full_version": python, "extra": ""}
    versions = {}
    waiting = list(wanted)
    while waiting:
        requirement = Requirement(waiting.pop())
        name = _canonical(requirement.name)
        applies = requirement.marker is None or requirement.marker.evaluate(environment)
        if applies and name not in versions and name not in have:
            versions[name] = metadata.version(name)
            waiting += metadata.requires(name) or []
    return versions


def _names_in(frozen: Path) -> set[str]:
    return {_canonical(name) for name in re.findall(r"(?m)^\w[\w.-]*", frozen.read_text(encoding="utf-8"))}


def _canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _contents(kit: Path) -> list[Path]:
    return [*kit.glob("*.whl"), *kit.glob("*.data.zip")]


def _repository_bytes(kit: Path) -> int:
    names = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0")
    paths = [ROOT / name for name in names]
    return _size(path for path in paths if path.is_file() and path.parent != kit.resolve())


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths)
