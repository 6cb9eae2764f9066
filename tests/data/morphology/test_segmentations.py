"""Gold segmentations of words."""

import gzip

import pytest

from nslab import data
from nslab.data import Segmented
from nslab.errors import InputError

GOLD = "tytön\ttytö:tyttö_N n:+GEN, tytö:tyttö_N n:+INS, tytön:tytön ~:+PL\nmtk:hon\tmtk\\::mtk hon:+ILL\n"
SAVED = {
    "utf-8": GOLD.encode(),
    "latin-1": GOLD.encode("latin-1"),
    "utf-16": GOLD.encode("utf-16"),
    "windows": GOLD.replace("\n", " \r\n\r\n").encode("utf-8-sig"),
    "spaces": GOLD.replace("\t", "    ").rstrip().encode(),
    "decomposed": GOLD.replace("ö", "o\u0308").encode(),
    "twice": gzip.compress(2 * GOLD.encode("latin-1")),
}


@pytest.mark.parametrize("form", SAVED)
def test_segmentations_read_alike_however_saved(form, tmp_path):
    (tmp_path / "gold").write_bytes(SAVED[form])
    assert data.read_segmentations(tmp_path / "gold") == [
        Segmented("tytön", (("tytö", "n"), ("tytön",))),
        Segmented("mtk:hon", (("mtk:", "hon"),)),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"cats", "found only"),
        (b"cats\tcat:N", "do not spell"),
        (b"a\t:N", "spelling:label"),
        (b"\xe4", "UTF-8"),
    ],
    ids=["bare", "misspelt", "unspelt", "mixed"],
)
def test_a_broken_line_is_named(line, cause, tmp_path):
    (tmp_path / "gold").write_bytes(GOLD.encode() + line)
    with pytest.raises(InputError, match=f"gold, line 3: .*{cause}"):
        data.read_segmentations(tmp_path / "gold")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "count", "pieces"),
    [
        ("turkish", 1760, ("çık", "amıyor", "um")),
        ("finnish", 1835, ("kerros", "neliö", "metri", "n")),
        ("english", 1686, ("bad", "ly", "-", "off")),
    ],
    ids=["turkish", "finnish", "english"],
)
def test_real_segmentations(mirror, language, count, pieces):
    gold = data.load_segmentations(language, "real")
    words = {each.word: each.segmentations for each in gold.train + gold.dev + gold.test}
    assert len(words) == len(gold.train) + len(gold.dev) + len(gold.test) == count
    assert words["".join(pieces)] == (pieces,)
    assert 0.17 < len(gold.test) / count < 0.23
