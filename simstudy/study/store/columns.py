"""Outputs as typed columns.

A chunk keeps one column for each type in which an output came. The table of runs settles on one
type only when it has seen them all, so that it does not depend on how the runs were chunked.
"""

import numbers
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from simstudy.study.errors import StudyError
from simstudy.study.names import STANDARD
from simstudy.study.roles import Role
from simstudy.study.running.outputs import Absent, Columns, by_estimand

DTYPES = {"bool": np.bool_, "int": np.int64, "float": np.float64}


class Column(NamedTuple):
    """Whose output it is, its name, its kind, and its estimand if it has one.

    The kinds are bool, int, float, text, pickle, and arrays of the first three, as `float[][]`.
    """

    source: str
    name: str
    kind: str
    estimand: str | None = None


class Values(NamedTuple):
    """The rows that have a value, and those values."""

    rows: np.ndarray
    values: np.ndarray


def encode(
    role: Role, outputs: Columns, failed: Collection[int], keep_all: bool = False
) -> dict[Column, Values]:
    """The outputs that are stored: the scalars, and those that the role asks to keep."""
    encoded = {}
    for name, column in outputs.items():
        standard, keep = name in STANDARD, keep_all or name in role.options.keep
        types = set(map(type, column))
        kinds = {_scalar_kind(kind) for kind in types}
        if not failed and len(kinds) == 1 and (kind := kinds.pop()) in DTYPES:
            kind = "float" if standard else kind
            if kind != "int" or max(map(abs, column)) < 2**63:
                values: np.ndarray = np.array(column, DTYPES[kind])
                encoded[Column(role.kind, name, kind)] = Values(np.arange(len(column)), values)
                continue
        if types == {np.ndarray} and not keep and all(array.ndim for array in column):
            continue
        found: dict[Column, dict[int, Any]] = {}
        for row, value in enumerate(column):
            split = (standard and not keep_all) or role.kind == "metric"
            for estimand, part in () if row in failed else _parts(value, split):
                if typed := _typed(part, keep):
                    kind = "float" if standard and typed[0] in DTYPES else typed[0]
                    found.setdefault(Column(role.kind, name, kind, estimand), {})[row] = typed[1]
        for key, by_row in found.items():
            values = np.fromiter(by_row.values(), DTYPES.get(key.kind, object), len(by_row))
            encoded[key] = Values(np.array(list(by_row)), values)
    return encoded


def _parts(value: Any, split: bool) -> Iterator[tuple[str | None, Any]]:
    if split and by_estimand(value):
        yield from ((str(estimand), part) for estimand, part in value.items())
    elif value is not Absent and value is not None:
        yield None, value


def _scalar_kind(kind: type) -> str | None:
    if issubclass(kind, bool | np.bool_):
        return "bool"
    if issubclass(kind, numbers.Real) and kind is not np.timedelta64:
        return "int" if issubclass(kind, numbers.Integral) else "float"
    return "text" if issubclass(kind, str) else None


def _typed(value: Any, keep: bool) -> tuple[str, Any] | None:
    """The kind of a value and the form in which it is stored, if it is."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if kind := _scalar_kind(type(value)):
        return "float" if kind == "int" and abs(value) >= 2**63 else kind, value
    if not keep or value is None:
        return None
    if isinstance(value, list | tuple) and all(_scalar_kind(type(v)) in DTYPES for v in value):
        value = np.array(value)
    if type(value) is np.ndarray and (kind := _scalar_kind(value.dtype.type)) in DTYPES:
        return kind + "[]" * value.ndim, value.astype(DTYPES[kind])
    try:
        return "pickle", cloudpickle.dumps(value)
    except Exception as error:
        raise StudyError(f"A {type(value).__name__} cannot be kept: {error}.") from None
