"""How often a marks sheet that was saved in a code page is read as typed, refused, or misread.

python benchmarks/encodings_of_sheets.py

The comments are drawn from Sphinx's translations, so it needs the `site` extra.
"""

import gettext
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import sphinx

from nslab.errors import InputError
from nslab.grading.marks.sheets import read_sheet

LANGUAGES = {
    "cp1250": ["cs", "pl", "hu", "sk", "hr", "sl"],
    "cp1251": ["ru"],
    "cp1252": ["de", "fr", "es", "pt_BR", "it", "sv", "da", "fi"],
    "cp1253": ["el"],
    "cp1254": ["tr"],
    "cp1255": ["he"],
    "cp1256": ["ar"],
    "cp1257": ["lt", "lv"],
    "cp932": ["ja"],
    "cp949": ["ko"],
    "cp950": ["zh_TW"],
    "gbk": ["zh_CN"],
    "mac_roman": ["de", "fr"],
}
STUDENTS = 12
SHEETS_PER_LANGUAGE = 10


def phrases(language: str, encoding: str) -> list[str]:
    """Short ones that are not plain ASCII, and that the encoding can hold."""
    with Path(sphinx.__path__[0], "locale", language, "LC_MESSAGES/sphinx.mo").open("rb") as file:
        translations = gettext.GNUTranslations(file)
    found = []
    for phrase in vars(translations)["_catalog"].values():
        survives = phrase.encode(encoding, errors="replace").decode(encoding) == phrase
        if survives and not phrase.isascii() and re.fullmatch(r'[^%"\n{]{10,70}', phrase):
            found.append(phrase)
    return found


def verdict(path: Path, comments: list[str], encoding: str) -> str:
    typed = comments + [""] * (STUDENTS - len(comments))
    lines = ["student,question,max_points,mark,comment"]
    lines += [f'student_{100 + row},why_composition,4,3,"{comment}"' for row, comment in enumerate(typed)]
    path.write_bytes("\r\n".join(lines).encode(encoding))
    try:
        table = read_sheet(path, lambda table: True, "any titles")
    except InputError:
        return "refused"
    return "as typed" if [row[4] for row in table.rows] == typed else "misread"


def main(path: Path) -> None:
    rng = random.Random(1)
    for count in (1, 3, 10):
        verdicts: Counter[str] = Counter()
        misread: Counter[str] = Counter()
        for encoding, languages in LANGUAGES.items():
            for language in languages:
                pool = phrases(language, encoding)
                for _ in range(SHEETS_PER_LANGUAGE):
                    result = verdict(path, rng.choices(pool, k=count), encoding)
                    verdicts[result] += 1
                    misread[encoding] += result == "misread"
        print(f"{count:2} comments: {dict(sorted(verdicts.items()))}; misread: {dict(+misread)}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "marks.csv"))
