"""The check that generators make of the sizes they are asked for."""

from numbers import Integral

from nslab.errors import InputError


def require_between(what: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{what} must be a whole number from {least} to {most:,}; got {value!r}")
