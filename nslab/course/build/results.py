"""docs/results.md, written from the replications and findings that the notebooks carry."""

from collections.abc import Iterator, Mapping
from typing import Any

from nslab.course.build.markdown import table_row
from nslab.course.build.scoreboard import scoreboard
from nslab.course.build.stored import current_runs
from nslab.course.ipynb import Notebook, displayed
from nslab.lab.claims.findings import Finding
from nslab.lab.records import FINDING_MIME

_METHOD = """
## Method

This page is generated from the runs stored in the notebooks. Each run was made by
`nslab run NAME --store --seed N`: the `laptop` profile, from an empty checkpoint cache. Time is by the clock, from
the kernel's start, so it is longer where other work shared the machine. Memory is the peak resident size of the kernel
and its workers. Accuracies are percentages. After each
published figure, the brackets say whose it is and how their experiment differs.

A **replication** is a paper's own claim, written down before the run. It is reproduced if the 95% interval of its
effect is on the paper's side of 0, not reproduced if that is on the other side, and otherwise inconclusive. An
interval over test items says nothing of how another training run would do; the other seeds do. Another processor rounds
differently, so even the same seed can move a close verdict. A **finding** is an
observation of ours, worded after we had seen results. That one holds says only that it repeats, and never that a
paper was reproduced.
"""


def results_page(notebooks: Mapping[str, Notebook]) -> str:
    """The page, from notebooks by their paths in the course."""
    page = "# Results\n"
    for line in scoreboard(notebooks):
        page += f"{line}\n"
    return page + _METHOD + _sections(notebooks)


def findings_page(notebooks: Mapping[str, Notebook]) -> str:
    """For the website, where the scoreboard has a page of its own."""
    return "# Findings\n" + _METHOD + _sections(notebooks)


def _sections(notebooks: Mapping[str, Notebook]) -> str:
    page = ""
    for place, notebook in notebooks.items():
        for line in _section(place, notebook):
            page += f"{line}\n"
    return page


def _section(place: str, notebook: Notebook) -> Iterator[str]:
    name = notebook["metadata"]["nslab"]["name"]
    yield from ("", f"## [{name}](../{place})", "")
    runs = current_runs(notebook)
    if "0" not in runs:
        yield "No run of the current code is stored."
        return
    run = runs["0"]
    yield f"Seed 0 took {run['seconds']:.0f} s and {run['peak_mb']:,} MB on {run['machine']}."
    by_seed = {int(seed): _findings(runs[seed], notebook) for seed in sorted(runs, key=int)}
    if by_seed[0]:
        yield ""
        yield from _table(by_seed)


def _findings(run: Mapping[str, Any], notebook: Notebook) -> dict[str, Finding]:
    """A run's findings by their keys. Seed 0's are in the notebook's outputs, and the others' in their records."""
    records = run["findings"] if "findings" in run else displayed(notebook, FINDING_MIME)
    return {record["key"]: Finding.from_record(record) for record in records}


def _table(by_seed: Mapping[int, Mapping[str, Finding]]) -> Iterator[str]:
    seed_titles = [f"Seed {seed}" for seed in by_seed]
    titles = ["Key", "Claim", "Data", *seed_titles, "Holds on seeds", "Published"]
    yield table_row(titles)
    yield table_row(["---"] * len(titles))
    for key, finding in by_seed[0].items():
        values = []
        holds_on = []
        for seed, findings in by_seed.items():
            values.append(findings[key].measured if key in findings else "")
            if key in findings and findings[key].holds:
                holds_on.append(str(seed))
        seeds = ", ".join(holds_on) or "none"
        yield table_row([f"`{key}`", finding.claim, finding.data, *values, seeds, finding.reference])
