"""Time nslab's kernels against whichever peers are installed, and show how they grow.

    python benchmarks/kernels.py [--device cuda] [--only pcfg] [--rounds 7]

It installs nothing: `pip install ".[bench]"` brings the peers. Results are compared before anything is timed.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import beam_work
import chart_work
import grammar_work
import stack_work
import torch
import tree_work
from measure import Work, median_seconds, peak_bytes
from peers import PEERS, import_peer


@dataclass(frozen=True)
class Case:
    name: str
    make: Callable[..., dict[str, Work]]
    batch: int
    words: int
    comparable: Callable[[object], object] | None = lambda result: result
    """Puts a result in the form in which it is compared. None if the contenders do different things."""
    order: int = 0
    """The power of the sentence length by which the work should grow, or 0 to leave it out of that table."""

    def contenders(self, device: torch.device, batch: int, words: int) -> dict[str, Work]:
        torch.manual_seed(0)
        random.seed(0)
        return self.make(device, batch, words)


PLAIN_GRAMMAR = partial(grammar_work.best_parses, context=False)
CONTEXT_GRAMMAR = partial(grammar_work.best_parses, context=True)
PHRASE_TREES = partial(tree_work.child_sum, dependencies=False)
DEPENDENCY_TREES = partial(tree_work.child_sum, dependencies=True)
WIDE_BEAM = partial(beam_work.search, beam=100, word_beam=10)
NARROW_BEAM = partial(beam_work.search, beam=12, word_beam=4)
CASES = [
    Case("span marginals", chart_work.marginals, 32, 40, order=3),
    Case("span marginals, 30 labels", partial(chart_work.marginals, labels=30), 32, 40),
    Case("span Viterbi", chart_work.viterbi, 32, 40, comparable=chart_work.as_spans, order=3),
    Case("PCFG, 30 + 60 symbols", chart_work.pcfg, 4, 20, order=3),
    Case("PCFG, 30 + 60 symbols, larger", chart_work.pcfg, 16, 30),
    Case("PCFG, logits of deviation 40", partial(chart_work.pcfg, spread=40), 4, 20),
    Case("treebank grammar", PLAIN_GRAMMAR, 50, 25, comparable=grammar_work.as_mappings),
    Case("treebank grammar with context", CONTEXT_GRAMMAR, 50, 25, comparable=grammar_work.as_mappings),
    Case("CRF, 54 symbols, 1,600 rules", chart_work.crf, 32, 17, comparable=None),
    Case("child-sum Tree-LSTM, phrase trees", PHRASE_TREES, 64, 20, order=1),
    Case("child-sum Tree-LSTM, dependency trees", DEPENDENCY_TREES, 64, 20),
    Case("binary Tree-LSTM", tree_work.binary, 64, 20, comparable=None, order=1),
    Case("RNNG stack", stack_work.rnng, 32, 20, order=1),
    Case("beam search, beams 100 and 10", WIDE_BEAM, 64, 25, comparable=beam_work.as_numbers),
    Case("beam search, beams 12 and 4", NARROW_BEAM, 200, 15, comparable=beam_work.as_numbers),
]


def print_comparison(case: Case, device: torch.device, rounds: int) -> None:
    """Each contender's time and memory, and nslab's speed against the fastest rival."""
    contenders = case.contenders(device, case.batch, case.words)
    ours, *others = [work() for work in contenders.values()]  # which also warms them up
    heading = f"\n{case.name}: batch {case.batch}, {case.words} words"
    if case.comparable and others:
        for other in others:
            torch.testing.assert_close(case.comparable(other), case.comparable(ours), rtol=2e-3, atol=1e-3)
        heading += " (the results agree)"
    seconds = median_seconds(contenders, device, rounds)
    rivals = [name for name in contenders if not name.startswith("nslab")]
    fastest_rival = min(rivals, key=seconds.get, default=None)

    print(heading)
    for name, work in contenders.items():
        memory = megabytes(peak_bytes(work, device))
        line = f"  {name:28}{1000 * seconds[name]:10.2f} ms {memory}"
        if fastest_rival and name not in rivals:
            speed_up = seconds[fastest_rival] / seconds[name]
            line += f"{speed_up:8.2f}x the speed of {fastest_rival}"
        print(line, flush=True)


def print_growth(case: Case, device: torch.device, rounds: int) -> None:
    """Time and memory at the case's size, with ten times the batch, and with 200 words."""
    sizes = [(case.batch, case.words), (10 * case.batch, case.words), (case.batch, 200)]
    contenders_by_size = [case.contenders(device, batch, words) for batch, words in sizes]
    names = [name for name in contenders_by_size[0] if name in ("nslab", "nslab, torch path")]
    for name in names:
        works = {str(size): contenders[name] for size, contenders in zip(sizes, contenders_by_size)}
        peaks = [peak_bytes(work, device) for work in works.values()]  # which also warms them up
        times = list(median_seconds(works, device, rounds).values())
        print(f"\n{case.name} ({name})")
        for (batch, words), seconds, peak in zip(sizes, times, peaks):
            bound = batch / case.batch * (words / case.words) ** case.order
            line = f"  batch {batch:3}, {words:3} words (at most {bound:4.0f}x the work)"
            line += f"{1000 * seconds:10.2f} ms {seconds / times[0]:7.1f}x"
            if peak:
                line += f"{megabytes(peak)} {peak / peaks[0]:7.1f}x"
            print(line, flush=True)


def megabytes(size: int | None) -> str:
    return "" if size is None else f"{size / 2**20:9.1f} MB"


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda", "mps"])
    parser.add_argument("--only", default="", help="run the cases whose names contain this")
    parser.add_argument("--rounds", type=int, default=7, help="how many timings each median is taken over")
    parser.add_argument("--table", choices=["peers", "growth"], help="print just this one")
    return parser


def main() -> None:
    parser = argument_parser()
    options = parser.parse_args()
    cases = [case for case in CASES if options.only.lower() in case.name.lower()]
    if not cases or options.rounds < 1:
        names = "; ".join(case.name for case in CASES)
        parser.error(f"--rounds must be 1 or more, and --only part of: {names}")
    if not getattr(torch, options.device).is_available():
        parser.error(f"this torch has no {options.device} device")
    device = torch.device(options.device)
    torch.set_num_threads(1)

    missing = [name for name in PEERS if import_peer(name) is None]
    missing_names = ", ".join(missing) if missing else "none"
    print(f"torch {torch.__version__} on {device}, one thread. Peers not installed: {missing_names}.")
    if options.table != "growth":
        print("\n== Time, peak memory, and speed against the fastest rival ==")
        for case in cases:
            print_comparison(case, device, options.rounds)
    if options.table != "peers":
        print("\n== Growth in time and memory ==")
        for case in cases:
            if case.order:
                print_growth(case, device, min(3, options.rounds))


if __name__ == "__main__":
    main()
