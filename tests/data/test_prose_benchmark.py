import gzip
import json

import pytest

from nslab import data
from nslab.errors import InputError
from nslab.symbolic import flashfill

SPEC = json.dumps(
    {"Examples": [{"Input": ["Zoë ", "1"], "Output": "Z1"}, {"Input": [None, "2"], "Output": None}]},
    indent=1,
    ensure_ascii=False,
)
SAVED = {
    "clean": SPEC.encode(),
    "windows": (SPEC + "\n\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": SPEC.encode("utf-16"),
    "gzip": gzip.compress(SPEC.encode()),
}
BROKEN = {
    "cut": (SPEC[:30], "line 4"),
    "list": ("[]", '"Examples"'),
    "empty": ('{"Examples": []}', "no examples"),
    "number": (SPEC.replace('"2"', "2"), "example 2"),
    "no-output": (SPEC.replace("Output", "Result"), 'example 1.*"Output"'),
    "uneven": (SPEC.replace("null,", ""), "example 2: it has 1 column"),
    "deep": ("[" * 100_000, "too deeply"),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_task_reads_the_same_however_it_was_saved(tmp_path, form):
    (tmp_path / "spec.json").write_bytes(SAVED[form])
    assert data.read_prose(tmp_path / "spec.json").rows == ((("Zoë ", "1"), "Z1"), (("", "2"), ""))


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_task_is_named(tmp_path, fault):
    content, cause = BROKEN[fault]
    (tmp_path / "spec.json").write_text(content, encoding="utf-8")
    with pytest.raises(InputError, match=f"spec.json.*{cause}"):
        data.read_prose(tmp_path / "spec.json")


@pytest.mark.slow
def test_the_fall_back_is_seeded_and_can_be_learned():
    corpus = data.load_prose("builtin")
    assert corpus.origin == "builtin" and corpus.train + corpus.test == data.sample_string_tasks(24)
    assert data.sample_string_tasks(3, seed=1) != data.sample_string_tasks(3)
    assert all(flashfill.examples_needed(task.rows) for task in corpus.train + corpus.test)


@pytest.mark.slow
def test_the_registered_tasks_are_all_the_eligible_ones_and_most_need_three_examples_or_fewer(mirror):
    corpus, eligible = data.load_prose("real"), set()
    for meta in mirror.glob("microsoft/prose-benchmarks/Transformation.Text/*/meta.json"):
        tags = set(json.loads(meta.read_text(encoding="utf-8-sig"))["Features"])
        if tags <= {"Substring", "Concatenation", "Casing", "Multicolumn"}:
            eligible |= (
                {meta.parent.name} if len(data.read_prose(meta.with_name("spec.json")).rows) >= 4 else set()
            )
    assert {task.name for task in corpus.train + corpus.test} == eligible
    assert (len(corpus.train), len(corpus.test)) == (33, 35)
    for half in (corpus.train, corpus.test):
        assert sum(flashfill.examples_needed(task.rows) is not None for task in half) >= 0.85 * len(half)
