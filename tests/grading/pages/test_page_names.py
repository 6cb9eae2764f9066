"""The names of the students' pages."""

import re

from nslab.grading.reports.pages import page_names


def test_feedback_files_have_legal_distinct_names():
    names = page_names(["ada", "Bo", "bo", "a/b", "a:b", "CON", "..", "é" * 300])
    assert names["ada"] == "ada.html" and len({name.casefold() for name in names.values()}) == 8
    assert all(re.fullmatch(r"[\w.-]{1,100}", name) and name != "CON.html" for name in names.values())
