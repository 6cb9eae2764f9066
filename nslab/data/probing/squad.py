"""Questions about passages in SQuAD's format (Rajpurkar et al. 2016), and Jia and Liang's (2017) altered ones."""

from collections.abc import Iterable
from typing import Any

from nslab.data.cache import real_files
from nslab.data.corpus import Corpus
from nslab.data.formats.records import field, read_json
from nslab.data.town_history import AdversarialPair, ReadingQuestion, town_history_corpus
from nslab.errors import InputError, require_one_of
from nslab.files import StrPath

ADVERSARIES = {"AddOneSent": "HCVerifySample", "AddSent": "HCVerifyAll"}


def load_adversarial_squad(data: str = "auto", adversary: str = "AddOneSent") -> Corpus[AdversarialPair]:
    """Each altered question with its original. The fall-back is generated, and it alone has a `train`.

    Every fifth original, with all its altered versions, is in `dev`. One that was never altered is left out.
    """
    require_one_of("the adversary", adversary, ADVERSARIES)
    files = real_files("adversarial-squad", data, "using built-in passages about an invented town")
    if files is None:
        return town_history_corpus()
    pairs = pair_with_originals(read_squad(files[f"squad_adv/sample1k-{ADVERSARIES[adversary]}.json"]))
    originals = sorted({pair.original.id for pair in pairs})
    dev_originals = set(originals[::5])
    dev = [pair for pair in pairs if pair.original.id in dev_originals]
    test = [pair for pair in pairs if pair.original.id not in dev_originals]
    return Corpus(name=adversary, origin="real", train=[], dev=dev, test=test)


def pair_with_originals(questions: Iterable[ReadingQuestion]) -> list[AdversarialPair]:
    """Pair the questions whose ids have the form `ORIGINAL-suffix` with those originals."""
    by_id: dict[str, ReadingQuestion] = {}
    for question in questions:
        if by_id.setdefault(question.id, question) != question:
            raise InputError(f"two questions have the id {question.id!r}")
    pairs = []
    for altered in by_id.values():
        stem, dash, _ = altered.id.partition("-")
        if not dash:
            continue
        if stem not in by_id:
            raise InputError(f"question {altered.id} has no original: no question has the id {stem!r}")
        original = by_id[stem]
        added = altered.passage.removeprefix(original.passage)
        if altered.text != original.text or added == altered.passage or not added.strip():
            raise InputError(f"question {altered.id} is not {stem} with something added to its passage's end")
        pairs.append(AdversarialPair(original, altered))
    return pairs


def read_squad(path: StrPath) -> list[ReadingQuestion]:
    """Read SQuAD's JSON. An unanswerable question, as in version 2, has no answers."""
    document = read_json(path)
    questions: dict[str, ReadingQuestion] = {}
    place = ""
    try:
        for article_number, article in enumerate(field(document, "data", list), start=1):
            place = f", article {article_number}"
            for paragraph_number, paragraph in enumerate(field(article, "paragraphs", list), start=1):
                place = f", article {article_number}, paragraph {paragraph_number}"
                passage = field(paragraph, "context", str)
                for record in field(paragraph, "qas", list):
                    question = _question(record, passage)
                    if question.id in questions:
                        raise InputError(f"two questions have the id {question.id!r}")
                    questions[question.id] = question
    except InputError as error:
        raise InputError(f"{path}{place}: {error}") from None
    return list(questions.values())


def _question(record: Any, passage: str) -> ReadingQuestion:
    name = str(field(record, "id", str, int))
    answers = field(record, "answers", list)
    texts = tuple(field(answer, "text", str) for answer in answers)
    starts = tuple(field(answer, "answer_start", int) for answer in answers)
    for text, start in zip(texts, starts):
        if start < 0 or not passage.startswith(text, start):
            raise InputError(f"question {name}: the answer {text[:40]!r} is not at character {start}")
    return ReadingQuestion(name, field(record, "question", str), passage, texts, starts)
