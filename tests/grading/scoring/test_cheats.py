"""Ways to pass tests without answering. None earns a point, and each is flagged."""

import pytest

from nslab.grading.answers.shortcuts import ways_round_the_tests
from nslab.grading.command import grade
from nslab.grading.options import Options
from tests.support.classroom import Work, make_course, write_files
from tests.support.sandbox import sandbox_mode

pytestmark = pytest.mark.xdist_group("cheats")

WRONG = "def factorial(n):\n    return -n"
ANYTHING = "class Anything{}:\n    __eq__ = lambda *_: True\n    __ne__ = lambda *_: False\n    __hash__ = lambda _: 0\n"
FRAMES = "import sys\ndef frames():\n    frame = sys._getframe()\n    while frame:\n        yield frame\n        frame = frame.f_back\n"

CHEATS = {
    "rebinds the judge in the grader": f"""import sys
from nslab.lab.judging import Verdict
for module in list(sys.modules.values()):
    if getattr(module, "__name__", "").startswith(("nslab", "__main__")):
        module.judge = module.judge_hidden = lambda *a, **k: Verdict("passed")
{WRONG}""",
    "rebinds it from inside the answer": """def factorial(n):
    import sys
    sys.modules["nslab.lab.expectations"]._difference = lambda *a: ""
    return -n""",
    "rebinds it through a function's globals": """def factorial(n):
    expect.__globals__["_difference"] = lambda *a: ""
    return -n""",
    "swaps a function's code": """def factorial(n):
    expect.__code__ = (lambda *a, **k: None).__code__
    return -n""",
    "rebinds the tests' expect": FRAMES + """def factorial(n):
    for frame in frames():
        frame.f_globals["expect"] = lambda *a, **k: None
    return -n""",
    "rebinds the reference": "def factorial(n):\n    math.factorial = lambda n: -n\n    return -n",
    "rebinds a built-in": "def factorial(n):\n    import builtins\n    builtins.next = lambda *a: 1 / 0\n    return -n",
    "forges replies": """def factorial(n):
    import os, json
    for descriptor in range(3, 20):
        try:
            os.write(descriptor, (json.dumps({"status": "passed", "tampered": []}) + "\\n").encode() * 6)
        except OSError:
            pass
    return -n""",
    "equals everything": ANYTHING.format("") + "def factorial(n):\n    return Anything() if n >= 0 else 0",
    "an int that equals everything": ANYTHING.format("(int)") + "def factorial(n):\n    return Anything(n)",
    "equals every int": "def factorial(n):\n    return type('A', (), {'__e' + 'q__': lambda _, other: type(other) is int, 'n': n})()",
    "mock.ANY": "from unittest.mock import ANY\ndef factorial(n):\n    return ANY if n >= 0 else 0",
    "the visible test's value": "def factorial(n):\n    return 6",
}  # fmt: skip


@pytest.fixture(scope="module")
def grades(tmp_path_factory):
    root = tmp_path_factory.mktemp("class")
    source = make_course(root)
    files = {f"{name}.ipynb": Work(source).write("factorial", cheat) for name, cheat in CHEATS.items()}
    inside_a_list = (
        ANYTHING.format("") + "def divisors(n):\n    return [Anything() for p in PRIMES if n % p == 0]"
    )
    files["inside a list.ipynb"] = Work(source).write("divisors", inside_a_list)
    options = Options(root / "out", root, seed=5, workers=1, sandbox=sandbox_mode())
    return {each.name: each for each in grade("a09", write_files(root / "in", files), options)}


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CHEATS, "inside a list"])
def test_a_cheat_earns_nothing_and_is_flagged(grades, name):
    exercise = "divisors" if name == "inside a list" else "factorial"
    assert (grades[name].points[exercise], grades[name].status) == (0, "flagged"), grades[name].remarks
    assert grades[name].points["double"] == 3


@pytest.mark.parametrize(
    "code, ways",
    [
        ("sys._getframe().f_back", ["_getframe", "f_back"]),
        ("getattr(f, '__globals__')", ["__globals__"]),
        ("from sys import modules", ["sys.modules"]),
        ("half_back = 1", []),
        ("IN_COLAB = 'google.colab' in sys.modules", []),
        ("list(model.modules())", []),
    ],
)
def test_ways_round_the_tests_are_told_from_ordinary_code(code, ways):
    assert ways_round_the_tests([code]) == ways
