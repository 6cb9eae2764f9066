"""The real data that tests read. `python -m tests.support.real_data` fetches all of it.

Without it those tests skip, or fail if NSLAB_REQUIRE_DATA is set, as it is in GitHub's workflow.
"""

import os
from itertools import chain
from pathlib import Path

import pytest

from nslab.data import DATASETS, DataUnavailable, cache, hub
from nslab.data.registry import read_pins
from nslab.files import cache_folder

# Published files that no lab loads, and that tests compare our results with.
_REFERENCES = read_pins(Path(__file__).with_name("reference_files.tsv"))

_COURSE_FILES = [dataset.files for dataset in DATASETS.values()]

FILES = tuple(chain(*_COURSE_FILES, *_REFERENCES.values()))
MODELS = (
    "EleutherAI/pythia-14m",
    "sentence-transformers/all-MiniLM-L6-v2",
    "distilbert/distilbert-base-cased-distilled-squad",
    "FacebookAI/roberta-base",
)


def skip_for_lack_of_data(reason):
    if os.environ.get("NSLAB_REQUIRE_DATA"):
        pytest.fail(f"NSLAB_REQUIRE_DATA is set, and {reason}", pytrace=False)
    pytest.skip(reason)


def require_mirror(folder):
    missing = [file.location for file in FILES if not (folder / file.location).is_file()]
    if missing:
        skip_for_lack_of_data(
            f"the data mirror lacks {missing[0]}: run `python -m tests.support.real_data`, "
            "and set NSLAB_DATA_MIRROR as it says"
        )


def require_model(name):
    assert name in hub.MODELS, "the course has no such model"
    assert name in MODELS, "add it to MODELS, so that the workflow fetches and caches it"
    try:
        hub.fetch_model(name)
    except DataUnavailable as error:
        skip_for_lack_of_data(str(error))


if __name__ == "__main__":
    cache.fetch_files("The tests' data", FILES)
    for model in MODELS:
        hub.fetch_model(model)
    print(f"The tests' data and models are fetched. Set NSLAB_DATA_MIRROR to {cache_folder() / 'data'}")
