"""Random terms, played against a simple model: no entered mark is lost, and no wrong grade is uploaded."""

import random
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from nslab.grading.marks.sheets import to_csv
from tests.support.classroom import Work, rows_of, write_files
from tests.support.files import edit

IDS = {"ada_11": "11", "bo_12": "12", "cy_13": "13"}
MARKERS = ("first.csv", "second.csv")
STEPS = 45


@dataclass
class Upload:
    number: int
    has_slip: bool
    is_odd: bool
    is_readable: bool


@dataclass
class Model:
    """Of one student."""

    upload: Upload | None = None
    shown: Upload | None = None
    cleared: Upload | None = None
    marks: dict = field(default_factory=dict)
    """Each that stands, with its sheet and the upload that its marker saw. No two marks are equal."""


class Player:
    def __init__(self, term, source, rng, monkeypatch):
        self.term, self.source, self.rng, self.monkeypatch = term, source, rng, monkeypatch
        self.models = {name: Model() for name in IDS}
        self.sheets = {marker: {} for marker in MARKERS}
        self.is_mended = False
        self.count = 0
        self.interrupts = 0

    def someone(self):
        return self.rng.choice([name for name, model in self.models.items() if model.shown])

    def new_upload(self, name):
        self.count += 1
        upload = Upload(self.count, *(self.rng.random() < chance for chance in (0.5, 0.25, 0.9)))
        work = Work(self.source).write("question_1", f"Essay {upload.number}.")
        work.append("factorial", "# fails on_zero" * upload.has_slip + "# odd" * upload.is_odd)
        self.models[name].upload = upload
        return {f"{name}_{IDS[name]}0_hw.ipynb": work if upload.is_readable else b"%%PDF %d" % upload.number}

    def upload(self):
        self.term.upload(self.new_upload(self.rng.choice(list(IDS))))

    def regrade_alone(self):
        self.run()
        name = self.someone()
        files = self.new_upload(name)
        write_files(self.term.root / "mail", files)
        self.run("--student", name, download=f"mail/{next(iter(files))}")

    def mend(self):
        if not self.is_mended:
            edit(self.source, '"""The empty product."""', '"""The empty product."""\n    # on_zero is mended')
        self.is_mended = True

    def enter(self, name, sheet, replaces):
        self.count += 1
        mark = self.count / 100
        model = self.models[name]
        model.marks = {old: origin for old, origin in model.marks.items() if old not in replaces}
        model.marks[mark] = (sheet, model.shown)
        return mark

    def mark_in_own_sheet(self, name=None):
        name = name or self.someone()
        rows = {row["student"]: row for row in rows_of(self.term.out / "marks.csv")}
        row = rows.setdefault(
            name, {"student": name, "question": "question_1", "max_points": "4", "mark": "", "comment": ""}
        )
        row["mark"] = str(self.enter(name, "own", replaces=marks_in(row)))
        (self.term.out / "marks.csv").write_bytes(
            to_csv([list(row), *(each.values() for each in rows.values())])
        )

    def mark_in_a_copy(self):
        name, marker = self.someone(), self.rng.choice(MARKERS)
        self.sheets[marker][name] = self.enter(name, marker, replaces=[self.sheets[marker].get(name)])

    def clear(self):
        for model in self.models.values():
            model.cleared = model.shown
        self.run("--clear", "all")

    def command(self):
        for marker, marks in self.sheets.items():
            self.term.sheet(marker, *(f"{name},question_1,{mark}" for name, mark in marks.items()))
        return [word for marker in MARKERS for word in ("--marks", marker)]

    def interrupt(self):
        """At one of the moments at which the folder changes. If there are fewer, the run completes."""
        changes_left = self.rng.randrange(24)

        def counted(change):
            def call(path, *arguments, **keywords):
                nonlocal changes_left
                if not path.name.endswith(".partial") or change is replace:
                    changes_left -= 1
                    if changes_left < 0:
                        raise KeyboardInterrupt
                return change(path, *arguments, **keywords)

            return call

        replace = Path.replace
        with self.monkeypatch.context() as patch:
            patch.setattr(Path, "replace", counted(Path.replace))
            patch.setattr(Path, "unlink", counted(Path.unlink))
            status, printed = self.term.nslab("grade", "a09", "in", "--out", self.term.out, *self.command())
        assert status in (0, 130), printed
        if status == 0:
            self.check_finished_run()
        else:
            self.interrupts += 1
            self.check_gradebook()

    def run(self, *flags, download="in"):
        self.term.run(*self.command(), *flags, download=download)
        self.check_finished_run()

    def check_gradebook(self):
        if (self.term.out / "gradebook.csv").exists():
            grades = self.term.grades()
            assert self.term.uploaded() == {
                IDS[name]: score for name, (score, status) in grades.items() if status == "graded"
            }

    def check_finished_run(self):
        assert (self.term.out / "gradebook.csv").exists()
        self.check_gradebook()
        grades = self.term.grades()
        sheet = {row["student"]: marks_in(row) for row in rows_of(self.term.out / "marks.csv")}
        assert grades.keys() == {name for name, model in self.models.items() if model.upload}
        for name, (score, status) in grades.items():
            model = self.models[name]
            model.shown = upload = model.upload
            assert sheet.get(name, set()) == model.marks.keys()
            assert (status == "unreadable") == (not upload.is_readable)
            if status != "graded":
                continue
            assert len(model.marks) == any(other.marks for other in self.models.values())
            assert float(score) == pytest.approx(
                9 - (upload.has_slip and not self.is_mended) + sum(model.marks)
            )
            is_in_doubt = upload.is_odd or any(seen is not upload for _, seen in model.marks.values())
            assert model.cleared is upload or not is_in_doubt


def marks_in(row):
    return {float(mark) for mark in row["mark"].rstrip("?").split(" or ") if mark}


@pytest.mark.parametrize("seed", range(6))
def test_a_random_term(term, source, monkeypatch, seed):
    rng = random.Random(seed)
    player = Player(term, source, rng, monkeypatch)
    player.upload()
    player.run("--gradebook", "export.csv", "--seed", seed)
    weights = {"upload": 4, "regrade_alone": 0.5, "mend": 0.3, "mark_in_own_sheet": 3, "mark_in_a_copy": 4, "clear": 1, "interrupt": 4, "run": 1}  # fmt: skip
    for move in rng.choices(list(weights), list(weights.values()), k=STEPS):
        getattr(player, move)()

    # The instructor can always finish.
    player.run()
    readable = [name for name, model in player.models.items() if model.upload and model.upload.is_readable]
    for name in readable:
        player.mark_in_own_sheet(name)
    player.run()
    player.clear()
    assert term.uploaded().keys() == {IDS[name] for name in readable}
    assert player.interrupts > 0
