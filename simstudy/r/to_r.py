"""Python values as R values, serialized."""

import numbers
import struct
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
lazy import pandas as pd

from simstudy.r import wire
from simstudy.r.objects import NamedMatrix, RObject

_DATA_FRAME = wire.texts(["data.frame"])
_TIME = {"class": wire.texts(["POSIXct", "POSIXt"]), "tzone": wire.texts(["UTC"])}


def encode(value: Any) -> bytes:
    """The value in R. Raises TypeError if R has no counterpart."""
    if type(value) is np.ndarray:
        return _array(value, {})
    if value is None:
        return wire.NOTHING
    if type(value) in (int, float):
        return _array(np.array(value, float), {})
    if type(value).__name__ == "DataFrame" and hasattr(value, "index"):
        return _from_pandas(value)
    if _is_scalar(value):
        return entries([value], {})
    if isinstance(value, Mapping):
        return named_list(value, map(encode, value.values()))
    if isinstance(value, list | tuple | range):
        names = {"names": _texts(value._fields)} if hasattr(value, "_fields") else {}
        return _list(map(encode, value), names) if names else entries(value, {})
    if isinstance(value, RObject):
        content = np.frombuffer(value.content, np.uint8)
        return _typed(wire.RAW, content, {"class": wire.texts(["RObject"])})
    if isinstance(value, bytes):
        return wire.vector(wire.RAW, len(value), value, {})
    if isinstance(value, NamedMatrix) and value.dimnames is not None:
        return _array(np.asarray(value), {"dimnames": value.dimnames})
    if isinstance(value, np.ma.MaskedArray):
        return _array(np.ma.filled(value.astype(float), np.nan), {})
    if isinstance(value, np.ndarray):
        return _array(np.asarray(value), {})
    if type(value).__module__.startswith("pandas"):
        return _from_pandas(value)
    if hasattr(value, "to_pandas"):
        return _from_pandas(value.to_pandas())
    raise TypeError(f"R has no counterpart of {type(value).__name__}")


def named_list(names: Iterable[Any], parts: Iterable[bytes]) -> bytes:
    """A list of values that have been encoded already."""
    return _list(parts, {"names": _texts(names)})


def entries(values: Any, attributes: dict[str, bytes]) -> bytes:
    """A vector, if the values are all numbers, all booleans or all text; else a list.

    Whole numbers become doubles, as they do when typed in R, where integers overflow at 2^31.
    """
    if all(map(_is_scalar, values)):
        given = [value for value in values if not _is_missing(value)]
        if given and all(isinstance(value, str | PurePath) for value in given):
            return wire.texts((None if _is_missing(v) else str(v) for v in values), attributes)
        truths = [isinstance(value, bool | np.bool_) for value in given]
        if given and all(truths):
            coded = [wire.NA_INTEGER if _is_missing(value) else value for value in values]
            return _typed(wire.LOGICAL, np.array(coded), attributes)
        if not any(truths) and all(isinstance(value, numbers.Complex) for value in given):
            kind = float if all(isinstance(value, numbers.Real) for value in given) else complex
            filled = [np.nan if _is_missing(value) else value for value in values]
            return _array(np.array(filled, kind), attributes)
    return _list(map(encode, values), attributes)


def _array(array: np.ndarray, attributes: dict[str, bytes]) -> bytes:
    if array.ndim > 1:
        attributes = {"dim": _typed(wire.INTEGER, np.array(array.shape), {})} | attributes
    kind = array.dtype.kind
    if kind == "f":
        if (missing := np.isnan(array)).any():
            array = np.where(missing, wire.NA_DOUBLE, array.astype(float))
        return _typed(wire.DOUBLE, array, attributes)
    if kind in "iu":
        fits = not array.size or wire.NA_INTEGER < array.min() <= array.max() < 2**31
        return _typed(wire.INTEGER if fits else wire.DOUBLE, array, attributes)
    if kind in "bc":
        return _typed(wire.LOGICAL if kind == "b" else wire.COMPLEX, array, attributes)
    if kind == "M":
        seconds = (array - np.datetime64(0, "s")) / np.timedelta64(1, "s")
        return _array(seconds, attributes | _TIME)
    if kind == "U":
        return wire.texts(array.ravel("F").tolist(), attributes)
    if kind in "OT":
        return entries(array.ravel("F").tolist(), attributes)
    raise TypeError(f"R has no counterpart of an array of {array.dtype}")


def _from_pandas(value: Any) -> bytes:
    if isinstance(value, pd.DataFrame):
        rows = wire.vector(wire.INTEGER, 2, struct.pack("2i", wire.NA_INTEGER, -len(value)), {})
        rows = _texts(value.index) if _has_labels(value) and value.index.is_unique else rows
        attributes = {
            "names": _texts(value.columns.tolist()),
            "class": _DATA_FRAME,
            "row.names": rows,
        }
        return _list((_column(column, {}) for _, column in value.items()), attributes)
    if isinstance(value, pd.Series):
        return _column(value, {"names": _texts(value.index)} if _has_labels(value) else {})
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return _column(pd.Series(value), {})
    raise TypeError(f"R has no counterpart of {type(value).__name__}")


def _column(column: Any, attributes: dict[str, bytes]) -> bytes:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return _array(column.to_numpy(), attributes)
    if dtype.name == "category":
        codes = column.array.codes.astype(np.int32)
        classes = wire.texts(["ordered", "factor"] if dtype.ordered else ["factor"])
        factor = {"levels": _texts(dtype.categories), "class": classes}
        codes = np.where(codes < 0, wire.NA_INTEGER, codes + 1)
        return _typed(wire.INTEGER, codes, attributes | factor)
    if dtype.kind == "b" or (dtype.kind in "iu" and not (column.abs() >= 2**31).any()):
        coded = column.astype("Int64").to_numpy(np.int64, na_value=wire.NA_INTEGER)
        return _typed(wire.LOGICAL if dtype.kind == "b" else wire.INTEGER, coded, attributes)
    if dtype.kind in "iuf":
        return _array(column.to_numpy(float, na_value=np.nan), attributes)
    if dtype.kind == "M":
        return _array(column.to_numpy("datetime64[us]"), attributes)
    return entries(column.tolist(), attributes)


def _has_labels(table: Any) -> bool:
    return table.index.dtype.kind not in "iu"


def _typed(kind: int, array: np.ndarray, attributes: dict[str, bytes]) -> bytes:
    body = array.astype(wire.DTYPES[kind], copy=False).tobytes("F")
    return wire.vector(kind, array.size, body, attributes)


def _list(parts: Iterable[bytes], attributes: dict[str, bytes]) -> bytes:
    parts = list(parts)
    return wire.vector(wire.LIST, len(parts), b"".join(parts), attributes)


def _texts(labels: Iterable[Any]) -> bytes:
    return wire.texts(map(str, labels))


def _is_scalar(value: Any) -> bool:
    simple = isinstance(value, float | int | str | numbers.Complex | np.bool_ | PurePath)
    return simple or _is_missing(value)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return value != value
    return value is None or type(value).__name__ in ("NAType", "NaTType")
