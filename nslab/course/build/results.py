"""docs/results.md, written from the findings that the notebooks carry."""

from collections.abc import Iterator, Mapping

from nslab.course.build.stored import current_runs
from nslab.course.ipynb import Notebook, displayed
from nslab.lab.findings import Finding
from nslab.lab.records import FINDING_MIME

_HEAD = """\
# Results

`nslab build` writes this page from the runs stored in the notebooks, so do not edit it. Each run was made by
`nslab run NAME --store --seed N`: the `laptop` profile, from an empty checkpoint cache. Time includes starting the
kernel, and memory is the kernel's peak resident size. Accuracies are percentages. After each published figure, the
brackets say whose it is and how their experiment differs.
"""


def results_page(notebooks: Mapping[str, Notebook]) -> str:
    """The page, from notebooks by their paths in the course."""
    return _HEAD + "".join(f"{line}\n" for place, nb in notebooks.items() for line in _section(place, nb))


def _section(place: str, notebook: Notebook) -> Iterator[str]:
    yield from ("", f"## [{notebook['metadata']['nslab']['name']}](../{place})", "")
    runs = current_runs(notebook)
    if "0" not in runs:
        yield "No run of the current code is stored."
        return
    run = runs["0"]
    yield f"Seed 0 took {run['seconds']:.0f} s and {run['peak_mb']:,} MB on {run['machine']}."
    records = {
        int(seed): run.get("findings") or displayed(notebook, FINDING_MIME) for seed, run in runs.items()
    }
    by_seed = {seed: {r["key"]: Finding.from_record(r) for r in records[seed]} for seed in sorted(records)}
    if not by_seed[0]:
        return
    yield ""
    yield _row("Key", "Claim", "Data", *(f"Seed {seed}" for seed in by_seed), "Holds on seeds", "Published")
    yield _row(*["---"] * (5 + len(by_seed)))
    for key, finding in by_seed[0].items():
        values = [findings[key].measured if key in findings else "" for findings in by_seed.values()]
        held = [str(seed) for seed, findings in by_seed.items() if key in findings and findings[key].holds]
        yield _row(
            f"`{key}`", finding.claim, finding.data, *values, ", ".join(held) or "none", finding.reference
        )


def _row(*cells: str) -> str:
    plain = (" ".join(cell.replace("|", r"\|").replace("<", "&lt;").split()) for cell in cells)
    return f"| {' | '.join(plain)} |"
