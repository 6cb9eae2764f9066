"""The scoreboard: each paper's claim, and the verdict of the stored runs. It opens the results, and is in the README."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple

from nslab.course.build.markdown import table_row
from nslab.course.build.stored import current_runs, is_outdated
from nslab.course.ipynb import Notebook, displayed
from nslab.course.outline import week_label
from nslab.lab.claims.replications import INCONCLUSIVE, NOT_REPRODUCED, REPRODUCED, Replication
from nslab.lab.records import REPLICATION_MIME

_VERDICTS = (REPRODUCED, INCONCLUSIVE, NOT_REPRODUCED)
_IN_THE_README = re.compile(r"(?s)(<!-- scoreboard -->\n).*?(<!-- end of scoreboard -->)")


class Row(NamedTuple):
    place: str
    name: str
    replication: Replication
    """Seed 0's."""
    other_seeds: dict[int, Replication]

    @property
    def disagreements(self) -> list[str]:
        """The verdicts of the other seeds, where they differ."""
        outcomes = {seed: each.outcome for seed, each in self.other_seeds.items()}
        return [
            f"{each} on seed {seed}" for seed, each in outcomes.items() if each != self.replication.outcome
        ]


def scoreboard(notebooks: Mapping[str, Notebook]) -> list[str]:
    """The lines for the results page, from labs by their places. There are none if no lab has a replication."""
    rows = scoreboard_rows(notebooks)
    if not rows:
        return []
    lines = ["", "## Scoreboard", "", counts(rows, notebooks), ""]
    titles = ["Lab", "Paper and claim", "Verdict", "Effect", "Published", "How we differ"]
    lines += [table_row(titles), table_row(["---"] * len(titles))]
    for row in rows:
        each = row.replication
        effect = f"{each.measure}: {each.measured}"
        others = [f"seed {seed}: {other.effect:+.3g}" for seed, other in row.other_seeds.items()]
        effect = "; ".join([effect, *others])
        lines.append(
            table_row(
                [_link(row, "../"), _claim(row), _verdict(row), effect, each.published, each.differences]
            )
        )
    return lines


def with_scoreboard(text: str, notebooks: Mapping[str, Notebook], place: str = "README.md") -> str:
    """The text of the page at `place`, with a short scoreboard between its two markers, if it has them."""
    rows = scoreboard_rows(notebooks)
    lines = []
    if rows:
        titles = ["", *(verdict.capitalize() for verdict in _VERDICTS)]
        lines = [counts(rows, notebooks), "", table_row(titles), table_row(["---"] * len(titles))]
    for week, group in groupby(rows, key=lambda row: week_label(PurePosixPath(row.place))):
        in_week = list(group)
        cells = [_papers(in_week, verdict, "../" * place.count("/")) for verdict in _VERDICTS]
        lines.append(table_row([week.replace(" ", "\N{NO-BREAK SPACE}"), *cells]))
    if any(row.disagreements for row in rows):
        lines += ["", "† Another seed gives another verdict."]
    table = "\n" + "".join(f"{line}\n" for line in lines) + "\n"
    return _IN_THE_README.sub(lambda markers: markers[1] + table + markers[2], text)


def _papers(rows: list[Row], verdict: str, way_to_the_top: str) -> str:
    """Those with this verdict, each by its first author and its year. One with several claims has their number."""
    by_paper: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        if row.replication.verdict == verdict:
            paper = re.sub(r"(?:,| and ).*?(?= \(|$)", "", row.replication.paper, count=1)
            by_paper.setdefault((re.sub(r"[()]", "", paper), row.place), []).append(row)
    links = []
    for (paper, place), claims in by_paper.items():
        number = f" ×{len(claims)}" if len(claims) > 1 else ""
        dagger = "†" if any(row.disagreements for row in claims) else ""
        links.append(f"[{paper}]({way_to_the_top}{place.replace(' ', '%20')}){number}{dagger}")
    return ", ".join(links)


def stored_replications(notebook: Notebook) -> dict[int, dict[str, Replication]]:
    """By seed and key. Seed 0's are in the notebook's outputs, and the others' in their records."""
    by_seed = {}
    for seed, run in current_runs(notebook).items():
        records = displayed(notebook, REPLICATION_MIME) if seed == "0" else run.get("replications", [])
        by_seed[int(seed)] = {record["key"]: Replication.from_record(record) for record in records}
    return dict(sorted(by_seed.items()))


def scoreboard_rows(notebooks: Mapping[str, Notebook]) -> list[Row]:
    rows = []
    for place, notebook in notebooks.items():
        by_seed = stored_replications(notebook)
        for key, replication in by_seed.pop(0, {}).items():
            others = {seed: stored[key] for seed, stored in by_seed.items() if key in stored}
            rows.append(Row(place, notebook["metadata"]["nslab"]["name"], replication, others))
    return rows


def counts(rows: list[Row], notebooks: Mapping[str, Notebook]) -> str:
    verdicts = Counter(row.replication.verdict for row in rows)
    tally = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in _VERDICTS)
    labs = len({row.place for row in rows})
    text = (
        f"Papers' claims on seed 0: {tally}. They come from {labs} of the {len(notebooks)} labs and projects."
    )
    outdated = [each["metadata"]["nslab"]["name"] for each in notebooks.values() if is_outdated(each)]
    if outdated:
        names = ", ".join(name.partition("_")[0] for name in outdated)
        text += f" **Not counted, since the code has changed after the stored run:** {names}."
    return text


def _link(row: Row, way_to_the_top: str) -> str:
    return f"[{row.name.partition('_')[0]}]({way_to_the_top}{row.place.replace(' ', '%20')})"


def _claim(row: Row) -> str:
    return f"{row.replication.paper}: {row.replication.claim}"


def _verdict(row: Row) -> str:
    return "; ".join([f"**{row.replication.outcome}**", *row.disagreements])
