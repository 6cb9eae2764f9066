"""Finding written answers, and their pictures."""

import json
from dataclasses import asdict

import pytest

from nslab.course.source.reading import read_source
from nslab.grading.answers.written_answers import WrittenAnswer, written_answers
from nslab.grading.spec import AssignmentSpec, Limits
from tests.grading.pages.marking import displayed, printed
from tests.support.classroom import Work, code, prose, submission_of


@pytest.fixture
def answer_in(tmp_path, spec):
    def answer(work):
        return written_answers(submission_of(tmp_path, spec, {"ada.ipynb": work}).cells, spec)["question_1"]

    return answer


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
def test_a_written_answer_is_found_wherever_it_is_put(answer_in, source, change):
    answer = answer_in(change(Work(source, solved=False)))
    assert [shown["content"] for shown in answer.blocks] == ["Mine."] and not answer.is_empty


def test_an_untouched_notebook_has_an_empty_answer(answer_in, source):
    for work in [Work(source, False), Work(source, False).stripped(), Work(source, False).as_colab_saves()]:
        answer = answer_in(work)
        assert answer.is_empty and answer.digest == answer.released_digest == ""


@pytest.mark.parametrize(
    "text, released",
    [
        ("Because  nothing\nis multiplied: é, $y^*$.", "30c7708061509a23453ede3c398d3cf8"),
        ("See ![a](data:image/png;base64,iVBORw0KGgoB) here.", "3966b6b925dfb2ecb246336bcffdf119"),
        ("See ![a](data:image/jpeg;base64,/9j/4AAQ) here.", "cf8266312cc0c97baf3caa3ccc1cefc2"),
        ("Many words. " * 2000, "bd776218c45c160d5fa07fe5f3ebd06c"),
        ("YOUR ANSWER HERE\n\nMine.", "c80621e789b5da1aa6bc2cca854edacc"),
        ("", "cf1cbb66a638b4860a516671fb74850e"),
    ],
    ids=["words", "PNG", "JPEG", "long", "below the placeholder", "emptied"],
)
def test_the_released_digest_is_what_the_release_computed(answer_in, source, text, released):
    assert answer_in(Work(source).write("question_1", text)).released_digest == released


def test_the_digest_follows_what_a_marker_sees(answer_in, source):
    def digest(text="It is ![so](attachment:a).", picture="/9j/A", output="0.5 in 3.1 s <A at 0x7f00aa11>"):
        work = Work(source).write("question_1", text)
        work.changed("question_1", attachments={"a": {"image/jpeg": picture}})
        answer = answer_in(work.changed("experiment", outputs=[printed(output)]))
        assert WrittenAnswer(**json.loads(json.dumps(asdict(answer)))).digest == answer.digest
        return answer.digest

    assert digest() == digest(text="It  is\n![so](attachment:a).\n")
    assert digest() == digest(output="0.5 in 12.7 s <A at 0x7f99bb22>")
    changed = [digest(text="No."), digest(picture="/9j/B"), digest(output="0.6 in 3.1 s <A at 0x7f00aa11>")]
    assert len({digest(), *changed}) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda w: w.after("summary", prose("Mine here.")),
        lambda w: w.after("summary", prose("Mine here.") | {"cell_type": "raw"}),
        lambda w: w.after("summary", "# Mine here."),
        lambda w: w.after("summary", "Mine here."),
        lambda w: w.after("summary", "%%markdown\nMine here."),
        lambda w: w.append("experiment", 'print("Mine here.")'),
        lambda w: w.append("factorial", "    # Q1: Mine here."),
        lambda w: w.write("question_1", "Mine here.").after("summary", w.cells.pop(w.index("question_1"))),
        lambda w: w.delete("question_1", "ask-question_1").after("experiment", prose("Mine here.")),
    ],
)
def test_an_answer_in_the_wrong_place_is_kept_for_the_marker(answer_in, source, change):
    answer = answer_in(change(Work(source, solved=False)))
    assert not answer.is_empty and "Mine here." in str(answer.blocks + answer.elsewhere)


def test_code_with_comments_is_not_taken_for_an_answer(answer_in, source):
    work = Work(source).write("question_1", "YOUR ANSWER HERE").append("factorial", "    # the base case")
    assert answer_in(work.after("summary", "!pip install tqdm", "factorial(3)")).is_empty


def test_two_questions_share_their_results_and_may_be_answered_in_one_cell(tmp_path, source):
    second = (
        "# %% written [markdown]\n# ### Question 2: why not? (1 point)\n\n# %% rubric [markdown]\n# Any.\n"
    )
    source.write_text(f"{source.read_text()}\n{second}")
    spec = AssignmentSpec.of(read_source(source), 0, Limits())
    work = Work(source, solved=False).write("question_1", "Both: because.")
    work.changed("experiment", outputs=[printed("It gave 120"), displayed("image/png", "iVBORw0KGgoA")])
    work.changed("tests-factorial", outputs=[printed("Passed")])
    first, second = written_answers(submission_of(tmp_path, spec, {"ada.ipynb": work}).cells, spec).values()
    assert [shown["content"] for shown in first.results] == ["It gave 120", "iVBORw0KGgoA"]
    assert second.results == first.results
    assert second.elsewhere == first.blocks and not second.is_empty and second.released_digest == ""


def test_a_second_run_that_loads_a_checkpoint_keeps_the_digest(answer_in, source):
    def digest(*outputs):
        return answer_in(Work(source).changed("experiment", outputs=list(outputs))).digest

    figure = displayed("image/png", "iVBORw0KGgoA")
    trained = displayed("image/svg+xml", "<svg><text>9 steps in 5 s</text></svg>")
    loaded = displayed("image/svg+xml", "<svg><text>9 steps, from a checkpoint</text></svg>")
    notice = displayed("text/html", "<div>Loaded from a checkpoint.</div>")
    assert digest(trained, figure) == digest(notice, loaded, figure)
    assert digest(trained, figure) != digest(trained, displayed("image/png", "iVBORw0KGgoB"))
