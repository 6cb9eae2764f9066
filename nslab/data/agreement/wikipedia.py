"""Linzen et al.'s Wikipedia sentences, and the two files in which they are published."""

import zlib
from dataclasses import replace

from nslab.data.agreement.examples import Agreement
from nslab.data.agreement.generated import load_controlled_agreement
from nslab.data.agreement.verb_forms import differ_in_number
from nslab.data.cache import real_files
from nslab.data.corpus import Corpus, Tokens
from nslab.errors import InputError
from nslab.files import StrPath, read_text

_FILE_STEM = "data/linzen_testset/subj_agr_filtered"


def load_agreement(data: str = "auto") -> Corpus[Agreement]:
    """The Wikipedia sample, which was published as a test set, in a fixed split of our own.

    `train` has about half of the sentences without attractors, and no others. About a quarter of the rest
    is `dev`. Sentences with the same prefix are in the same part.
    """
    files = real_files("linzen-agreement", data, "generated sentences stand in for Wikipedia's")
    if files is None:
        generated = load_controlled_agreement(1_120)
        without_attractors = [example for example in generated.train if not example.attractors]
        return replace(generated, origin="builtin", train=without_attractors)
    examples = read_agreement(files[f"{_FILE_STEM}.text"], files[f"{_FILE_STEM}.gold"])
    with_attractors = {example.prefix for example in examples if example.attractors}
    train = []
    dev = []
    test = []
    for example in examples:
        bucket = zlib.crc32(" ".join(example.prefix).encode()) % 8
        if bucket < 4 and example.prefix not in with_attractors:
            train.append(example)
        elif bucket % 4 == 0:
            dev.append(example)
        else:
            test.append(example)
    return Corpus(name="Agreement in Wikipedia", origin="real", train=train, dev=dev, test=test)


def read_agreement(text_path: StrPath, gold_path: StrPath) -> list[Agreement]:
    """Read sentences, and for each a row of: the verb's position, its form, its wrong form, the attractors.

    Words are lower-cased, and a final `<eos>` is dropped. A row that gives the same form twice has no
    choice to offer, and is left out: the published file has four.
    """
    sentences = _numbered_fields(text_path)
    rows = _numbered_fields(gold_path)
    if len(sentences) != len(rows):
        raise InputError(
            f"{text_path} has {len(sentences)} sentences but {gold_path} has {len(rows)} rows; "
            "each row must describe the sentence on the same line"
        )
    examples = []
    for (text_line, words), (gold_line, row) in zip(sentences, rows):
        try:
            example = _example(words, row, f"{text_path}, line {text_line}")
        except InputError as error:
            raise InputError(f"{gold_path}, line {gold_line}: {error}") from None
        if example is not None:
            examples.append(example)
    return examples


def _example(words: Tokens, row: Tokens, sentence_place: str) -> Agreement | None:
    if len(row) != 4 or not _is_count(row[0]) or not _is_count(row[3]):
        raise InputError(
            "expected a position, the verb, its wrong form and a count of attractors, with "
            f"tabs between them, such as '5 are is 1'; got {' '.join(row)[:80]!r}"
        )
    position, right, wrong, attractors = row
    verb = int(position)
    if words[-1] == "<eos>":
        words = words[:-1]
    if verb >= len(words) or words[verb] != right:
        found = repr(words[verb]) if verb < len(words) else "past the end"
        raise InputError(
            f"word {verb} (counting from 0) of {sentence_place}, should be {right!r}, but is {found}"
        )
    if right == wrong:
        return None
    if not differ_in_number(right, wrong):
        raise InputError(f"{right!r} and {wrong!r} are not an English verb's singular and plural")
    return Agreement(words, verb, wrong, int(attractors))


def _is_count(cell: str) -> bool:
    return cell.isdecimal() and len(cell) < 10


def _numbered_fields(path: StrPath) -> list[tuple[int, Tokens]]:
    """The number and the lower-cased fields of each line that is not blank."""
    lines = enumerate(read_text(path).lower().split("\n"), start=1)
    return [(number, tuple(line.split())) for number, line in lines if line.strip()]
