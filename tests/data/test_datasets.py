import gzip
from collections import Counter

import pytest

from nslab import data
from nslab.data.treebanks.english import ANIMATE
from nslab.errors import InputError
from nslab.files import read_text

PUBLISHED = {
    "length": ("length_split/tasks_{}_length.txt", 16990, 3920),
    "add_jump": ("add_prim_split/tasks_{}_addprim_jump.txt", 14670, 7706),
    "add_turn_left": ("add_prim_split/tasks_{}_addprim_turn_left.txt", 21890, 1208),
    "around_right": ("template_split/tasks_{}_template_around_right.txt", 15225, 4476),
    "simple": ("", 16728, 4182),
}
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16, no mark": lambda text: text.encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip().encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n")).encode(),
    "trailing spaces": lambda text: text.replace("\n", " \t\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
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


@pytest.mark.parametrize("split", sorted(set(PUBLISHED) - {"simple"}))
def test_scan_splits_equal_the_published_files(mirror, split):
    corpus, pattern = data.load_scan(split), PUBLISHED[split][0]
    assert Counter(corpus.train) == published_scan(mirror, pattern.format("train"))
    assert Counter(corpus.test) == published_scan(mirror, pattern.format("test"))


def test_scan_is_the_published_language(mirror):
    assert Counter(data.scan_commands()) == published_scan(mirror, "tasks.txt")


def test_an_unknown_split_lists_the_known_ones():
    with pytest.raises(ValueError, match="add_jump.*'jump'"):
        data.load_scan("jump")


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


def test_human_answers_give_the_published_accuracy(mirror):
    answers = data.load_miniscan_answers("real")
    by_query = [
        [said == right for x, said in answers if x == query] for query, right in data.load_miniscan().test
    ]
    assert len(answers) == 217
    assert sum(10 * sum(marks) / len(marks) for marks in by_query) == pytest.approx(80.739, abs=1e-3)


def test_multi30k(mirror):
    corpus = data.load_multi30k("real")
    assert (corpus.origin, len(corpus.train), len(corpus.dev), len(corpus.test)) == (
        "real",
        29000,
        1014,
        1000,
    )


def test_the_invented_language_translates_word_for_word_in_another_order():
    corpus = data.load_multi30k("builtin")
    assert corpus.origin == "builtin" and not set(corpus.train) & set(corpus.test)
    source, target = (Counter(" ".join(side).split()) for side in zip(*corpus.train))
    assert sorted(source.values()) == sorted(target.values())
    assert len({s.split()[-2] for s, t in corpus.train if t.endswith("today .")}) > 1


def test_english_verbs_agree_with_their_subjects():
    def plural(phrase):
        head = phrase.children[0] if phrase.children[0].label == "NP" else phrase
        assert head.leaves()[-1] in [forms[head.children[-1].label == "NNS"] for forms in ANIMATE]
        return head.children[-1].label == "NNS"

    pairs = []
    for node in (node for tree in data.sample_english(400) for node in tree.subtrees()):
        if node.label == "S" and node.children[0].label == "NP":
            pairs.append((node.children[0], node.children[1]))
        elif node.label == "NP" and node.children[-1].label == "SBAR":
            first = node.children[-1].children[1].children[0]
            pairs += [(node, first)] if first.label == "VP" else []
    assert len(pairs) > 500
    assert all(verb.children[0].label == ("VBP" if plural(noun) else "VBZ") for noun, verb in pairs)


def test_english_has_negation_and_both_attachments():
    trees = data.sample_english(500, seed=1)
    rules = {
        (node.label, *(getattr(child, "label", child) for child in node.children))
        for tree in trees
        for node in tree.subtrees()
    }
    assert {("VP", "VBZ", "NP", "PP"), ("NP", "NP", "PP"), ("NP", "NP", "SBAR"), ("RB", "not")} <= rules
    assert trees == data.sample_english(500, seed=1) != data.sample_english(500, seed=2)
    assert not any("that" in tree.leaves() for tree in data.sample_english(100, embedding=0))


@pytest.mark.parametrize("how", SAVED_AS)
def test_readers_take_files_as_people_save_them(tmp_path, how):
    def saved(name, text):
        (tmp_path / name).write_bytes(SAVED_AS[how](text))
        return tmp_path / name

    episode = data.read_miniscan(
        saved("m", "*SUPPORT*\nIN: ä OUT: 1\n*QUERY*\nIN: ä x OUT: 1 1\n*GRAMMAR*\nx\n")
    )
    assert episode == data.MiniScan([(("ä",), ("1",))], [(("ä", "x"), ("1", "1"))])
    (tmp_path / "en").write_text("a bear\nbye\n")
    pairs = data.read_parallel(saved("de", "ein Bär\ntschüss\n"), tmp_path / "en")
    assert pairs == [("ein Bär", "a bear"), ("tschüss", "bye")]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"*QUERY*\nIN: a\n", "line 2: expected 'IN"),
        (b"IN: a OUT: b\n", "line 1: expected .SUPPORT"),
        (b"*QUERY*\nIN: \xe4 OUT: \xc3\xa4\n", "line 2: not UTF-8"),
        (gzip.compress(b"*QUERY*\n" * 99, mtime=0)[:-12], "gzip file is damaged"),
        (b"PK\x03\x04\0\0", "binary"),
        (b"", "empty"),
    ],
)
def test_a_broken_file_is_named_with_its_line(tmp_path, content, cause):
    (tmp_path / "broken.txt").write_bytes(content)
    with pytest.raises(InputError, match=f"broken.txt.*{cause}"):
        data.read_miniscan(tmp_path / "broken.txt")


@pytest.mark.parametrize(
    "english, cause", [("a\nb\n", "3 sentences but .* 2"), ("a\n\nc\n", "en, line 2: blank")]
)
def test_parallel_files_that_do_not_line_up(tmp_path, english, cause):
    (tmp_path / "de").write_text("x\ny\nz\n")
    (tmp_path / "en").write_text(english)
    with pytest.raises(InputError, match=cause):
        data.read_parallel(tmp_path / "de", tmp_path / "en")


def test_text_past_the_limit_is_refused_even_if_compressed(tmp_path, monkeypatch):
    monkeypatch.setattr("nslab.files.MAX_TEXT_BYTES", 1000)
    (tmp_path / "big.gz").write_bytes(gzip.compress(b"a" * 1001))
    with pytest.raises(InputError, match="over the limit"):
        read_text(tmp_path / "big.gz")


def test_vocabulary():
    vocabulary = data.Vocabulary([["b", "a", "<pad>"], ["b", "c", "a", "b"]], min_count=2)
    assert vocabulary.encode(["a", "b", "c", "<pad>"]) == [5, 4, data.UNK, data.UNK, data.EOS]
    assert vocabulary.decode([4, 5, data.EOS, 4]) == ("b", "a")
    with pytest.raises(TypeError, match="split"):
        vocabulary.encode("a b")


def test_tokenize():
    assert data.tokenize("A man's T-shirt, gru\u0308n.") == ("a", "man's", "t-shirt", ",", "grün", ".")
