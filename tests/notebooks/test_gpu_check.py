"""`checks/gpu.py` reports success only for what has run on CUDA."""

import subprocess
import sys
import time
import warnings
from dataclasses import replace

import psutil
import pytest
import torch
from gpu_check import kit, plan, report, verdicts, watching
from gpu_check.running import Session

from nslab.data.registry import Dataset, RemoteFile
from tests.support.files import ROOT

END = {
    "kind": "end",
    "watched": True,
    "device": "cuda",
    "card_bytes": 2**20,
    "origins": {"sst": "real"},
    "not_passed": [],
    "not_holding": {},
}


def result(name, **changes):
    settings = {"seconds": 1, "device": "cuda", "machine": "Tesla T4", "profile": "laptop"}
    return report.Result(**settings | {"digest": plan.jobs()[name].digest} | changes)


def all_passed():
    return {name: result(name) for name in plan.jobs()}


@pytest.mark.parametrize("parts", [1, 2, 5])
def test_every_source_is_in_exactly_one_piece(parts):
    pieces = plan.pieces(parts)
    names = [job.name for jobs in pieces.values() for job in jobs]
    assert list(pieces) == list(range(1, parts + 2))
    assert sorted(names) == sorted(
        ["tests", "bench", "kernels", *(path.stem for path in ROOT.glob("solutions/*/*.py"))]
    )


@pytest.mark.parametrize(
    ("changes", "fault"),
    [
        ({}, ""),
        ({"device": "cpu"}, "the lab chose cpu"),
        ({"card_bytes": 1024}, "it should use the card, and never did"),
        ({"kind": "training"}, "it exited before its last line"),
        ({"watched": False}, "its training was not watched"),
        ({"not_passed": ["attend"]}, "the exercise attend does not pass"),
        ({"not_holding": {"scan.simple": "synthetic"}}, "scan.simple does not hold"),
    ],
)
def test_a_source_that_exits_cleanly_may_still_fail(changes, fault):
    verdict = verdicts.of_source([END | changes], "model = lab.train(...)", "cuda")
    assert "".join(verdict.faults) == fault


def test_the_cpu_and_stand_ins_are_named_in_the_row_and_in_the_conclusion():
    end = END | {"card_bytes": 1024, "origins": {"sst": "builtin", "craft": "real"}}
    verdict = verdicts.of_source([end], "print()", "cuda")
    text = report.render(all_passed() | {"00_welcome": result("00_welcome", **vars(verdict))})
    assert "CPU ONLY; STAND-INS for sst\n" in text and text.startswith("On Tesla T4")
    assert text.endswith("1 never used the card and 1 used stand-ins.")


@pytest.mark.parametrize(
    ("cases", "passes"),
    [("<testcase/>", True), ("<testcase/><testcase><skipped/></testcase>", False), ("", False)],
)
def test_skipped_tests_are_a_failure(cases, passes):
    assert (not verdicts.of_tests(f"<testsuite>{cases}</testsuite>").faults) == passes


def test_a_benchmark_that_compared_no_card_is_a_failure():
    assert verdicts.of_bench("the CPU was timed and nothing was compared.", "cuda").faults
    assert not verdicts.of_bench("Every workload agrees with the CPU on: cuda:0.", "cuda").faults


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        (None, "Not run: 01b"),
        ({"device": "cpu"}, "REHEARSAL"),
        ({"digest": "older"}, "other code"),
        ({"faults": ["it ran out of time"]}, "FAILED: 01b"),
    ],
)
def test_one_job_short_is_no_success(changes, said):
    results = all_passed()
    assert report.is_success(results)
    scan = results.pop("01b_scan")
    if changes:
        results["01b_scan"] = replace(scan, **changes)
    text = report.render(results)
    assert not report.is_success(results) and said in text and "All " not in text


def test_waits_are_counted_and_other_warnings_pass(monkeypatch):
    modes = []
    monkeypatch.setattr(torch.cuda, "set_sync_debug_mode", modes.append)
    with pytest.warns(UserWarning, match="other") as shown, watching.counting_waits() as waits:
        for message in ["called a synchronizing CUDA operation (Triggered internally)"] * 3 + ["other"]:
            warnings.warn(message, stacklevel=1)
    assert waits.total() == 3 and len(shown) == 1 and modes == ["warn", "default"]
    steps = [{"kind": "step", "waits": counts} for counts in (waits, {})]
    assert verdicts.mean_waits(steps) == {"outside the course": 1.5}
    assert verdicts.mean_waits([]) is None


