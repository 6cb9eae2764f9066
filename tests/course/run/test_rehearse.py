"""`nslab rehearse`."""

import pytest

from tests.support.classroom import make_course
from tests.support.files import edit


def test_rehearsal_exposes_lax_and_unfair_hidden_tests(tmp_path, nslab):
    source = make_course(tmp_path)
    assert nslab("rehearse", "a09") == (0, "a09_tiny: 30 of 30 trials went as they should\n")
    edit(source, "sorted([7, *rng.sample([2, 3, 5], 2)])", "[2, 3]")
    edit(source, "expect(factorial(0), 1,", "expect(factorial(-1), 1,")
    status, printed = nslab("rehearse", "a09", "--seeds", 1)
    assert status == 1 and "only_small_ones" in printed and "by_recursion" in printed


@pytest.mark.parametrize(
    "code, error", [("1 / 0", "ZeroDivisionError"), ("__import__('sys').exit(0)", "SystemExit")]
)
def test_a_source_that_raises_or_exits_fails_alone(course, nslab, code, error):
    course.with_name("02a_fine.py").write_bytes(course.read_bytes())
    edit(course, "from nslab.lab import expect", f"expect = {code}")
    status, printed = nslab("rehearse", "all")
    assert status == 1
    assert "01a_tiny: 0 of 1 trials" in printed
    assert f"`expect = {code}`, so nothing after it was tried: raised {error}" in printed
    assert "02a_fine: 3 of 3 trials" in printed
