"""A finding: a claim that the run itself tests, beside the published figure."""

from dataclasses import asdict, dataclass
from typing import Any

from nslab.lab.cards import card
from nslab.lab.records import FINDING_MIME, FORMAT


@dataclass(frozen=True)
class Finding:
    key: str
    claim: str
    value: float
    published: float | None
    source: str
    """Who published the figure, and how their experiment differs from ours."""
    holds: bool | None
    """None at the smoke profile, which claims nothing."""
    profile: str
    data: str
    seed: int
    unit: str = ""

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Finding":
        return Finding(**{name: record[name] for name in Finding.__dataclass_fields__ if name in record})

    @property
    def outcome(self) -> str:
        outcome = {True: "holds", False: "does not hold", None: "not tested (smoke profile)"}[self.holds]
        return outcome + (", on stand-in data" if self.data == "builtin" else "")

    @property
    def measured(self) -> str:
        if self.unit in ("", "%") or self.unit.startswith("% "):
            return self._number + self.unit
        if self.value == round(self.value):  # a count, as in "4 of 8 runs"
            return f"{round(self.value)} {self.unit}"
        return f"{self._number} {self.unit}"

    @property
    def _number(self) -> str:
        if 1 <= abs(self.value) < 10:
            return f"{self.value:.2f}".removesuffix("0")
        return f"{self.value:.1f}" if abs(self.value) >= 1 or not self.value else f"{self.value:.2g}"

    @property
    def reference(self) -> str:
        return "" if self.published is None else f"{self.published:g} ({self.source})"

    @property
    def _tone(self) -> str:
        if self.holds is None:
            return "quiet"
        return "note" if self.holds and self.data != "builtin" else "warning"

    def show(self) -> None:
        details = {"measured": self.measured, "published": self.reference, "claim": self.outcome}
        shown = {name: text for name, text in details.items() if text}
        record = {"format": FORMAT, **asdict(self)}
        card(self._tone, "Finding.", self.claim, shown, attach={FINDING_MIME: record})


def rounded(number: float) -> float:
    """As a record keeps it."""
    return float(f"{number:.6g}")