def session_in(folder, name):
    (folder / name).mkdir()
    return Session(folder / "out", folder / name, folder / "packages", "cpu", "smoke", "CPU")


def test_a_piece_stops_at_its_deadline_with_its_workers_and_resumes(tmp_path, monkeypatch):
    worker = tmp_path / "worker"
    hang = (
        "import subprocess, sys; worker = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)']);"
        f"open({str(worker)!r}, 'w').write(str(worker.pid)); worker.wait()"
    )
    programs = {"bench": "", "kernels": hang, "tests": "raise SystemExit('no good')"}
    monkeypatch.setattr(Session, "command", lambda _, job: ["-c", programs[job.name]])
    jobs = [plan.jobs()[name] for name in programs]

    class Clock:
        """Time is up once the worker has started."""

        sleep = staticmethod(time.sleep)
        monotonic = staticmethod(lambda: float(worker.exists() and worker.read_text() != ""))

    def faults_after(attempt, deadline):
        session_in(tmp_path, attempt).run_piece(1, jobs, 1, deadline)
        return ["".join(report.load(tmp_path / "out")[name].faults) for name in programs]

    monkeypatch.setattr("gpu_check.running.time", Clock)
    assert faults_after("first", 1) == [
        "",
        "it ran out of time",
        "the piece ran out of time before it started",
    ]
    assert has_ended(int(worker.read_text()))
    programs.update(bench="raise SystemExit('run twice')", kernels="")
    assert faults_after("second", 2) == ["", "", "exit status 1: no good"]


def has_ended(pid):
    try:
        for _ in range(100):
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
            time.sleep(0.1)
    except psutil.NoSuchProcess:
        return True
    return False


SOURCE = """
import subprocess, sys, torch
from nslab import data
from nslab.lab import Lab

lab = Lab.from_command_line()
lab.train("tiny", lambda: torch.nn.Linear(1, 1), [(torch.ones(1),)], lambda m, x: m(x).sum(), steps=2)
data.cache.real_files("sst", lab.data, "a stand-in is used")
subprocess.run([sys.executable, "-c", "import nslab.data; print(nslab.data.cache._download.__module__)"])
"""


@pytest.mark.slow
def test_a_source_is_watched_and_downloads_nothing(tmp_path, monkeypatch):
    (tmp_path / "tiny.py").write_text(SOURCE)
    job = plan.Job("tiny", (tmp_path / "tiny.py",), is_source=True)
    monkeypatch.setattr(plan, "jobs", lambda: {"tiny": job})
    monkeypatch.setenv("NSLAB_DATA_MIRROR", str(tmp_path))
    session = session_in(tmp_path, "scratch")
    session.run_piece(2, [job], 1, float("inf"))
    tiny = session.results["tiny"]
    assert (tiny.faults, tiny.note, tiny.stand_ins, tiny.waits) == ([], "1 trained on cpu", ["sst"], None)
    log = (tmp_path / "out" / "piece-2.log").read_text()
    assert "this check downloads nothing" in log and "gpu_check.watching" in log
    assert "REHEARSAL" in (tmp_path / "out" / "report.txt").read_text()


@pytest.mark.slow
def test_without_cuda_nothing_is_run(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    command = [
        sys.executable,
        ROOT / "checks" / "gpu.py",
        "run",
        "--out",
        tmp_path / "out",
        "--kit",
        tmp_path,
    ]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert (
        finished.returncode == 1 and "no CUDA device" in finished.stderr and not (tmp_path / "out").exists()
    )


def test_the_kit_takes_the_data_that_fits_and_gives_it_back(tmp_path, monkeypatch, private_cache, capsys):
    contents = {"small": b"a", "large": bytes(torch.randint(256, (5000,)).tolist())}
    datasets = {}
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
        datasets[name] = Dataset(name, name, "", "", (RemoteFile("owner/repo", "", name, len(content), ""),))
    monkeypatch.setattr("nslab.data.DATASETS", datasets)
    monkeypatch.setattr("nslab.data.fetch", lambda name: {name: tmp_path / name})
    kit._gather_data(tmp_path, 1000)
    kit.unpack_data(tmp_path)
    assert "Left out large" in capsys.readouterr().out
    assert [path.read_bytes() for path in private_cache.glob("data/owner/repo/*")] == [b"a"]
