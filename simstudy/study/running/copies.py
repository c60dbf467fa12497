"""Copies, so that no call can change what another sees."""

import copy
import pickle
from typing import Any

import numpy as np

from simstudy.study.running import streams

IMMUTABLE = frozenset(
    {type(None), bool, int, float, complex, str, bytes, *np.sctypeDict.values()}
) - {np.void}
# Generators that outlive a run. A copy of one would give every run the same draws, and unseen.
SHARED: list[Any] = list(streams.GLOBALS.values())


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
    if _is_pandas(value) and not np.any(value.dtypes == np.dtype(object)):
        return value.copy()
    try:
        if _is_pandas(value):  # Its own deep copy would share the lists in its cells.
            return pickle.loads(pickle.dumps(value))
        return copy.deepcopy(value, {id(stream): stream for stream in SHARED})
    except Exception:
        return value


def for_batch(values: list[Any]) -> list[Any]:
    """For a batched call: runs that share an array still share it, but none can write to it."""
    if IMMUTABLE.issuperset(types := set(map(type, values))):
        return list(values)
    for value in values:
        if type(value) is np.ndarray:
            value.setflags(write=False)
    if types == {np.ndarray}:
        return list(values)
    # A table may be large. The runs get views of one copy, which pandas copies again on a write.
    tables = {id(value): value for value in values if _is_pandas(value)}
    tables = {key: private(table) for key, table in tables.items()}
    return [
        tables[id(v)].copy(deep=False)
        if id(v) in tables
        else v
        if type(v) is np.ndarray
        else private(v)
        for v in values
    ]


def _is_pandas(value: Any) -> bool:
    kind = type(value)
    return kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas")
