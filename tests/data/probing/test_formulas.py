"""SyntaxGym's prediction formulas."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nslab.data import Prediction
from nslab.errors import InputError


@given(st.lists(st.integers(0, 3), min_size=4, max_size=4))
def test_formulas_agree_with_python(values):
    a, b, c, d = values
    for formula, expected in [
        ("(1;%x%) < (2;%x%)", a < b),
        ("[(1;%x%) - (2;%x%) - (1;%y-2%)] > -1.5", a - b - c > -1.5),
        ("(1;%x%) - [(2;%x%) - (1;%y-2%)] = 1", a - (b - c) == 1),
        ("( * ; %x% ) > (*;%y-2%) + 1", a + b > c + d + 1),
        ("(1;%x%) > 1 & (2;%x%) > 1 & ((1;%y-2%) = 0 | (2;%y-2%) = 0)", a > 1 and b > 1 and 0 in (c, d)),
    ]:
        assert Prediction(formula).holds({"x": [a, b], "y-2": [c, d]}) is expected


BAD_FORMULAS = {
    "empty": ("", "ends too soon"),
    "open": ("[(1;%a%) < 2", "ends too soon"),
    "python": ("abs(1) < 2", "goes wrong at character 1"),
    "mixed": ("1 < 2 & 2 < 3 | 3 < 4", "put brackets between"),
    "no claim": ("(1;%a%) + 1", "a number where a comparison"),
    "sum of claims": ("[1 < 2] + 1 < 3", "a comparison where a number"),
    "deep": ("[" * 31 + "1 < 2" + "]" * 31, "30 deep"),
    "long": ("1 + " * 2000 + "1 < 2", "5,000 characters"),
}


@pytest.mark.parametrize("case", BAD_FORMULAS)
def test_a_bad_formula_is_refused(case):
    formula, message = BAD_FORMULAS[case]
    with pytest.raises(InputError, match=message):
        Prediction(formula)
