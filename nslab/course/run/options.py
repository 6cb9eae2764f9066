"""What `nslab run` can be asked for."""

from dataclasses import dataclass
from pathlib import Path

from nslab.data.cache import DATA_MODES
from nslab.errors import InputError, require_one_of
from nslab.lab.records import PROFILES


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

    @property
    def parameters(self) -> dict[str, str | int]:
        """The values for a notebook's parameters cell."""
        return {"PROFILE": self.profile, "DATA": self.data, "SEED": self.seed}
