"""MiniSCAN against its published files."""

import pytest

from nslab import data


def test_miniscan_is_the_published_task(mirror):
    gold = data.read_miniscan(mirror / "brendenlake/MLC/data_human/few_shot/val_gold/mini_scan.txt")
    names = ["1", "2", "3", "DAX", "thrice", "surround", "after"]
    words, colours = (
        dict(zip(names, ["dax", "lug", "wif", "zup", "fep", "blicket", "kiki"])),
        dict(zip(names, "RBGY")),
    )
    task = data.load_miniscan()
    for ours, theirs in [(task.train, gold.support), (task.test, gold.queries)]:
        assert set(ours) == {(tuple(map(words.get, x)), tuple(map(colours.get, y))) for x, y in theirs}


@pytest.mark.slow
def test_human_answers_give_the_published_accuracy(mirror):
    answers = data.load_miniscan_answers("real")
    by_query = [
        [said == right for x, said in answers if x == query] for query, right in data.load_miniscan().test
    ]
    assert len(answers) == 217
    assert sum(10 * sum(marks) / len(marks) for marks in by_query) == pytest.approx(80.739, abs=1e-3)
