from collections import Counter
from itertools import permutations

import pytest

from nslab.data import SQOOP_RELATIONS, load_sqoop
from nslab.errors import InputError


def facts(grid):
    """Every true (X, relation, Y), found the slow way."""
    things = [(s, row, column) for row, line in enumerate(grid) for column, s in enumerate(line) if s != "."]
    return {
        (x, relation, y)
        for (x, i, j), (y, k, m) in permutations(things, 2)
        for relation, true in {"left_of": j < m, "right_of": j > m, "above": i < k, "below": i > k}.items()
        if true
    }


def pairs(examples):
    return {(x, y) for _, (x, _, y), _ in examples}


@pytest.mark.parametrize("symbols", [5, 12, 36])
def test_answers_are_true_and_every_negative_is_hard(symbols):
    sqoop = load_sqoop(2, symbols=symbols, train=400, test=200, seed=symbols)
    for grid, (x, relation, y), answer in sqoop.train + sqoop.dev + sqoop.test:
        present = "".join(grid).replace(".", "")
        assert [len(row) for row in grid] == [5] * 5
        assert len(present) == len(set(present)) == 5
        assert {x, y} <= set(present) <= set(sqoop.symbols)
        true = facts(grid)
        assert answer is ((x, relation, y) in true)
        assert any((x, relation, other) in true for other in present)
        assert any((other, relation, y) in true for other in present)


@pytest.mark.parametrize("partners", [1, 3, 10])
def test_the_test_set_has_exactly_the_pairs_that_training_lacks(partners):
    sqoop = load_sqoop(partners, train=1100, test=1100)
    seen = {(x, y) for x, ys in sqoop.partners.items() for y in ys}
    assert pairs(sqoop.train) == pairs(sqoop.dev) == seen
    assert pairs(sqoop.test) == set(permutations(sqoop.symbols, 2)) - seen
    for side in zip(*seen):
        assert Counter(side) == dict.fromkeys(sqoop.symbols, partners)
    assert not set(sqoop.train) & set(sqoop.dev)


def test_the_question_alone_says_nothing_of_the_answer():
    counts = Counter((question, answer) for _, question, answer in load_sqoop(train=960, test=0).train)
    assert len(counts) == 12 * len(SQOOP_RELATIONS) * 2
    assert set(counts.values()) == {10}


def test_more_partners_only_add_pairs():
    few, many = (load_sqoop(k, train=0, test=0, seed=4).partners for k in (2, 5))
    assert all(set(few[x]) < set(many[x]) for x in few)


def test_the_seed_decides_everything_and_the_parts_are_independent():
    one, again, other = (load_sqoop(train=50, test=50, seed=seed) for seed in (1, 1, -1))
    assert one == again
    assert one.partners != other.partners and one.train != other.train
    assert load_sqoop(train=7, test=50, seed=1).test == one.test


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("partners", 0),
        ("partners", 11),
        ("partners", 1.5),
        ("symbols", 4),
        ("symbols", 37),
        ("train", -1),
        ("train", 10**9),
        ("test", "many"),
    ],
)
def test_a_bad_size_is_refused_by_name(setting, value):
    with pytest.raises(InputError, match=f"^{setting} must be a whole number"):
        load_sqoop(**{setting: value})
