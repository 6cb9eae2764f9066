"""Input that could be dropped, merged or misaligned without a word is kept, or refused with its place."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab import data
from nslab.errors import InputError


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("readers")

    def write(text, name="file"):
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    return write


def word_row(number, form, head, features="_"):
    return f"{number}\t{form}\t_\t_\t_\t{features}\t{head}\tdep\t_\t_\n"


def clutrr(genders):
    header = "story;target_text;story_edges;edge_types;query_edge;genders\n"
    return header + f"A story.;son;[(0, 1)];['son'];(0, 1);{genders}\n"


SENTENCE = "# text = Hi\n" + word_row(1, "Hi", 0) + "\n"
REFUSED = {
    "a treebank cut after a comment": (data.read_conllu, SENTENCE + "# text = Bye\n", "line 4: no words"),
    "a sentence's rows lost": (data.read_conllu, "# text = Bye\n\n" + SENTENCE, "line 1: no words"),
    "half a multiword token": (
        data.read_conllu,
        word_row("1-2", "don't", "_") + word_row(1, "do", 0),
        "line 1: .* stands for words 1-2",
    ),
    "a feature twice": (data.read_conllu, word_row(1, "it", 0, "Case=Acc|Case=Nom"), "line 1: .* twice"),
    "two examples on a line": (data.read_miniscan, "*QUERY*\nIN: a OUT: 1 IN: b OUT: 2\n", "line 2: .*once"),
    "a misspelt heading": (data.read_miniscan, "*GRAMMAR*\n*QUERY\nIN: a OUT: 1\n", "line 3: expected"),
    "a key twice on a line": (
        data.read_blimp,
        '{"sentence_good": "a", "sentence_bad": "b", "sentence_good": "c"}',
        'line 1: .*two different values for "sentence_good"',
    ),
    "a key twice in a document": (data.read_squad, '{"data": [1], "data": []}', 'values for "data"'),
    "an occupation twice": (
        data.read_occupation_statistics,
        "occupation,bls_pct_female\ncook,40\ncook,60\n",
        "line 3: an earlier row gives cook",
    ),
    "two ways run together": (data.read_segmentations, "cats\tcat:N s:PL,cats:N\n", "line 1: put a space"),
    "a stray comma among people": (data.read_clutrr, clutrr("Ada:female,,Ben:male"), "line 2: genders"),
    "a lost comma among people": (data.read_clutrr, clutrr("Ada:female Bo:male,Cy:male"), "line 2: genders"),
    "a decimal for a word": (
        data.read_geoquery,
        "parse([1.50], answer(A, state(A))).",
        "line 1: .*in quotes",
    ),
    "a word inside a word": (
        data.read_derivations,
        r"ccg(1, ba(s, t(np, new, t(np, york)), t(s\np, sleeps))).",
        "line 1: .*misplaced bracket",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_file_that_would_lose_something_is_refused(save, case):
    read, text, cause = REFUSED[case]
    with pytest.raises(InputError, match=f"file.*{cause}"):
        read(save(text))


def test_blimp_scores_that_disagree_are_refused(save):
    line = '{"UID": "a", "ngram": 0.5, "lstm": 0.5, "txl": 0.5, "gpt2": 0.5}\n'
    people = "condition;total_mean\na;0,9\n"
    assert data.read_blimp_scores(save(line * 2), save(people, "people"))["a"]["people"] == 90
    with pytest.raises(InputError, match="line 2: an earlier line gives a other scores"):
        data.read_blimp_scores(save(line + line.replace("0.5", "0.6")), save(people, "people"))
    with pytest.raises(InputError, match="line 3: an earlier row gives a another total_mean"):
        data.read_blimp_scores(save(line), save(people + "a;0,8\n", "people"))


def test_two_questions_with_one_id_are_not_merged():
    questions = [data.ReadingQuestion("q", text, "A passage.", (), ()) for text in ("Who?", "When?")]
    with pytest.raises(InputError, match="two questions have the id 'q'"):
        data.pair_with_originals(questions)


def test_a_paragraph_between_two_headings_on_one_line_is_kept(save):
    (article,) = data.read_wikitext(save("= Title =\n= = Early = = It began . = = Late = =\n"))
    assert "It began." in " ".join(article.sentences)


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=6))
def test_files_of_as_many_lines_are_paired_line_by_line_or_refused(save, is_filled):
    sources = [f"s{line}" if filled else "" for line, (filled, _) in enumerate(is_filled)]
    targets = [f"t{line}" if filled else "" for line, (_, filled) in enumerate(is_filled)]
    paths = save("\n".join(sources) + "\n", "de"), save("\n".join(targets) + "\n", "en")
    if all(source == target for source, target in is_filled):
        assert data.read_parallel(*paths) == [pair for pair in zip(sources, targets) if all(pair)]
    else:
        with pytest.raises(InputError, match=r"line \d: blank"):
            data.read_parallel(*paths)


def test_parallel_files_with_gaps_in_different_places_are_refused(save):
    with pytest.raises(InputError, match="de, line 2: blank"):
        data.read_parallel(save("a\n\nb\nc\n", "de"), save("x\ny\n\n\nz\n", "en"))


@given(st.lists(st.integers(1, 3), min_size=1, max_size=3), st.data())
def test_losing_any_row_of_a_treebank_costs_no_other_word(save, lengths, draws):
    lines = []
    for sentence, length in enumerate(lengths):
        lines.append(f"# text = sentence {sentence}\n")
        lines += [word_row(word + 1, f"w{sentence}.{word}", word) for word in range(length)]
        lines.append("\n")
    rows_and_blanks = [index for index, line in enumerate(lines) if not line.startswith("#")]
    del lines[draws.draw(st.sampled_from(rows_and_blanks))]
    try:
        trees = data.read_conllu(save("".join(lines)))
    except InputError as error:
        assert "expected word number" in str(error) or "no words follow" in str(error)
    else:
        forms = [line.split("\t")[1] for line in lines if "\t" in line]
        assert [word for tree in trees for word in tree.words] == forms
        for tree in trees:
            assert len({word.split(".")[0] for word in tree.words}) == 1
