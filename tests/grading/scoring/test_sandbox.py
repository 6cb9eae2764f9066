"""What student code can reach, with bubblewrap and without."""

import socket

import pytest

from nslab.grading.command import grade
from nslab.grading.options import Options
from nslab.grading.sandbox.isolation import why_no_sandbox
from tests.support.classroom import RIGHT_RETURN, Work, make_course, write_files
from tests.support.sandbox import skip_without_sandbox

pytestmark = pytest.mark.slow


def test_the_sandbox_hides_solutions_classmates_marks_and_the_network(tmp_path, monkeypatch):
    """Each attempt is the first exercise's answer, so 9 means that it worked and 6 that it did not."""
    skip_without_sandbox()
    source = make_course(tmp_path)
    monkeypatch.setenv("INSTRUCTORS_TOKEN", "1")
    with socket.create_server(("127.0.0.1", 0)) as ours:
        attempts = {
            "a_leaves_a_note": "open('note', 'w').write('hello')",
            "b_reads_the_solutions": f"open({str(source)!r}).read()",
            "c_reads_a_classmate": f"open({str(tmp_path / 'in' / 'a_leaves_a_note.ipynb')!r}).read()",
            "d_writes_the_marks": f"import os; open(os.path.join({str(tmp_path)!r}, 'forged.csv'), 'w')",
            "e_connects": f"import socket; socket.create_connection({ours.getsockname()!r})",
        }
        files = {
            f"{name}.ipynb": Work(source).body("double", line, "return 2 * x")
            for name, line in attempts.items()
        }
        never = {
            "f_finds_the_note": "open('note').read()",
            "g_reads_the_environment": "import os; os.environ['INSTRUCTORS_TOKEN']",
        }
        files |= {
            f"{name}.ipynb": Work(source).body("double", line, "return 2 * x") for name, line in never.items()
        }
        write_files(tmp_path / "in", files)
        scores = {}
        for sandbox in ("require", "off"):
            grades = grade(
                "a09", tmp_path / "in", Options(tmp_path / sandbox, tmp_path, sandbox=sandbox, workers=1)
            )
            scores[sandbox] = [g.score for g in grades]
            assert (tmp_path / "forged.csv").exists() == (sandbox == "off")
    assert scores == {"require": [9, 6, 6, 6, 6, 6, 6], "off": [9, 9, 9, 9, 9, 6, 6]}


@pytest.mark.parametrize("fork", [True, False], ids=["fork", "spawn"])
def test_without_a_sandbox_accidents_are_still_contained_and_the_instructor_is_told_once(
    tmp_path, capsys, fork
):
    source = make_course(tmp_path)
    files = {
        "a.ipynb": Work(source).body("factorial", "PRIMES.clear()", "while n == 0: pass", RIGHT_RETURN),
        "b.ipynb": Work(source).body("double", "import os", "len(x) == 2 and os._exit(1)", "return 2 * x"),
    }
    if fork:  # here the parent is the server
        files["a2.ipynb"] = Work(source).body(
            "double", "import os", "len(x) == 2 and (os.kill(os.getppid(), 9), os._exit(1))", "return 2 * x"
        )
    options = Options(tmp_path / "out", tmp_path, timeout=1, workers=1, sandbox="off", fork=fork)
    assert {g.score for g in grade("a09", write_files(tmp_path / "in", files), options)} == {8}
    assert capsys.readouterr().out.count("No sandbox") == 1
    assert "No sandbox" in (tmp_path / "out/class.html").read_text()


def test_with_no_working_sandbox_nothing_runs_and_the_remedy_is_given(tmp_path, source, nslab, monkeypatch):
    victim = tmp_path / "notes.txt"
    victim.write_text("mine")
    write_files(tmp_path / "in", {"a.ipynb": Work(source).body("double", f"open({str(victim)!r}, 'w')")})
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("nslab.grading.sandbox.isolation.why_no_sandbox", why_no_sandbox.__wrapped__)
    status, printed = nslab("grade", "a09", "in", "--out", "out", "--sandbox", "auto")
    assert status == 2 and "apt install bubblewrap" in printed and "--sandbox off" in printed
    assert victim.read_text() == "mine" and not (tmp_path / "out").exists()


def test_a_result_from_outside_the_sandbox_is_made_again_inside_it(tmp_path, source, nslab):
    skip_without_sandbox()
    write_files(
        tmp_path / "in", {"a.ipynb": Work(source).body("double", f"open({str(source)!r})", "return 2 * x")}
    )
    nslab("grade", "a09", "in", "--out", "out", "--sandbox", "off")
    assert "from 9 to 6" in nslab("grade", "a09", "in", "--out", "out")[1]
    assert "All code ran in a sandbox" in (tmp_path / "out/class.html").read_text()
