"""Which uses of the course's library are flagged."""

import pytest

from nslab import kernels, structures
from nslab.grading.answers.library_use import borrowed_names, library_names

GIVEN = ["from nslab import data, kernels", "from nslab.structures import Tree", "corpus = data.load('ptb')"]


def borrowed(code):
    return borrowed_names([code], run_before=GIVEN, allowed=library_names(GIVEN, run_before=[]))


@pytest.mark.parametrize(
    "code, flagged",
    [
        ("import math\nmath.prod([])", []),
        ("data.load('other')", []),
        ("data.PAD", []),
        ("Tree.parse('(S a)')", []),
        ("import nslab.structures as s\ns.Tree.parse('(S a)')", []),
        ("kernels.inside(x)", ["nslab.kernels.inside"]),
        ("from nslab.kernels import inside as mine", ["nslab.kernels.inside"]),
        ("from nslab.kernels import *", ["nslab.kernels.*"]),
        ("from nslab.kernels import spans\nspans.inside(x)", ["nslab.kernels.spans.inside"]),
        ("import nslab.kernels.spans\nnslab.kernels.spans.inside(x)", ["nslab.kernels.spans.inside"]),
    ],
)
def test_only_what_the_assignment_does_not_itself_use_is_flagged(code, flagged):
    assert borrowed(code) == flagged


@pytest.mark.parametrize("package", [kernels, structures], ids=["kernels", "structures"])
def test_a_name_is_judged_alike_from_its_package_and_from_the_module_that_defines_it(package):
    definitions = [name for name in package.__all__ if hasattr(getattr(package, name), "__name__")]
    assert definitions
    for name in definitions:
        modules = [package.__name__, getattr(package, name).__module__]
        for module in filter(lambda module: module.startswith("nslab."), modules):
            is_free = name == "Tree" or name.isupper()
            assert borrowed(f"from {module} import {name}") == ([] if is_free else [f"{module}.{name}"])
