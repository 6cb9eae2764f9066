"""Spreadsheet chores, generated: a few fields in one format, wanted in another."""

import random
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class StringTask:
    """Each row is the input cells and the output wanted."""

    name: str
    rows: tuple[tuple[tuple[str, ...], str], ...]

    def __repr__(self) -> str:
        return f"<{self.name or 'task'}: {len(self.rows):,} rows>"


_CHORES = {
    "surname": (["{first} {middle}{last}"], "{last}"),
    "initial": (["{first} {middle}{last}"], "{last}, {first[0]}."),
    "area code": (["({n3}) {m3}-{n4}"], "{n3}"),
    "domain": (["{user}@{word}.{suffix}"], "{word}.{suffix}"),
    "date": (["{day}/{month}/{year}"], "{year}-{month}-{day}"),
    "greeting": (["{first} {middle}{last}", "{town}"], "Dear {first} of {town}"),
    "town": (["{day} {last} Road, {town}, {n4}"], "{town}"),
    "file": (["{folders}/{word}_{day}.{suffix}"], "{word}_{day}"),
    "shout": (["{first} {last}"], "{LAST} {first}"),
    "quantity": (["{town}: {amount} kg ({year})"], "{amount}"),
    "code": (["{code}-{n3}-{word}"], "{code}"),
    "stem": (["{word} {n4}"], "{word[0]}{word[1]}{word[2]}"),
    "given name": (["{last}, {first}"], "{first}"),
    "monogram": (["{first} {middle}{last}"], "{first[0]}{last[0]}"),
    "dial": (["{n3}.{m3}.{n4}"], "({n3}) {m3}-{n4}"),
    "user": (["{first} <{user}@{word}.{suffix}>"], "{user}"),
    "year": (["{town}, {day}.{month}.{year}"], "{year}"),
    "label": (["{word}", "{amount}"], "{word} = {amount};"),
    "street": (["{day} {town} Road, {last}"], "{town} Road"),
    "extension": (["{folders}/{word}.{suffix}"], "{suffix}"),
    "quiet": (["{LAST}, {first}"], "{first} {last}"),
    "bracketed": (["{word} [{town}] {n3}"], "{town}"),
    "serial": (["{word}/{code}/{year}"], "{year}:{code}"),
    "price": (["{day} x {word} at ${amount}"], "{amount}"),
}


def sample_string_tasks(count: int, rows: int = 10, seed: int = 0) -> list[StringTask]:
    """Tasks with made-up words. There are 24 kinds, which are taken in turn."""
    rng = random.Random(seed)
    kinds = list(_CHORES)
    tasks = []
    for number in range(count):
        repeat, turn = divmod(number, len(kinds))
        kind = kinds[turn]
        input_formats, output_format = _CHORES[kind]
        table = []
        for _ in range(rows):
            record = _record(rng)
            cells = tuple(each.format_map(record) for each in input_formats)
            table.append((cells, output_format.format_map(record)))
        tasks.append(StringTask(f"{kind} {repeat + 1}", tuple(table)))
    return tasks


def _record(rng: random.Random) -> dict[str, object]:
    def word() -> str:
        return "".join(rng.choice("bdfgklmnprstvz") + rng.choice("aeiou") for _ in range(rng.randint(2, 4)))

    last = word().title()
    return {
        "first": word().title(),
        "middle": rng.choice(["", word().title() + " "]),
        "last": last,
        "LAST": last.upper(),
        "town": " ".join(word().title() for _ in range(rng.randint(1, 2))),
        "word": word(),
        "user": word() + rng.choice(["", str(rng.randint(1, 99)), "." + word()]),
        "suffix": rng.choice(["org", "net", "info", "io"]),
        "folders": "/".join(word() for _ in range(rng.randint(1, 3))),
        "code": "".join(rng.choices("ABCXYZ0123456789", k=rng.randint(3, 5))),
        "amount": rng.choice([rng.randint(1, 500), rng.randint(100, 9999) / 100]),
        "day": rng.randint(1, 28),
        "month": rng.randint(1, 12),
        "year": rng.randint(1950, 2030),
        "n3": rng.randint(200, 999),
        "m3": rng.randint(200, 999),
        "n4": rng.randint(1000, 9999),
    }
