"""Checks of what callers pass. Each returns the value in the form that the core uses."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from simstudy.nets.lanes import Array


def check_count(name: str, value: Any, least: int) -> int:
    whole = isinstance(value, (int, Integral)) or (isinstance(value, float) and value.is_integer())
    if not whole or value < least:
        raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}")
    return int(value)


def check_amount(name: str, value: Any) -> float:
    if not isinstance(value, (float, Real)) or not 0 <= float(value) < np.inf:
        raise ValueError(f"{name} must be a finite number, at least 0; got {value!r}")
    return float(value)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}")


def check_hidden(hidden: Any) -> tuple[int, ...]:
    """The sizes of the hidden layers. Both 0 and () mean none."""
    if np.iterable(hidden) and not isinstance(hidden, str):
        return tuple(check_count("each layer of hidden", units, 1) for units in hidden)
    return (units,) if (units := check_count("hidden", hidden, 0)) else ()


def check_numbers(name: str, values: Any, finite: bool = True) -> Array:
    """A float64 array, copied only if it must be converted."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        array = array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from None
    if finite and not are_finite(array):
        places = np.argwhere(~np.isfinite(np.atleast_1d(array)))
        if not len(places):
            raise ValueError(f"{name} has values too large to square, near 1e154 or beyond")
        raise ValueError(
            f"{name} has {len(places)} missing or infinite values, "
            f"the first at {name}{places[0].tolist()}"
        )
    return array


def are_finite(array: Array) -> bool:
    """Whether the numbers and their squares are; in one quick pass, with no array to allocate."""
    cells = array.ravel(order="K")
    return bool(np.isfinite(np.vdot(cells, cells)))


def check_inputs(X: Any, finite: bool = True) -> Array:
    X = check_numbers("X", X, finite)
    if X.ndim != 2:
        raise ValueError(f"X must have a row a case and a column an input; its shape is {X.shape}")
    return X


def check_vector(name: str, values: Any, length: int, each: str) -> Array:
    vector = check_numbers(name, values)
    if vector.shape != (length,):
        raise ValueError(
            f"{name} must have {length} entries, one a {each}; its shape is {vector.shape}"
        )
    return vector
