"""Finding written answers, and their pictures."""

import pytest

from nslab.grading.answers.written_answers import written_answers
from tests.support.classroom import Work, code, prose, submission_of


@pytest.mark.parametrize(
    "change",
    [
        lambda w: w.write("question_1", "Mine."),
        lambda w: w.write("question_1", "YOUR ANSWER HERE\nMine.").stripped(),
        lambda w: w.after("question_1", prose("Mine.")),
        lambda w: w.before("question_1", code("Mine.")).as_colab_saves(),
        lambda w: w.append("ask-question_1", "Mine.").delete("question_1"),
        lambda w: w.write("question_1", "Mine.").duplicate("question_1").delete("ask-question_1"),
    ],
    ids=["in place", "stripped", "below", "in a code cell", "in the question", "duplicated"],
)
def test_a_written_answer_is_found_wherever_it_is_put(tmp_path, source, spec, change):
    cells = submission_of(tmp_path, spec, {"ada.ipynb": change(Work(source, solved=False))}).cells
    assert written_answers(cells, spec)["question_1"].text == "Mine."


def test_a_written_answer_counts_as_blank_only_if_it_cannot_be_elsewhere(tmp_path, source, spec):
    for work, blank in [
        (Work(source, False), True),
        (Work(source, False).after("summary", prose("Q1: so.")), False),
    ]:
        cells = submission_of(tmp_path, spec, {"ada.ipynb": work}).cells
        assert written_answers(cells, spec)["question_1"].untouched == blank


def test_pasted_pictures_stay_with_their_answer(tmp_path, source, spec):
    work = Work(source).write("question_1", "![a](attachment:a.png) ![b](data:image/png;base64,iVBORw0KGgoB)")
    work.changed("question_1", attachments={"a.png": {"image/png": "iVBORw0KGgoA"}})
    writing = written_answers(submission_of(tmp_path, spec, {"ada.ipynb": work}).cells, spec)["question_1"]
    assert sorted(writing.pasted) == ["iVBORw0KGgoA", "iVBORw0KGgoB"] and "base64" not in writing.text
