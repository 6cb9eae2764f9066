"""SCAN against its published files."""

from collections import Counter

import pytest

from nslab import data

PUBLISHED = {
    "length": ("length_split/tasks_{}_length.txt", 16990, 3920),
    "add_jump": ("add_prim_split/tasks_{}_addprim_jump.txt", 14670, 7706),
    "add_turn_left": ("add_prim_split/tasks_{}_addprim_turn_left.txt", 21890, 1208),
    "around_right": ("template_split/tasks_{}_template_around_right.txt", 15225, 4476),
    "simple": ("", 16728, 4182),
}


def published_scan(mirror, name):
    lines = (mirror / "brendenlake/SCAN" / name).read_text().splitlines()
    return Counter(tuple(tuple(side.split()) for side in line[4:].split("OUT:")) for line in lines)


@pytest.mark.parametrize("split", data.SCAN_SPLITS)
def test_scan_splits_have_the_published_sizes_and_do_not_leak(split):
    corpus = data.load_scan(split)
    assert (len(corpus.train), len(corpus.test)) == PUBLISHED[split][1:]
    assert not set(corpus.train) & set(corpus.test)
    assert corpus == data.load_scan(split)


@pytest.mark.slow
@pytest.mark.parametrize("split", sorted(set(PUBLISHED) - {"simple"}))
def test_scan_splits_equal_the_published_files(mirror, split):
    corpus, pattern = data.load_scan(split), PUBLISHED[split][0]
    assert Counter(corpus.train) == published_scan(mirror, pattern.format("train"))
    assert Counter(corpus.test) == published_scan(mirror, pattern.format("test"))


@pytest.mark.slow
def test_scan_is_the_published_language(mirror):
    assert Counter(data.scan_commands()) == published_scan(mirror, "tasks.txt")


def test_an_unknown_split_lists_the_known_ones():
    with pytest.raises(ValueError, match="add_jump.*'jump'"):
        data.load_scan("jump")
