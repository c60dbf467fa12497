"""From what a function returned to columns with an entry a run."""

import itertools
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.study.names import STANDARD
from simstudy.study.roles import Role
from simstudy.study.running.copies import private

Columns = dict[str, list[Any]]
RANGES = {"se": (0, math.inf), "se_df": (math.ulp(0), math.inf), "p_value": (0, 1)}


class Absent:
    """The class itself stands where a run has no such output."""


def by_estimand(value: Any) -> bool:
    """Whether this is a dict or a Series."""
    return isinstance(value, Mapping) or type(value).__name__ == "Series"


def is_number(value: Any) -> bool:
    """Whether this is one real number."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    return isinstance(value, numbers.Real | np.bool_)


def as_dict(role: Role, value: Any) -> dict[str, Any]:
    """The outputs of a generator or method. Any mapping will do, and nothing else."""
    if isinstance(value, Mapping):
        return dict(value)
    raise role.mistake(
        f"must return a dict of named outputs, such as {{'estimate': 1.5}}, not {_named(value)}."
    )


def transpose(role: Role, results: list[Any]) -> Columns:
    """Columns from one result a run. A metric's only output has its own name."""
    if role.kind == "metric":
        return {role.name: results}
    rows: list[Any] = [{} if result is Absent else result for result in results]
    names = dict.fromkeys(itertools.chain.from_iterable(rows))
    return {name: [row.get(name, Absent) for row in rows] for name in names}


def unbatch(role: Role, result: Any, size: int) -> Columns:
    """Columns from a batched call: a dict of sequences, or a list of dicts."""
    if role.kind == "metric":
        return {role.name: _column(role, role.name, result, size)}
    if isinstance(result, list) and all(isinstance(row, Mapping) for row in result):
        return transpose(role, _column(role, "a list", [dict(row) for row in result], size))
    return {name: _column(role, name, value, size) for name, value in as_dict(role, result).items()}


def _column(role: Role, name: str, value: Any, size: int) -> list[Any]:
    if value is None or isinstance(value, str) or is_number(value):
        return [value] * size
    if isinstance(value, Mapping):
        parts = [_column(role, name, part, size) for part in value.values()]
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    if not hasattr(value, "__len__") or len(value) != size or type(value).__name__ == "DataFrame":
        length = f" of length {len(value)}" if hasattr(value, "__len__") else ""
        raise role.mistake(
            f"is batched, so {name!r} needs an entry for each of its {size} runs, "
            f"not {_named(value)}{length}."
        )
    if isinstance(value, np.ndarray):
        return value.tolist() if value.ndim == 1 else list(private(value))
    return list(value)


def faults(role: Role, name: str, column: list[Any]) -> dict[int, Exception]:
    """What is wrong with a standard output or a metric, by run. Other outputs may be anything."""
    standard = name in STANDARD
    if not standard and role.kind != "metric":
        return {}
    if {float, np.float64, int}.issuperset(map(type, column)) and (
        not standard or _possible(name, np.array(column, float)).all()
    ):
        return {}
    found = ((run, _fault(role, name, value, standard)) for run, value in enumerate(column))
    return {run: fault for run, fault in found if fault}


def _fault(role: Role, name: str, value: Any, standard: bool) -> Exception | None:
    parts = value.items() if by_estimand(value) else [(None, value)]
    if by_estimand(value) and len(set(map(str, value.keys()))) < len(value):
        return role.mistake(f"gives {name!r} twice for one estimand.")
    for estimand, given in () if value is Absent else parts:
        part = None if type(given).__name__ in ("NAType", "MaskedConstant") else given
        if part is not None and not is_number(part):
            return role.mistake(
                f"must give {name!r} as a number, or a dict or Series of numbers, "
                f"not {_named(part)}."
            )
        if standard and (part is None or not _possible(name, float(part))):
            return FloatingPointError(
                f"{name}{'' if estimand is None else f'[{estimand}]'} is {part}"
            )
    return None


def _possible(name: str, values: Any) -> Any:
    low, high = RANGES.get(name, (-math.inf, math.inf))
    return np.isfinite(values) & (low <= values) & (values <= high)


def _named(value: Any) -> str:
    return "None" if value is None else type(value).__name__
