"""Run the `gpu` tests, the benchmarks and every source on CUDA, in short pieces and with no network.

    python checks/gpu.py prepare            # where there is a network: gather wheels and data in gpu-kit/
    python checks/gpu.py list               # what each piece holds
    python checks/gpu.py run --piece 1      # on the GPU machine; without --piece, all of them in turn
    python checks/gpu.py report FOLDER...   # one table from the pieces' folders

nslab need not be installed on the GPU machine. It may lack nslab's requirements too, until `run` has installed the
kit's wheels, and so most imports here are late.
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from commands import ROOT, choose
from gpu_check import kit, plan, report
from gpu_check.running import Session


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more; got {text!r}")
    return int(text)


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)

    preparing = commands.add_parser("prepare", help="gather what a GPU machine with no network lacks")
    preparing.set_defaults(command=prepare)
    preparing.add_argument(
        "--limit", type=positive, default=60, help="MiB for the repository's files and the kit"
    )
    preparing.add_argument(
        "--python", default="3.12", help="the GPU machine's version of Python, like 3.12.3"
    )
    preparing.add_argument("--have", type=Path, help="the output of `pip freeze` there, to gather less")

    listing = commands.add_parser("list", help="show what each piece holds")
    listing.set_defaults(command=list_pieces)

    running = commands.add_parser("run", help="run a piece, less what has passed in the same folder")
    running.set_defaults(command=run)
    running.add_argument("names", nargs="*", help="run only these jobs, by prefixes like 01b or tests")
    running.add_argument("--piece", type=positive)
    running.add_argument("--out", type=Path, default=ROOT / "gpu-results", help="for the logs and the table")
    running.add_argument("--profile", choices=["smoke", "laptop", "full"], default="laptop")
    running.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu makes it a rehearsal")
    running.add_argument("--seconds", type=positive, default=540, help="the most that a piece may take")
    sharing = max(1, min(12, (os.cpu_count() or 1) - 1))
    running.add_argument("--jobs", type=positive, default=sharing, help="how many sources share the card")

    reporting = commands.add_parser("report", help="succeed only if every job has passed on CUDA")
    reporting.set_defaults(command=merge)
    reporting.add_argument(
        "folders", nargs="+", type=Path, help="of two results for a job, the later folder's counts"
    )

    for command in (preparing, running):
        command.add_argument(
            "--kit", type=Path, default=ROOT / "gpu-kit", help="the folder of wheels and data"
        )
    for command in (listing, running):
        command.add_argument("--parts", type=positive, default=2, help="how many pieces the sources make")
    return parser


def prepare(options: argparse.Namespace) -> None:
    kit.gather(options.kit, options.limit * 2**20, options.python, options.have)


def list_pieces(options: argparse.Namespace) -> None:
    for number, jobs in plan.pieces(options.parts).items():
        print(f"Piece {number}: {' '.join(job.name for job in jobs)}")


def run(options: argparse.Namespace) -> None:
    deadline = time.monotonic() + options.seconds
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit("FAILED: stopped from outside")
    )  # so that the jobs end too
    os.environ.update(NSLAB_DEVICE=options.device, OMP_NUM_THREADS="1")
    with tempfile.TemporaryDirectory() as scratch:
        packages = Path(scratch, "packages")
        kit.install_wheels(options.kit, packages)
        sys.path.append(str(packages))
        pieces = chosen_pieces(options)
        machine = describe_machine()
        kit.unpack_data(options.kit)
        session = Session(options.out, Path(scratch), packages, options.device, options.profile, machine)
        for number, jobs in pieces.items():
            at_once = 1 if number == plan.ALONE else options.jobs
            session.run_piece(number, jobs, at_once, deadline)
            deadline = time.monotonic() + options.seconds

    print(f"\n{report.render(session.results)}")
    asked_for = [job.name for jobs in pieces.values() for job in jobs]
    if failed := [name for name in asked_for if session.results[name].faults]:
        sys.exit(f"FAILED: {' '.join(failed)}")


def chosen_pieces(options: argparse.Namespace) -> dict[int, list[plan.Job]]:
    pieces = plan.pieces(options.parts)
    if options.piece:
        if options.piece not in pieces:
            sys.exit(f"FAILED: there is no piece {options.piece}; the pieces are 1 to {len(pieces)}")
        pieces = {options.piece: pieces[options.piece]}
    names = choose(options.names or ["all"], [job.name for jobs in pieces.values() for job in jobs])
    chosen = {number: [job for job in jobs if job.name in names] for number, jobs in pieces.items()}
    if options.names:  # named sources run together, so that one time limit covers them
        sources = [number for number in chosen if number != plan.ALONE and chosen[number]]
        for number in sources[1:]:
            chosen[sources[0]] += chosen.pop(number)
    return {number: jobs for number, jobs in chosen.items() if jobs}


def describe_machine() -> str:
    """The card and the version of torch. It stops the check if CUDA was asked for and does not work."""
    import torch

    from nslab.errors import NslabError
    from nslab.training import describe_device, pick_device

    try:
        return f"{describe_device(pick_device())}, torch {torch.__version__}"
    except NslabError as error:
        sys.exit(f"FAILED: no CUDA device works, so nothing was run ({error}). `--device cpu` rehearses.")


def merge(options: argparse.Namespace) -> None:
    results: report.Results = {}
    for folder in options.folders:
        if not (folder / report.RESULTS).is_file():
            sys.exit(f"FAILED: {folder} has no {report.RESULTS}")
        results |= report.load(folder)
    print(report.render(results))
    sys.exit(0 if report.is_success(results) else 1)


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    arguments = argument_parser().parse_args()
    try:
        arguments.command(arguments)
    except ModuleNotFoundError as error:
        sys.exit(f"FAILED: {error.name} is not installed. Bring the kit that `prepare` makes, and see --kit.")
