"""Argument checks that several public functions share."""

from numbers import Integral


def check_count(name: str, count: int) -> None:
    if not (isinstance(count, Integral) and count >= 1):
        raise ValueError(f"{name} must be a whole number of at least 1, got {count!r}")
