"""R values as Python values. `portable` in values.R has left only the attributes read here."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
lazy import pandas as pd

from simstudy.r import to_r, wire
from simstudy.r.objects import RObject, with_dimnames
from simstudy.r.wire import Vector


def decode(vector: Vector) -> Any:
    """The value in Python. A vector of length one is a scalar, whether or not it has a name."""
    kind, values, attributes = vector
    if kind == wire.NULL:
        return None
    if kind == wire.RAW:
        content = values.tobytes()
        return RObject(attributes["kind"].values[0], content) if "kind" in attributes else content
    if kind == wire.LIST:
        if "row.names" in attributes:
            return _frame(vector)
        parts = list(map(decode, values))
        return dict(zip(names_of(vector), parts, strict=True)) if attributes else parts
    if "dim" in attributes:
        return _matrix(vector)
    if len(values) == 1:
        return column(vector)[0] if "class" in attributes else _scalar(kind, values[0])
    if "names" in attributes:
        return pd.Series(column(vector), names_of(vector), copy=False)
    return column(vector)


def names_of(vector: Vector) -> list[str]:
    """The names of its entries, if it has any."""
    return vector.attributes["names"].values if "names" in vector.attributes else []


def _scalar(kind: int, value: Any) -> Any:
    if kind == wire.TEXT:
        return value
    value = value.item()
    if value != value or (value == wire.NA_INTEGER and kind != wire.DOUBLE):
        return math.nan
    return bool(value) if kind == wire.LOGICAL else value


def _array(kind: int, values: Any) -> np.ndarray:
    """Integers and booleans with a missing value become floats."""
    if kind == wire.TEXT:
        return np.array(values, object)
    whole = kind in (wire.INTEGER, wire.LOGICAL)
    missing = values == wire.NA_INTEGER if whole else np.isnan(values)
    if missing.any():  # NumPy would warn of R's own NA, which is a signalling NaN.
        return np.where(missing, np.nan, values)
    return values.astype({wire.INTEGER: np.int64, wire.LOGICAL: bool}.get(kind, values.dtype))


def column(vector: Vector) -> Any:
    """Its entries as an array of one dimension."""
    kind, values, attributes = vector
    if "class" not in attributes:
        return _array(kind, values)
    classes = attributes["class"].values
    if "factor" in classes:
        codes = np.where(values == wire.NA_INTEGER, 0, values) - 1
        levels = attributes["levels"].values
        return pd.Categorical.from_codes(codes, levels, ordered="ordered" in classes)
    seconds = _array(kind, values) * (86_400 if "Date" in classes else 1)
    return pd.to_datetime(seconds, unit="s").to_numpy()


def _matrix(vector: Vector) -> np.ndarray:
    kind, values, attributes = vector
    array = _array(kind, values).reshape(attributes["dim"].values, order="F")
    if "dimnames" not in attributes:
        return array
    labels = [part.values for part in attributes["dimnames"].values]
    return with_dimnames(array, to_r.encode(labels if any(labels) else None))


def _frame(vector: Vector) -> Any:
    columns = {}
    for name, part in zip(names_of(vector), vector.values, strict=True):
        columns[name] = found = column(part)
        if part.kind in (wire.INTEGER, wire.LOGICAL) and found.dtype.kind == "f":
            columns[name] = pd.array(found, "Int64" if part.kind == wire.INTEGER else "boolean")
    rows = vector.attributes["row.names"]
    index = rows.values if rows.kind == wire.TEXT else None
    if {found.dtype for found in columns.values()} == {np.dtype(float)}:  # Faster, also to copy.
        block = np.array(list(columns.values())).T
        return pd.DataFrame(block, index, _labels(tuple(columns)).view(), copy=False)
    return pd.DataFrame(columns, index, copy=False)


@lru_cache(maxsize=64)
def _labels(names: tuple[str, ...]) -> Any:
    return pd.Index(names)
