"""Reading a marks folder of format 1, which kept marks and digests, but no uploads, course or export."""

import csv
import io
from collections.abc import Collection
from pathlib import Path
from typing import Any

from nslab.files import read_text
from nslab.grading.folder.state import Member, Shown, State
from nslab.grading.marks.entries import OWN_SHEET, UNKNOWN_WORK, Entry, Opinion
from nslab.grading.marks.sheets import parse_number, unescape_formula

_OLD_DIGEST = "format 1: "
"""Comes before a digest of work that has not been met since."""
_OTHER_COLUMNS = ("student", "score", "max_score", "status", "notes")


def from_format_1(record: dict[str, Any], out: Path) -> State:
    state = State(record["assignment"], record["seed"], written_files=record["written_files"])
    rows = _last_grades(out)
    for name in {*record["class"], *record["students"], *record["marks"]}:
        work = {part: _OLD_DIGEST + digest for part, digest in record["students"].get(name, {}).items()}
        member = Member({"name": name}, shown=_shown(rows.get(name, {}), work), carried_over=True)
        state.members[name] = member
    if state.members:
        state.shown_seeds = [state.seed]

    state.sheets[OWN_SHEET] = {}
    for name, entries in record["marks"].items():
        state.marks[name] = {part: _entry(entered) for part, entered in entries.items()}
        state.sheets[OWN_SHEET][name] = {part: entry.row for part, entry in state.marks[name].items()}
    return state


def recognise_code(state: State, name: str, code: str) -> None:
    """The code that format 1 scored keeps its seed."""
    member = state.members[name]
    if member.shown and _OLD_DIGEST + code in member.shown.work.values():
        member.code = code
        member.seeds = {str(seed): seed for seed in state.shown_seeds[:1]}


def recognise_work(state: State, name: str, part: str, old_digests: Collection[str], digest: str) -> None:
    """Work that format 1 knew by one of `old_digests` is now known by `digest`."""
    old = {_OLD_DIGEST + old_digest for old_digest in old_digests}
    shown = state.members[name].shown
    if shown and shown.work.get(part) in old:
        shown.work[part] = digest
    for opinion in state.marks.get(name, {}).get(part, Entry()).opinions:
        if opinion.work in old:
            opinion.work = digest


def _entry(entered: dict[str, Any]) -> Entry:
    """A mark with no digest was given to an unreadable upload."""
    work = _OLD_DIGEST + entered["answer"] if "answer" in entered else UNKNOWN_WORK
    mark = None if entered["mark"] is None else round(entered["mark"], 4)
    opinion = Opinion(OWN_SHEET, mark, entered["comment"], work)
    return Entry([opinion], entered.get("earlier_marks", []), entered.get("earlier_comments", []))


def _last_grades(out: Path) -> dict[str, dict[str, str]]:
    path = out / "grades.csv"
    if not path.exists():
        return {}
    rows = csv.DictReader(io.StringIO(read_text(path)), restval="")
    return {unescape_formula(row.get("student", "")): row for row in rows}


def _shown(row: dict[str, str], work: dict[str, str]) -> Shown:
    score = parse_number(row.get("score", ""))
    parts = [part for part in row if part and part not in _OTHER_COLUMNS and score is not None]
    points = {part: parse_number(row[part]) for part in parts}
    return Shown(work=work, points=points, score=score, max_score=parse_number(row.get("max_score", "")))
