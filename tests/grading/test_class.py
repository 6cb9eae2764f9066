"""A class from download to gradebook: whose work is whose, marks, resuming, and a cluster."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import time

import psutil
import pytest

from nslab.course.source.reading import read_source
from nslab.errors import InputError
from nslab.grading.answers.written_answers import written_answers
from nslab.grading.intake import uploads
from nslab.grading.intake.students import students_of
from nslab.grading.intake.submission import read_submission
from nslab.grading.reports.pages import page_names
from nslab.grading.scoring import exercises as marking
from nslab.grading.scoring.spec import Limits, Paper
from tests.support.classroom import Work, code, grades_in, make_course, prose, rows_of, write_files, write_zip
from tests.support.files import edit

WRONG = "def factorial(n):\n    return -1"


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return make_course(tmp_path)


@pytest.fixture
def paper(source):
    return Paper.of(read_source(source), 0, Limits())


def names_in(tmp_path, paths):
    with uploads.uploads_in(write_zip(tmp_path / "class.zip", dict.fromkeys(paths, b""))) as found:
        return {s.name: [upload.name for upload in s.uploads] for s in students_of(found, "a09_tiny")}


@pytest.mark.parametrize(
    "paths, students",
    [
        (["ada.ipynb", "bo.pdf", "bo.ipynb", "hw1 (1).ipynb"], ["ada", "bo", "hw1 (1)"]),
        (["ada/hw.ipynb", "bo/work/hw.ipynb", "cy/"], ["ada", "bo", "cy"]),
        (["all/", "all/ada.ipynb", "all/bo.ipynb", "__MACOSX/all/._ada.ipynb", "all/.DS_Store"], ["ada", "bo"]),
        (["all\\ada\\hw.ipynb", "all\\bo\\hw.ipynb", "all\\.ipynb_checkpoints\\x.ipynb"], ["ada", "bo"]),
        (["ada/hw.ipynb"], ["ada"]),
        (["ada/a09_tiny.ipynb", "ada/notes.ipynb"], ["ada"]),
        (["ada/a09_tiny/a09_tiny.ipynb"], ["ada"]),
        (["leeada_11_501_hw.ipynb", "müller_k_LATE_12_502_hw_1_2_x.ipynb"], ["leeada_11", "müller_k_12"]),
        (["leeada_11_501_hw.ipynb", "leeada_12_502_hw.ipynb", "notes.txt"], ["leeada_11", "leeada_12", "notes"]),
        (["leeada_11_501_hw.ipynb", "wubo_12_link.html"], ["leeada_11", "wubo_12"]),
        (["anon_a1B2c_501_hw.ipynb", "LATE_anon_Zz9_502_hw.ipynb"], ["anon_a1B2c", "anon_Zz9"]),
        (["hw_2026_1_ada.ipynb", "hw_2026_1_bo.ipynb"], ["hw_2026_1_ada", "hw_2026_1_bo"]),
        (["Ada Lee_7_assignsubmission_file_/hw.ipynb", "Ada Lee_8_assignsubmission_file/hw.ipynb"], ["Ada Lee_7", "Ada Lee_8"]),
        (["Ada Lee_7_assignsubmission_file_hw.ipynb", "Ada Lee_7_assignsubmission_onlinetext_t.html"], ["Ada Lee_7"]),
        (["Ada Lee_7_assignsubmission_file_/a.ipynb", "Ada Lee_7_assignsubmission_file_/b.pdf"], ["Ada Lee_7"]),
    ],
)  # fmt: skip
def test_students_are_told_apart(tmp_path, paths, students):
    assert list(names_in(tmp_path, paths)) == students


def test_uploads_are_ordered_by_attachment_or_by_copy(tmp_path):
    assert names_in(tmp_path, ["a_1_1000_x.ipynb", "a_1_999_y.ipynb"]) == {
        "a_1": ["a_1_999_y.ipynb", "a_1_1000_x.ipynb"]
    }
    assert names_in(tmp_path, ["a/hw (10).ipynb", "a/hw.ipynb", "a/hw (2).ipynb"])["a"][-1] == "hw (10).ipynb"


@pytest.mark.parametrize("path", ["../up.ipynb", "/etc/x.ipynb", "a/../../x.ipynb", "C:\\x.ipynb"])
def test_a_path_that_leaves_the_zip_is_refused(tmp_path, path):
    with pytest.raises(InputError, match="points outside"):
        names_in(tmp_path, ["ada.ipynb", path])


@pytest.mark.parametrize(
    "limit, said", [("MAX_FILES", "files is over the limit"), ("MAX_TOTAL_BYTES", "unpacks to")]
)
def test_a_zip_past_a_limit_is_refused_before_anything_is_written(
    source, nslab, monkeypatch, tmp_path, limit, said
):
    monkeypatch.setattr(uploads, limit, 2)
    status, printed = nslab(
        "grade", "a09", write_zip(tmp_path / "c.zip", dict.fromkeys("abc", b"x")), "--out", "out"
    )
    assert status == 2 and said in printed and not (tmp_path / "out").exists()


def submission_of(tmp_path, paper, files):
    with uploads.uploads_in(write_zip(tmp_path / "class.zip", files)) as found:
        [student] = students_of(found, paper.name)
        return read_submission(student, paper)


def test_the_latest_upload_with_work_in_it_is_marked(tmp_path, source, paper):
    right, wrong, blank = Work(source), Work(source).write("factorial", WRONG), Work(source, solved=False)
    for later, chosen, flagged in [
        (wrong, 2, True),
        (right, 2, False),
        (blank, 1, False),
        (b'{"ce', 1, True),
    ]:
        submission = submission_of(tmp_path, paper, {"ada_1_1_hw.ipynb": right, "ada_1_2_hw.ipynb": later})
        assert (submission.file, bool(submission.flags)) == (f"ada_1_{chosen}_hw.ipynb", flagged)


def test_a_notebook_is_found_in_a_students_zip_or_under_another_extension(tmp_path, source, paper):
    inner = write_zip(io.BytesIO(), {"work/hw.ipynb": Work(source), "__MACOSX/._hw.ipynb": b"\0"}).getvalue()
    for files in ({"ada/hw.zip": inner, "ada/hw.pdf": b"%PDF"}, {"ada/hw.ipynb.json": Work(source)}):
        submission = submission_of(tmp_path, paper, files)
        assert submission.attempted and not submission.flags
    assert "not a whole zip" in submission_of(tmp_path, paper, {"ada.zip": inner[:50]}).unreadable


def test_an_oversized_file_and_a_link_are_unreadable(tmp_path, source, paper, monkeypatch):
    write_files(tmp_path / "in", {"ada.ipynb": Work(source)})
    (tmp_path / "in" / "bo.ipynb").symlink_to("ada.ipynb")
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 100)
    with uploads.uploads_in(tmp_path / "in") as found:
        ada, bo = (read_submission(student, paper).unreadable for student in students_of(found, paper.name))
    assert "over the limit" in ada and "a link" in bo


@pytest.mark.parametrize(
    "change",
    [
        lambda w: w.write("question_1", "Mine."),
        lambda w: w.write("question_1", "YOUR ANSWER HERE\nMine.").stripped(),
        lambda w: w.after("question_1", prose("Mine.")),
        lambda w: w.before("question_1", code("Mine.")).as_colab_saves(),
        lambda w: w.append("ask-question_1", "Mine.").delete("question_1"),
        lambda w: w.write("question_1", "Mine.").duplicate("question_1").delete("ask-question_1"),
    ],
    ids=["in place", "stripped", "below", "in a code cell", "in the question", "duplicated"],
)
def test_a_written_answer_is_found_wherever_it_is_put(tmp_path, source, paper, change):
    cells = submission_of(tmp_path, paper, {"ada.ipynb": change(Work(source, solved=False))}).cells
    assert written_answers(cells, paper)["question_1"].text == "Mine."


def test_a_written_answer_counts_as_blank_only_if_it_cannot_be_elsewhere(tmp_path, source, paper):
    for work, blank in [
        (Work(source, False), True),
        (Work(source, False).after("summary", prose("Q1: so.")), False),
    ]:
        cells = submission_of(tmp_path, paper, {"ada.ipynb": work}).cells
        assert written_answers(cells, paper)["question_1"].untouched == blank


def test_pasted_pictures_stay_with_their_answer(tmp_path, source, paper):
    work = Work(source).write("question_1", "![a](attachment:a.png) ![b](data:image/png;base64,iVBORw0KGgoB)")
    work.changed("question_1", attachments={"a.png": {"image/png": "iVBORw0KGgoA"}})
    writing = written_answers(submission_of(tmp_path, paper, {"ada.ipynb": work}).cells, paper)["question_1"]
    assert sorted(writing.pasted) == ["iVBORw0KGgoA", "iVBORw0KGgoB"] and "base64" not in writing.text


def test_feedback_files_have_legal_distinct_names():
    names = page_names(["ada", "Bo", "bo", "a/b", "a:b", "CON", "..", "é" * 300])
    assert names["ada"] == "ada.html" and len({name.casefold() for name in names.values()}) == 8
    assert all(re.fullmatch(r"[\w.-]{1,100}", name) and name != "CON.html" for name in names.values())


def test_a_term_of_marking(tmp_path, source, nslab):
    hostile = "<script>alert(1)</script>"
    figure = {"output_type": "display_data", "data": {"image/png": "iVBORw0KGgoAAAA\n"}}
    forged = {"output_type": "display_data", "data": {"image/png": f'">{hostile}', "text/html": hostile}}
    files = {
        "ada.ipynb": Work(source).changed("experiment", outputs=[figure, forged]),
        "007.ipynb": Work(source).write("factorial", WRONG),
        "=1+1.ipynb": Work(source).body("factorial", f"print({hostile!r})", f"return {hostile!r}").write("question_1", hostile),
        "<img src=x>.ipynb": Work(source, solved=False),
        "zed.pdf": b"%PDF",
    }  # fmt: skip
    write_files(tmp_path / "in", files)
    out = tmp_path / "out"

    def run(*flags, status=0):
        result, printed = nslab("grade", "a09", "in", "--out", "out", "--workers", 1, *flags)
        assert result == status, printed
        return printed

    def scores():
        return {name: (row["score"], row["max_score"], row["status"]) for name, row in grades_in(out).items()}

    run()
    assert scores()["'=1+1"] == ("6", "9", "graded") and scores()["zed"] == ("", "9", "unreadable")
    pages = [path.read_text() for path in out.rglob("*.html")]
    assert not any("<script" in page or "<img src=x" in page for page in pages) and len(pages) == 7
    written = (out / "written.html").read_text()
    assert (
        "&lt;script" in written and "identity of multiplication" in written and "iVBORw0KGgoAAAA" in written
    )
    seed = json.loads((out / "state/grading.json").read_text())["seed"]

    # One marker types into the folder's own sheet. Another sends a copy, as a German Excel saves it.
    edit(out / "marks.csv", "ada,question_1,4,,", "ada,question_1,4,4,Exactly so")
    (tmp_path / "theirs.csv").write_bytes(
        "Student;Question;Mark;Comment\r\n7;question_1;2,5;Schön\r\nada;question_1;;".encode("cp1252")
    )
    printed = run("--marks", "theirs.csv")
    assert "4 unchanged" in printed and f"seed {seed}" in printed
    assert scores()["ada"] == ("13", "13", "graded") and scores()["007"] == ("8.5", "13", "graded")
    assert scores()["'=1+1"] == ("6", "13", "flagged") and scores()["<img src=x>"] == ("0", "13", "graded")
    assert "Schön" in (out / "feedback/007.html").read_text()

    # An old copy of the sheet cannot undo a correction, whichever comes first; the folder's own sheet can.
    (tmp_path / "old.csv").write_bytes((out / "marks.csv").read_bytes())
    (tmp_path / "new.csv").write_text("student,question,mark\nada,question_1,3\n")
    printed = run("--marks", "new.csv", "--marks", "old.csv")
    assert (
        "4 is replaced by 3" in printed
        and "kept 3, and not the earlier 4" in printed
        and scores()["ada"][0] == "12"
    )
    edit(out / "marks.csv", "ada,question_1,4,3", "ada,question_1,4,4")
    run("--marks", "new.csv")
    assert scores()["ada"][0] == "13"

    (tmp_path / "bad.csv").write_text("student,question,mark\nada,question_1,1\n007,question_1,40\n")
    assert "line 3: the mark '40' is not a number from 0 to 4" in run("--marks", "bad.csv", status=2)

    # The sheet is lost, one student resubmits and another is withdrawn, and the instructor edits the grades.
    (out / "marks.csv").unlink()
    (tmp_path / "in" / "007.ipynb").unlink()
    write_files(tmp_path / "in", {"ada.ipynb": Work(source).write("question_1", "Second thoughts.")})
    edit(out / "grades.csv", "zed,,", "zed,5,")
    (tmp_path / "overrule.csv").write_text("student,question,mark\n=1+1,factorial,2\n=1+1,question_1,0\n")
    assert "lacks 1 of the last run's students" in run("--seed", 1, "--marks", "overrule.csv")
    assert scores()["ada"] == ("13", "13", "flagged") and "changed since" in grades_in(out)["ada"]["notes"]
    assert scores()["'=1+1"] == ("8", "13", "graded") and (out / "feedback/007.html").exists()
    assert ("007", "2.5") in [(row["student"], row["mark"]) for row in rows_of(out / "marks.csv")]
    assert any("zed,5," in path.read_text() for path in (out / "backups").glob("grades.*"))


def test_remembered_outputs_fail_on_another_seed(tmp_path, source, nslab):
    write_files(tmp_path / "in", {"spy.ipynb": Work(source).body("factorial", "return 6 if n == 3 else 1")})
    assert nslab("grade", "a09", "in", "--out", "one", "--seed", 1)[0] == 0
    asked = re.search(r"<dt>n</dt><dd>(\d+)", (tmp_path / "one/feedback/spy.html").read_text())[1]
    write_files(
        tmp_path / "in",
        {"spy.ipynb": Work(source).body("factorial", f"return math.factorial(n) * (n in (0, 3, {asked}))")},
    )
    for seed, score in [(1, "9"), (2, "8")]:
        nslab("grade", "a09", "in", "--out", "one", "--seed", seed)
        assert grades_in(tmp_path / "one")["spy"]["score"] == score


def test_a_submission_that_defeats_the_grader_is_unreadable_and_stops_nobody(
    tmp_path, source, nslab, monkeypatch
):
    def mark(runner, cells):
        if any("trouble" in cell.source for cell in cells):
            raise RecursionError("too deep")
        return marking.mark(runner, cells)

    monkeypatch.setattr("nslab.grading.scoring.pools.mark", mark)
    odd = Work(source).after("summary", "trouble = 1")
    write_files(tmp_path / "in", {"a.ipynb": odd, "b.ipynb": odd, "c.ipynb": Work(source)})
    assert nslab("grade", "a09", "in", "--out", "out", "--workers", 1)[0] == 0
    assert [row["score"] for row in grades_in(tmp_path / "out").values()] == ["", "", "9"]


def test_nobody_is_marked_if_the_solution_fails_its_own_tests(tmp_path, source, nslab):
    write_files(tmp_path / "in", {"ada.ipynb": Work(source)})
    edit(source, "factorial(0), 1,", "factorial(0), 0,")
    status, printed = nslab("grade", "a09", "in", "--out", "out")
    assert (
        status == 2
        and "solution of factorial fails" in printed
        and not (tmp_path / "out/grades.csv").exists()
    )


@pytest.mark.parametrize(
    "arguments, said",
    [
        (["a07", "in", "--out", "out"], "this course has a09_tiny"),
        (["a09", "nowhere", "--out", "out"], "does not exist"),
        (["a09", "in/mine/grades.csv", "--out", "out"], "not a whole zip"),
        (["a09", "in", "--out", "in"], "choose another"),
        (["a09", "in", "--out", "in/mine"], "not from an earlier grading run"),
        (["a09", "in", "--out", "other"], "holds the marks of a08"),
        (["a09", "in", "--out", "out", "--timeout", "0"], "above 0"),
        (["a09", "in", "--out", "out", "--gradebook", "in/mine/grades.csv"], "no header row"),
        (["a09", "in", "--out", "out", "--marks", "missing.csv"], "missing.csv"),
    ],
)
def test_a_mistaken_command_is_one_line(tmp_path, source, nslab, arguments, said):
    files = {
        "in/ada.ipynb": Work(source),
        "in/mine/grades.csv": b"a,b",
        "other/state/grading.json": b'{"assignment": "a08"}',
    }
    write_files(tmp_path, files)
    status, printed = nslab("grade", *arguments)
    assert status == 2 and said in printed and printed.count("\n") == 1


def slow_class(tmp_path, source, size):
    """Each answer naps, so that a run can be caught half-way. Odd students are right, and even ones wrong."""
    answer = "import time; time.sleep(0.3 * (n == 0)); return math.factorial(n) - {0} + {0} * {1}"
    return write_files(
        tmp_path / "in",
        {f"s{i}.ipynb": Work(source).body("factorial", answer.format(i + 1, i % 2)) for i in range(size)},
    )


def wait_for_results(out, count, process):
    deadline = time.monotonic() + 180
    while len(list((out / "state/results").glob("*.json"))) < count:
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "killed"])
def test_an_interrupted_run_leaves_no_process_and_resumes(tmp_path, source, nslab, stop):
    slow_class(tmp_path, source, 8)
    arguments = ["grade", "a09", "in", "--out", "out", "--workers", "1"]
    launch = "import signal, sys, nslab.cli; signal.signal(2, signal.default_int_handler); sys.exit(nslab.cli.main())"
    with subprocess.Popen([sys.executable, "-c", launch, *arguments]) as first:
        wait_for_results(tmp_path / "out", 3, first)
        assert "another `nslab grade`" in nslab(*arguments)[1]
        family = psutil.Process(first.pid).children(recursive=True)
        first.send_signal(stop)
    assert first.returncode == (130 if stop == signal.SIGINT else -9)
    assert [p for p in psutil.wait_procs(family, 3)[1] if p.status() != psutil.STATUS_ZOMBIE] == []
    status, printed = nslab(*arguments)
    assert status == 0 and re.search(r"[2-7] unchanged", printed)
    assert [row["score"] for row in grades_in(tmp_path / "out").values()] == ["6", "9"] * 4


def test_a_cluster_survives_the_loss_of_a_worker(tmp_path, source):
    distributed = pytest.importorskip("distributed")
    slow_class(tmp_path, source, 12)
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        command = [sys.executable, "-m", "nslab", "grade", "a09", "in", "--out", "out"]
        with subprocess.Popen([*command, "--scheduler", cluster.scheduler_address]) as grader:
            wait_for_results(tmp_path / "out", 3, grader)
            busy = next(
                w for w in cluster.workers.values() if cluster.scheduler.workers[w.worker_address].processing
            )
            os.kill(busy.pid, signal.SIGKILL)
    assert grader.returncode == 0
    assert [grades_in(tmp_path / "out")[f"s{i}"]["score"] for i in range(12)] == ["6", "9"] * 6


def test_a_canvas_zip_reaches_the_gradebook(tmp_path, source, nslab):
    write_zip(
        tmp_path / "submissions.zip",
        {
            "leeada_LATE_11_501_hw.ipynb": Work(source),
            "wubo_12_502_hw.pdf": b"%PDF",
            "cy_13_503_hw.ipynb": Work(source, solved=False),
            "cy_13_504_essay.pdf": b"%PDF",
        },
    )
    (tmp_path / "export.csv").write_text('Student,ID,Section,a09 (77)\n"Lee, Ada",11,A,\n"Wu, Bo",12,A,\n')
    status, printed = nslab("grade", "a09", "submissions.zip", "--out", "out", "--gradebook", "export.csv")
    assert status == 0 and "Wu, Bo: left as it was (unreadable)" in printed
    assert [row["a09 (77)"] for row in rows_of(tmp_path / "out/gradebook.csv")] == ["9", ""]
    assert grades_in(tmp_path / "out")["leeada_11"]["notes"] == "late"
    assert "may be in cy_13_504_essay.pdf" in grades_in(tmp_path / "out")["cy_13"]["notes"]
