"""Outputs as typed columns, and back again.

A chunk keeps one column for each type in which an output came. The table of runs settles on one
type only when it has seen them all, so that it does not depend on how the runs were chunked.
"""

import json
import numbers
import pickle
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np
lazy import cloudpickle
lazy import pandas as pd

from simstudy.study.errors import StudyError
from simstudy.study.names import STANDARD

DTYPES = {"bool": np.bool_, "int": np.int64, "float": np.float64}
_PYTHON = {"bool": bool, "int": int, "float": float, "str": str}
Columns = dict[str, list[Any]]


class Absent:
    """The class itself stands where a run has no such output."""


class Column(NamedTuple):
    """Whose output it is, its name, its kind, its estimand if it has one, and its form.

    source: the kind of function that returned it. "hidden" is an output that is stored for reuse
        and not shown; "run" is the status and time of a run. A "problem" or "warning" is a message
        about a run, named after the metric that gave it, or else with an empty name.
    kind: bool, int, float, text, pickle, or arrays of the first three, as in `float[][]`.
    form: the Python type in which it was returned, so that it can be handed to a metric in just
        that type. For an estimand, the container and the place in it come first. It is empty if
        the value cannot be restored.
    """

    source: str
    name: str
    kind: str
    estimand: str | None = None
    form: str = ""

    @property
    def metric(self) -> str | None:
        """The metric whose score, problem or warning this is, if any."""
        return (self.name or None) if self.source in ("metric", "problem", "warning") else None


class Values(NamedTuple):
    """The rows that have a value, and those values."""

    rows: np.ndarray
    values: np.ndarray


Encoded = dict[Column, Values]
SECONDS = Column("run", "run_seconds", "float")
STATUS = Column("run", "run_status", "text")
MESSAGE = Column("run", "run_message", "text")


def by_estimand(value: Any) -> bool:
    """Whether this is a dict or a Series."""
    return isinstance(value, Mapping) or type(value).__name__ == "Series"


def texts(column: Column, by_row: Mapping[int, str]) -> Encoded:
    """A column of text, unless there is none."""
    values = np.array(list(by_row.values()), object)
    return {column: Values(np.array(list(by_row)), values)} if by_row else {}


def encode(
    source: str,
    outputs: Columns,
    failed: Collection[int] = (),
    keep: Collection[str] = (),
    split: bool = True,
) -> tuple[Encoded, set[str]]:
    """The outputs that are stored, which are the scalars and those to `keep`.

    With `split`, standard outputs and metrics get a column for each estimand. Also returns the
    names of the outputs that `restore` cannot give back.
    """
    encoded: Encoded = {}
    lost = set()
    for name, column in outputs.items():
        standard, types = name in STANDARD, set(map(type, column))
        if not failed and len(types) == 1 and (kind := _scalar_kind(*types)) in DTYPES:
            kind = "float" if standard else kind
            if kind != "int" or max(map(abs, column)) < 2**63:
                values: np.ndarray = np.array(column, DTYPES[kind])
                key = Column(source, name, kind, None, _form(column[0]))
                encoded[key] = Values(np.arange(len(column)), values)
                lost |= set() if key.form else {name}
                continue
        if types == {np.ndarray} and name not in keep and all(map(attrgetter("ndim"), column)):
            lost.add(name)
            continue
        found: dict[Column, dict[int, Any]] = {}
        for row, value in enumerate(column):
            if row in failed or value is Absent:
                continue
            whole = False
            for estimand, place, part in _parts(value, split and (standard or source == "metric")):
                whole = True
                if typed := _typed(part, name in keep):
                    kind = "float" if standard and typed[0] in DTYPES else typed[0]
                    form = "pickle" if kind == "pickle" else _form(part)
                    form = place + form if form and place is not None else ""
                    key = Column(source, name, kind, estimand, form)
                    found.setdefault(key, {})[row] = typed[1]
                if not (typed and form):
                    lost.add(name)
            if not whole:
                lost.add(name)
        for key, by_row in found.items():
            values = np.fromiter(by_row.values(), DTYPES.get(key.kind, object), len(by_row))
            encoded[key] = Values(np.array(list(by_row)), values)
    return encoded, lost


def restore(encoded: Encoded, size: int, names: Collection[str]) -> Columns:
    """These outputs as they were returned, with an entry a run."""
    columns: Columns = {}
    parts: dict[tuple[str, int], list[tuple[int, str, Any, Any]]] = {}
    for column, (rows, values) in encoded.items():
        if column.name not in names or not column.form or column.source == "metric":
            continue
        entries = columns.setdefault(column.name, [Absent] * size)
        *container, form = column.form.split(" ")
        for row, value in zip(rows.tolist(), _restored(form, values), strict=True):
            if container:
                part = int(container[1]), container[0], column.estimand, value
                parts.setdefault((column.name, row), []).append(part)
            else:
                entries[row] = value
    for (name, row), found in parts.items():
        value = {estimand: part for _, _, estimand, part in sorted(found, key=lambda p: p[0])}
        columns[name][row] = value if found[0][1] == "dict" else _series(value, found[0][1])
    return columns


def _container(value: Any) -> str | None:
    """One word from which a dict or a Series can be made again, if it can."""
    if type(value) is dict:
        return "dict"
    if type(value).__name__ != "Series" or "category" in (value.dtype.name, value.index.dtype.name):
        return None
    names = [value.name, value.index.name]
    if any(type(name) is not str for name in names if name is not None):
        return None
    return quote(json.dumps([value.dtype.name, *names]))


def _series(parts: dict[str, Any], container: str) -> Any:
    """The reverse of `_container`, for a Series."""
    dtype, name, index_name = json.loads(unquote(container))
    return pd.Series([*parts.values()], pd.Index([*parts], name=index_name), dtype, name)


def _restored(form: str, values: np.ndarray) -> list[Any]:
    if form == "pickle":
        return list(map(pickle.loads, values))
    if form in _PYTHON:
        return list(map(_PYTHON[form], values.tolist()))
    family, _, dtype = form.partition(".")
    if family == "array":
        return [np.array(value, dtype) for value in values]
    return list(values.astype(dtype))


def _form(value: Any) -> str:
    kind = type(value)
    if kind in _PYTHON.values():
        return "" if kind is int and abs(value) > 2**53 else kind.__name__
    if not isinstance(value, np.generic | np.ndarray) or value.dtype.char not in "?bBhHiIlefd":
        return ""
    if isinstance(value, np.generic):
        return f"numpy.{value.dtype}"
    # Sums run in the order of memory, so only an array that is laid out as usual comes back whole.
    return f"array.{value.dtype}" if value.ndim and value.size and value.flags.c_contiguous else ""


def _parts(value: Any, split: bool) -> Iterator[tuple[str | None, str | None, Any]]:
    """Each part's estimand, the beginning of its form (None if it has no form), and the part."""
    if split and by_estimand(value):
        container = _container(value)
        for place, (estimand, part) in enumerate(value.items()):
            restorable = container and type(estimand) is str
            yield str(estimand), f"{container} {place} " if restorable else None, part
    else:
        yield None, "", value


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
