"""Copies, so that no call can change what another sees; and how much memory a value takes."""

import copy
import pickle
import sys
from types import SimpleNamespace
from typing import Any

import numpy as np

from simstudy.store.setups import StoredOutput
from simstudy.study import streams

IMMUTABLE = frozenset(
    {type(None), bool, int, float, complex, str, bytes, *np.sctypeDict.values()}
) - {np.void}
# Generators that outlive a run. A copy of one would give every run the same draws, and unseen.
OUTSIDE: list[Any] = []


def share(found: list[Any]) -> None:
    """Add to the generators that outlive a run."""
    OUTSIDE.extend({id(stream): stream for stream in found if stream not in OUTSIDE}.values())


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
    if kind is StoredOutput:
        return value.load()
    if _is_pandas(value) and not _holds_objects(value):
        return value.copy()
    try:
        if _is_pandas(value):  # Its own deep copy would share the lists in its cells.
            return pickle.loads(pickle.dumps(value))
        shared = [*streams.GLOBALS.values(), *OUTSIDE]
        return copy.deepcopy(value, {id(stream): stream for stream in shared})
    except Exception:
        return value


def loaded(value: Any) -> Any:
    """The value itself, for a call that cannot change it."""
    return value.load() if type(value) is StoredOutput else value


def for_batch(values: list[Any]) -> list[Any]:
    """For a batched call: runs that share an array still share it, but none can write to it."""
    if IMMUTABLE.issuperset(types := set(map(type, values))):
        return list(values)
    if types == {StoredOutput} and type(first := values[0].load()) is np.ndarray:
        values, types = [first] * len(values), {np.ndarray}
    for value in values:
        if type(value) is np.ndarray:
            value.setflags(False)  # type: ignore[call-arg]  # With `write=`, it is half as fast.
    if types == {np.ndarray}:
        return list(values)
    # A table may be large. From version 3, pandas copies a view of one only when it is written to.
    viewed = "pandas" in sys.modules and int(sys.modules["pandas"].__version__.split(".")[0]) >= 3
    tables = {id(value): value for value in values if viewed and _is_pandas(value)}
    tables = {key: private(table) for key, table in tables.items()}
    return [
        tables[id(v)].copy(deep=False)
        if id(v) in tables
        else v
        if type(v) is np.ndarray
        else private(v)
        for v in values
    ]


def size_of(value: Any) -> int:
    """Roughly, the bytes that a value takes, with all that is inside it."""
    if type(value) in IMMUTABLE:
        return sys.getsizeof(value)
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value.nbytes
    sizes = [sys.getsizeof(value, 0)]
    counter = SimpleNamespace(write=lambda content: sizes.append(memoryview(content).nbytes))
    try:
        pickle.Pickler(counter, 5, buffer_callback=counter.write).dump(value)
    except Exception:
        parts = (
            value.values() if isinstance(value, dict) else getattr(value, "__dict__", {}).values()
        )
        sizes += [int(getattr(part, "nbytes", 0)) for part in parts]
    return sum(sizes)


def _is_pandas(value: Any) -> bool:
    kind = type(value)
    return kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas")


def _holds_objects(table: Any) -> bool:
    dtypes = table.dtypes.tolist() if table.ndim == 2 else [table.dtype]
    return any(dtype == np.dtype(object) for dtype in dtypes)
