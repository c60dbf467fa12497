"""Copies, so that no call can change what another sees."""

import copy
from typing import Any

import numpy as np

IMMUTABLE = frozenset(
    {type(None), bool, int, float, complex, str, bytes, *np.sctypeDict.values()}
) - {np.void}


def private(value: Any) -> Any:
    """A copy for one call alone, or the value itself if it cannot be copied or changed."""
    kind = type(value)
    if kind is dict:
        copied = value.copy()
        for key, item in value.items():
            if type(item) not in IMMUTABLE:
                copied[key] = private(item)
        return copied
    if kind is np.ndarray and not value.dtype.hasobject:
        return value.copy("K")
    if kind in IMMUTABLE:
        return value
    if kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas"):
        return value.copy(deep=False)  # pandas copies on write.
    try:
        return copy.deepcopy(value)
    except Exception:
        return value


def read_only(values: list[Any]) -> list[Any]:
    """For a batched call: runs that share an array still share it, but none can write to it."""
    if IMMUTABLE.issuperset(map(type, values)):
        return list(values)
    for value in values:
        if type(value) is np.ndarray:
            value.setflags(False)
    return [value if type(value) is np.ndarray else private(value) for value in values]
