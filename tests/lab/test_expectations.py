"""`expect` takes no value's own word that it is right."""

from unittest.mock import ANY

import pytest

from nslab.lab import CheckFailed, expect


@pytest.mark.parametrize("obtained, expected", [(ANY, 3), ([1, ANY], [1, "b"]), ({"a": ANY}, {"a": None})])
def test_a_value_that_equals_everything_fails(obtained, expected):
    with pytest.raises(CheckFailed, match="any comparison"):
        expect(obtained, expected)


def test_a_class_that_compares_only_with_its_own_kind_passes():
    class Point:
        x = 1

        def __eq__(self, other):
            return self.x == other.x

    expect(Point(), Point())
