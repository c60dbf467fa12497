"""Checks of the estimators' settings, with errors that name the argument and its range."""

from collections.abc import Collection
from numbers import Integral, Real


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}.")


def check_between(name: str, value: object, low: float, high: float = float("inf")) -> None:
    if not isinstance(value, Real) or not low <= float(value) < high:
        raise ValueError(f"{name} must be a number in [{low}, {high}); got {value!r}.")


def check_choice(name: str, value: object, choices: Collection) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
