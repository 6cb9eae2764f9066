"""The second half of a run: from scored submissions and marks sheets to the folder's outputs."""

from pathlib import Path

from nslab.grading.folder.outputs import GRADEBOOK, GRADES, Outputs
from nslab.grading.folder.seeds import note_shown_seeds
from nslab.grading.folder.shelf import Shelf
from nslab.grading.folder.state import Shown
from nslab.grading.folder.store import Store
from nslab.grading.marks.changes import change_in, now_shown
from nslab.grading.marks.doubts import attempted_parts, raise_flags
from nslab.grading.marks.entered import marks_sheet, read_marks
from nslab.grading.marks.entries import OWN_SHEET, UNKNOWN_WORK, Sheet
from nslab.grading.marks.grades import Grade, counted_questions, grade_of, grades_sheet
from nslab.grading.marks.merge import merge_sheet
from nslab.grading.platforms.destination import Destination
from nslab.grading.reports import terminal
from nslab.grading.reports.class_page import Overview, write_class_page
from nslab.grading.reports.pages import Pages
from nslab.grading.scoring.batch import Batch
from nslab.grading.scoring.records import StudentRecord
from nslab.grading.scoring.results import Outcome
from nslab.grading.spec import AssignmentSpec


class Marking:
    def __init__(
        self,
        spec: AssignmentSpec,
        store: Store,
        shelf: Shelf,
        destination: Destination,
        outputs: Outputs,
        sheets: list[Path],
    ) -> None:
        self._spec = spec
        self._out = store.out
        self._state = store.state
        self._shelf = shelf
        self._destination = destination
        self._outputs = outputs
        self._other_sheets = sheets
        self._shown: dict[str, Shown] = {}

    def refuse_bad_sheets(self) -> None:
        for path in self._sheets().values():
            self._read(path)

    def finish(self, records: list[StudentRecord], batch: Batch) -> list[Grade]:
        """The sheets are read again, since marking may have gone on while the code ran."""
        state = self._state
        own_sheet = self._outputs.own_sheet()
        self._merge_sheets({record.student.name: record for record in records})
        self._add_platform_remarks(records)

        overview = Overview(self._spec, self._out, counted_questions(self._spec, state.marks))
        pages = Pages(
            self._spec, self._outputs.staging, state.names, lambda grade: self._shelf.work(grade.name)
        )
        for record in records:
            self._grade(record, batch, overview, pages)
        carried_over = {name for name in state.names if state.members[name].carried_over}
        readable = [
            grade
            for grade in overview.grades
            if not grade.record.unreadable and grade.name not in carried_over
        ]
        pages.write_written(readable)
        self._stage_sheets(overview, readable)
        write_class_page(self._outputs.staging, overview, pages.page_names, without_pages=carried_over)

        note_shown_seeds(state)
        old_pages = [f"feedback/{pages.page_names[name]}" for name in carried_over]
        self._outputs.publish(self._read(self._outputs.staging / OWN_SHEET), own_sheet, leave=old_pages)
        terminal.print_overview(overview, self._outputs.remarks)
        for name, shown in self._shown.items():  # only now can anybody have seen it
            state.members[name].shown = shown
        self._outputs.finish()
        return overview.grades

    def _sheets(self) -> dict[str, Path]:
        """The folder's own sheet is always read, and first, so that writing it again loses nothing."""
        own = self._out / OWN_SHEET
        sheets = {OWN_SHEET: own} if own.exists() else {}
        for path in self._other_sheets:
            sheets[OWN_SHEET if path.resolve() == own.resolve() else str(path.resolve())] = path
        return sheets

    def _read(self, path: Path) -> Sheet:
        return read_marks(path, self._spec, self._state.members, self._state.marks)

    def _merge_sheets(self, records: dict[str, StudentRecord]) -> None:
        state = self._state
        for sheet, path in self._sheets().items():

            def work_seen(student: str, part: str, is_copy: bool = sheet != OWN_SHEET) -> str:
                """What the pages last showed. There is no telling when a copy of the sheet was made."""
                shown = state.members[student].shown
                if shown is None or part not in shown.work:
                    return (
                        records[student].work.get(part, UNKNOWN_WORK) if student in records else UNKNOWN_WORK
                    )
                return UNKNOWN_WORK if is_copy and part in shown.revised else shown.work[part]

            rows = self._read(path)
            for line in merge_sheet(state.marks, sheet, rows, state.sheets.get(sheet, {}), work_seen):
                terminal.print_safely(f"{path.name}: {line}")
            state.sheets[sheet] = rows

    def _add_platform_remarks(self, records: list[StudentRecord]) -> None:
        students = [record.student for record in records]
        doubts = self._destination.doubts(students)
        notes = self._destination.notes(students)
        members = self._destination.members(students)
        for record in records:
            name = record.student.name
            record.flags += doubts.get(name, [])
            record.notes += [note for note in notes.get(name, []) if note not in record.notes]
            if members.get(name):
                record.notes.append(f"for {', '.join(members[name])}")

    def _grade(self, record: StudentRecord, batch: Batch, overview: Overview, pages: Pages) -> None:
        name = record.student.name
        member = self._state.members[name]
        entries = self._state.marks.get(name, {})
        outcomes: dict[str, Outcome] = {}
        scores: dict[str, float | None] = {}
        if member.carried_over:
            last_points = member.shown.points if member.shown else {}
            scores = {exercise.name: last_points.get(exercise.name) for exercise in self._spec.exercises}
        elif not record.unreadable:
            result = batch.result_of(record)
            outcomes = result.outcomes
            scores = {exercise: outcome.score for exercise, outcome in outcomes.items()}
            overview.count(record, result)

        grade = grade_of(record, scores, self._spec, entries, overview.counted)
        grade.notes += [note for outcome in outcomes.values() for note in outcome.notes]
        flag_keys = raise_flags(grade, outcomes, entries, member, self._spec)
        overview.add(grade, change_in(grade, member))
        self._shown[name] = now_shown(grade, member, flag_keys, attempted_parts(record, outcomes))
        if not member.carried_over:
            pages.write_student(grade, outcomes)

    def _stage_sheets(self, overview: Overview, readable: list[Grade]) -> None:
        names = [grade.name for grade in readable]
        self._outputs.stage(OWN_SHEET, marks_sheet(self._spec, names, self._state.marks))
        self._outputs.stage(GRADES, grades_sheet(self._spec, overview.grades, overview.counted))
        filled = self._destination.fill(overview.grades)
        self._state.destination = self._destination.remembered()
        if filled is None:
            return
        self._outputs.stage(GRADEBOOK, filled.content)
        overview.gradebook_report = list(filled.report)
        if self._spec.questions and not overview.counted:
            warning = "The scores do not include the written answers, which have no marks yet."
            overview.gradebook_report.insert(-1, warning)
