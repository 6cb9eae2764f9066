"""An error that the user can mend is one line, with no traceback."""

import pytest


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["run", "07"], "choose from 01a_tiny"),
        (["run", "01a", "missing.ipynb"], "missing.ipynb does not exist"),
        (["run", "01a", "--profile", "fast"], "smoke, laptop, full"),
        (["run", "01a", "--data", "fake"], "auto, real, builtin"),
        (["run", "01a", "--seed", "x"], "--seed"),
        (["run", "01a", "--store", "--profile", "smoke"], "laptop profile"),
        (["run", "01a", "--out", "notebooks"], "choose another --out"),
        (["run", "01a", "--out", "docs/results.md"], "results.md"),
        (["run", "01a", "--course", "nowhere"], "not a course folder"),
        (["run"], "Missing argument"),
        (["walk"], "No such command"),
    ],
)
def test_a_user_s_error_is_one_line_and_status_2(course, nslab, arguments, cause):
    nslab("build")
    status, printed = nslab(*arguments)
    assert status == 2 and cause in printed.splitlines()[-1] and printed.count("nslab: ") == 1
    assert nslab("build", "--check")[0] == 0
