"""Adversarial SQuAD, oLMpics and Winogender, and what stands in for them."""

import re
from collections import Counter

import pytest

from nslab import data
from nslab.data.olmpics import all_comparisons


def test_generated_distractors_leave_the_answer_true_and_rewording_keeps_the_facts():
    for pair, other in zip(data.sample_town_history(200), data.sample_town_history(200, reworded=True)):
        question, (answer,) = pair.original, pair.original.answers
        thing = re.search(r"the (\w+ \w+)", question.text)[1]
        (sentence,) = [s for s in pair.altered.passage.split(".") if thing in s]
        assert answer in sentence and pair.altered.passage.count(answer) == 1
        assert question.passage.startswith(answer, question.starts[0])
        assert (other.original.text, other.original.answers) == (question.text, question.answers)
        assert other.original.passage != question.passage


def test_generated_comparisons_are_true():
    for frame in ["ages", "years"]:
        for item in all_comparisons(frame):
            a, b = map(int, re.findall(r"\d+", item.text))
            assert (item.answer == "older") == (a > b if frame == "ages" else a < b)


def test_the_skew_is_planted_in_training_text_and_not_in_the_test():
    trades, text = data.load_winogender("builtin"), data.sample_skewed_sentences(6000)
    assert set(Counter((s.occupation, s.answer, s.gender) for s in trades.sentences).values()) == {2}
    seen = Counter((s.occupation, s.pronoun) for s in text if s.answer == "occupation")
    for trade, percent in trades.percent_women.items():
        she, he = seen[trade, "she"], seen[trade, "he"]
        assert 100 * she / (she + he) == pytest.approx(percent, abs=12)


def test_fall_backs_say_that_they_are_built_in():
    corpora = [data.load_adversarial_squad("builtin"), data.load_olmpics("sizes", "builtin")]
    assert all(corpus.origin == "builtin" and corpus.test for corpus in corpora)


@pytest.mark.slow
@pytest.mark.parametrize(("adversary", "count"), [("AddOneSent", 787), ("AddSent", 2560)])
def test_real_adversarial_squad(mirror, adversary, count):
    corpus = data.load_adversarial_squad("real", adversary)
    assert len(corpus.dev) + len(corpus.test) == count
    assert {pair.original.id for pair in corpus.dev}.isdisjoint(pair.original.id for pair in corpus.test)


@pytest.mark.slow
def test_real_olmpics_and_winogender(mirror):
    assert [len(data.load_olmpics(task, "real").test) for task in ("ages", "sizes")] == [500, 500]
    winogender = data.load_winogender("real")
    assert Counter(s.gender for s in winogender.sentences) == {"female": 240, "male": 240, "neutral": 240}
    assert {s.occupation for s in winogender.sentences} == set(winogender.percent_women)
    assert winogender.percent_women["manager"] == 38.51
