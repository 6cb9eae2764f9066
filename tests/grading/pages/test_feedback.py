"""What the feedback page and the markers' pages say."""

from urllib.parse import unquote

from tests.grading.pages.marking import grade_of, page_at, words_in
from tests.support.classroom import RIGHT_RETURN, Work, prose


def feedback_in(out):
    return page_at(out / "feedback" / "ada.html")


def test_feedback_shows_titles_code_and_question_but_nothing_of_the_instructors(pages_of, source, spec):
    grade = grade_of(written={"question_1": 3}, flags=["resembles Bo's"], hold_reason="resembles Bo's")
    out = pages_of(Work(source).body("factorial", RIGHT_RETURN), grade)
    words = words_in(feedback_in(out))
    for expected in [spec.title, "Question 1: why one?", "Why is the factorial of 0", RIGHT_RETURN]:
        assert expected in words
    assert "Because nothing is multiplied." in words and "provisional" in words
    html = (out / "feedback" / "ada.html").read_text(encoding="utf-8")
    assert not any(secret in html for secret in ["resembles", "secret_primes", "identity of"])
    assert "resembles" in words_in(page_at(out / "code" / "ada.html"))


def test_a_cleared_doubt_stays_with_the_instructor(pages_of, source):
    out = pages_of(Work(source), grade_of(notes=["late", "cleared: resembles Bo's"]))
    assert "resembles" not in words_in(feedback_in(out))
    assert "resembles" in words_in(page_at(out / "code" / "ada.html"))


def test_a_finished_score_is_stated_plainly(pages_of, source):
    page = feedback_in(pages_of(Work(source), grade_of(written={"question_1": 3})))
    assert words_in(page.find(id="total")) == "9 of 14 points. Note: late."


def test_feedback_says_what_is_not_marked_yet(pages_of, source, spec):
    for written in [{}, {"question_1": None}]:
        total = words_in(feedback_in(pages_of(Work(source), grade_of(written=written))).find(id="total"))
        assert f"So far, 6 of the {spec.exercise_points:g} points that are marked." in total
        assert "Not marked yet: Question 1: why one? (4 points)." in total


def test_an_overruled_score_is_explained(pages_of, source):
    grade = grade_of(overruled={"factorial": 0.5}, comments={"factorial": "Only a typo."})
    words = words_in(feedback_in(pages_of(Work(source), grade)))
    assert (
        "The tests below gave 0.5" in words and "A marker gave 2 instead" in words and "Only a typo." in words
    )


def test_a_disputed_mark_and_its_comment_are_withheld(pages_of, source):
    disputed = ["question_1", "factorial"]
    grade = grade_of(
        written={"question_1": 3.25, "factorial": 1.25},
        overruled={"factorial": 0},
        comments=dict.fromkeys(disputed, "Muddled."),
        disputed=disputed,
    )
    words = words_in(feedback_in(pages_of(Work(source), grade)))
    assert "Under review: Question 1" in words and "So far, 4 of" in words
    assert ".25" not in words and "Muddled" not in words


def test_an_answer_in_the_wrong_place_is_put_before_the_marker(pages_of, source):
    out = pages_of(Work(source, solved=False).after("summary", prose("It is the *empty* case.")))
    section = page_at(out / "written.html").section
    assert section.select_one("details[open] em").get_text() == "empty" and "Left blank" not in words_in(
        section
    )


def test_the_markers_links_lead_to_the_code_and_to_safe_uploads_alone(pages_of, source):
    uploads = {"a #1.ipynb": "uploads/a #1.ipynb", "essay.html": "uploads/essay.html"}
    work = Work(source).body("factorial", RIGHT_RETURN).after("summary", "scratch = 1")
    out = pages_of(work, grade_of("Zoë #5%"), uploads)
    links = [unquote(link["href"]) for link in page_at(out / "written.html").section("a")]
    assert links == ["code/Zoë #5%.html", "uploads/a #1.ipynb"]

    code = page_at(out / links[0])
    assert (
        RIGHT_RETURN in words_in(code) and "scratch = 1" in words_in(code) and "essay.html" in words_in(code)
    )
    _, feedback, answer = (link["href"] for link in code.nav("a"))
    assert (out / "code" / unquote(feedback)).exists()
    assert page_at(out / "written.html").find(id=unquote(answer.partition("#")[2]))
