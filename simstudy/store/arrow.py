"""Typed columns as Arrow arrays.

They are built from buffers because `pyarrow.array` imports pandas, which a worker does not need.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from simstudy.store.columns import DTYPES, Values

_TYPES = {
    "bool": pa.bool_(),
    "int": pa.int64(),
    "float": pa.float64(),
    "text": pa.string(),
    "pickle": pa.large_binary(),
}


def arrow_type(kind: str) -> pa.DataType:
    """The type of a kind of column."""
    return pa.large_list(arrow_type(kind[:-2])) if kind.endswith("[]") else _TYPES[kind]


def to_arrow(kind: str, size: int, rows: np.ndarray, values: np.ndarray) -> pa.Array:
    """An array of this size with the values at these rows, and nulls elsewhere."""
    present = np.zeros(size, bool)
    present[rows] = True
    if kind in DTYPES:
        full: np.ndarray = np.zeros(size, DTYPES[kind])
        full[rows] = values
        return _flat(kind, full, _bits(present))
    items = values[np.argsort(rows)]
    if kind == "text":
        items = np.fromiter((t.encode(errors="replace") for t in items), object, len(items))
    lengths = np.zeros(size, np.int64)
    lengths[present] = list(map(len, items))
    offsets = _offsets(lengths, np.int32 if kind == "text" else np.int64)
    if kind in _TYPES:
        buffers = [_bits(present), offsets, pa.py_buffer(b"".join(items))]
        return pa.Array.from_buffers(_TYPES[kind], size, buffers)
    inner = _nested(kind[:-2], list(items))
    return pa.Array.from_buffers(
        arrow_type(kind), size, [_bits(present), offsets], children=[inner]
    )


def from_arrow(kind: str, array: pa.Array) -> Values:
    """The rows that are not null, and their values. The reverse of `to_arrow`."""
    items = array.to_pylist()
    rows = [row for row, item in enumerate(items) if item is not None]
    present = (np.array(items[row]) if kind.endswith("[]") else items[row] for row in rows)
    return Values(np.array(rows, int), np.fromiter(present, DTYPES.get(kind, object), len(rows)))


def _nested(kind: str, arrays: Sequence[np.ndarray]) -> pa.Array:
    """The entries along the first axes of these arrays, end to end."""
    if kind in DTYPES:
        return _flat(kind, np.concatenate([np.empty(0, DTYPES[kind]), *arrays]), None)
    lengths = np.repeat([a.shape[1] for a in arrays], [len(a) for a in arrays]).astype(np.int64)
    inner = _nested(kind[:-2], [a.reshape(len(a) * a.shape[1], *a.shape[2:]) for a in arrays])
    buffers = [None, _offsets(lengths, np.int64)]
    return pa.Array.from_buffers(arrow_type(kind), len(lengths), buffers, children=[inner])


def _flat(kind: str, values: np.ndarray, present: pa.Buffer | None) -> pa.Array:
    data = _bits(values) if kind == "bool" else pa.py_buffer(values)
    return pa.Array.from_buffers(_TYPES[kind], len(values), [present, data])


def _bits(flags: np.ndarray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _offsets(lengths: np.ndarray, dtype: type) -> pa.Buffer:
    return pa.py_buffer(np.concatenate([[0], np.cumsum(lengths)]).astype(dtype))
