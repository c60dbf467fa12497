"""Describing a value by its content, in the same way in every process.

A pickle will not do: its bytes depend on which parts of a value happen to be one object.
"""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from simstudy.keys.digests import digest
from simstudy.study.streams import is_global, is_stream

_EXACT = (type(None), bool, int, complex, bytes, range, np.generic)
_BUILT_IN = (list, tuple, set, frozenset, dict)
_SLICE = 1 << 20


class Fingerprint(NamedTuple):
    """Digests of a value: `rough` to six digits, and `exact`. Plain data hold no other objects."""

    rough: str
    exact: str
    plain: bool


def fingerprint(value: Any) -> Fingerprint:
    """Describe a value, taking the code inside it by name alone."""
    return Describer(Path()).fingerprint(value)


class Describer:
    """Reduces values to JSON-like descriptions, in which numbers have six digits.

    Processors round differently, so only such a description is the same on all of them. The
    remaining digits are gathered in `digits`. `streams` are the random generators that were met,
    and `unreadable` counts the objects that could not be looked into.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.digits: set[str] = set()
        self.streams: list[Any] = []
        self.unreadable = 0
        self._plain = True
        self._done: dict[int, tuple[Any, str]] = {}

    def fingerprint(self, value: Any) -> Fingerprint:
        """The digests of one value."""
        rough = digest(self.describe(value))
        return Fingerprint(rough, digest(rough, sorted(self.digits)), self._plain)

    def describe(self, value: Any) -> Any:
        """The value's description."""
        if isinstance(value, float | np.floating):
            self.digits.add(repr(float(value)))
            return f"{value:.6g}"
        if type(value) is str or isinstance(value, np.str_):
            self.text(value)
            return repr(str(value))
        if type(value) in _EXACT or isinstance(value, np.generic):
            return repr(value)
        if id(value) not in self._done:
            self._done[id(value)] = value, "itself"  # Holding it keeps its id from being reused.
            try:
                self._done[id(value)] = value, digest(self._compound(value))
            except RecursionError:
                self.unreadable += 1
        return self._done[id(value)][1]

    def text(self, text: str) -> None:
        """Take note of a string. It may name a file or a variable."""

    def code(self, value: Any) -> Any:
        """The description of a function, class or module; None for anything else."""
        if isinstance(value, type) or type(value).__name__ in ("function", "module"):
            return getattr(value, "__qualname__", value.__name__)
        return None

    def _compound(self, value: Any) -> Any:
        kind = type(value)
        if kind in _BUILT_IN:
            return [kind.__name__, self._items(value)]
        if isinstance(value, np.ndarray) and not isinstance(value, np.ma.MaskedArray):
            return self._array(np.asarray(value))
        if isinstance(value, PurePath):
            return self._path(value)
        if kind.__name__ in ("DataFrame", "Series") and kind.__module__.startswith("pandas"):
            return self._frame(value)
        if kind.__name__ in ("NAType", "NaTType"):
            return kind.__name__
        self._plain = False
        if (described := self.code(value)) is not None:
            return described
        if is_global(value) or value is os.environ:
            return "shared by the whole process"
        if is_stream(value):
            self.streams.append(value)
        return [self.describe(kind), self._object(value)]

    def _items(self, value: Any) -> Any:
        if isinstance(value, dict):
            return [
                [repr(key) if type(key) is str else self.describe(key), self.describe(item)]
                for key, item in value.items()
            ]
        if isinstance(value, set | frozenset):
            return sorted(map(digest, map(self.describe, value)))
        if len(value) > 100 and set(map(type, value)) == {float}:
            return self._array(np.array(value))
        return list(map(self.describe, value))

    def _array(self, array: np.ndarray) -> Any:
        if array.dtype.hasobject or array.dtype.kind == "T":
            return [array.shape, self._items(array.ravel().tolist())]
        if array.dtype.names:  # The padding between its fields holds anything.
            return [[name, self._array(array[name])] for name in array.dtype.names]
        if array.dtype.char in "gG":
            array = array.astype(complex if array.dtype.kind == "c" else float)
        as_bytes = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        exact = hashlib.sha256(as_bytes.data).hexdigest()
        if array.dtype.kind not in "fc":
            return [str(array.dtype), array.shape, exact]
        self.digits.add(exact)
        return [str(array.dtype), array.shape, _rough(array.reshape(-1))]

    def _path(self, path: PurePath) -> str:
        """A study's folder may be moved, so a path near it counts from there."""
        self.text(str(path))
        near = path.is_absolute() and path.is_relative_to(self.folder.absolute().parent)
        return os.path.relpath(path, self.folder) if near else str(path)

    def _frame(self, frame: Any) -> Any:
        columns = frame.items() if frame.ndim == 2 else [(frame.name, frame)]
        described = [self._array(frame.index.to_numpy())]
        for name, column in columns:
            order = list(column.cat.categories) if column.dtype.name == "category" else None
            described += [[repr(name), column.dtype.name, self.describe(order)]]
            described += [self._array(column.to_numpy())]
        return described

    def _object(self, value: Any) -> Any:
        """The parts from which pickle would rebuild it."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            self.unreadable += 1
            return None
        if isinstance(parts, str):
            return parts
        if isinstance(value, set | frozenset):
            return [self._items(value), self.describe(parts[2:])]
        return [self.describe(list(p) if isinstance(p, Iterator) else p) for p in parts]


def _rough(flat: np.ndarray) -> str:
    found = hashlib.sha256()
    for first in range(0, len(flat), _SLICE):
        finite = np.nan_to_num(flat[first : first + _SLICE], posinf=0, neginf=0)
        largest = np.abs(finite).max() or 1
        found.update(f"{largest:.6g}".encode() + (np.round(finite / largest, 6) + 0).tobytes())
    return found.hexdigest()
