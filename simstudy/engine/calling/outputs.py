"""From what a function returned to columns with an entry a run."""

import itertools
import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from simstudy.engine.calling.copies import private
from simstudy.store.columns import Absent, Columns, by_estimand
from simstudy.study.errors import StudyError
from simstudy.study.names import STANDARD
from simstudy.study.roles import Role

_LARGEST = float(np.finfo(float).max)
RANGES = {
    "se": (0, _LARGEST),
    "se_df": (math.ulp(0), math.inf),
    "p_value": (0, 1),
    "lower": (-math.inf, _LARGEST),
    "upper": (-_LARGEST, math.inf),
}
# For each run and output: the estimands whose value is unusable (None for all), and why.
Faults = dict[int, dict[tuple[str, str | None], str]]


def is_number(value: Any) -> bool:
    """Whether this is one real number."""
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    return isinstance(value, numbers.Real | np.bool_)


def is_scalar(value: Any) -> bool:
    """Whether this is stored without being asked for: a number, a boolean or text."""
    return isinstance(value, str) or is_number(value) or getattr(value, "ndim", None) == 0


def as_dict(role: Role, value: Any) -> dict[str, Any]:
    """A function's outputs. Any mapping will do; a method may also give a row an estimand."""
    if isinstance(value, Mapping):
        return dict(value)
    if role.kind == "method" and type(value).__name__ == "DataFrame":
        return _by_row(role, value if hasattr(value, "index") else value.to_pandas())
    raise role.mistake(
        f"must return a dict of named outputs, such as {{'estimate': 1.5}}, not {_named(value)}."
    )


def _by_row(role: Role, table: Any) -> dict[str, Any]:
    if "estimand" in table.columns:
        table = table.set_index("estimand")
    elif type(table.index).__name__ == "RangeIndex":
        raise role.mistake(
            "returns a table whose rows have no names. Name the estimands in its index, or in a "
            "column called 'estimand'."
        )
    return {name: column.rename_axis(None).rename(None) for name, column in table.items()}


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
    if isinstance(result, list) and all(hasattr(row, "items") for row in result):
        rows = [as_dict(role, row) for row in result]
        return transpose(role, _column(role, "a list", rows, size))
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


def screen(role: Role, columns: Columns) -> tuple[dict[int, StudyError], Faults]:
    """Find the standard outputs and metrics that are no numbers, and those that are impossible.

    The first are mistakes. The second are replaced by NaN. Other outputs may be anything.
    """
    mistakes: dict[int, StudyError] = {}
    faults: Faults = {}
    for name, column in columns.items():
        standard = name in STANDARD
        if not standard and role.kind != "metric":
            continue
        doubtful: Any = range(len(column))
        if {float, np.float64, int}.issuperset(map(type, column)):
            possible = _possible(name, np.array(column, float)) if standard else True
            doubtful = np.flatnonzero(np.logical_not(possible)).tolist()
        for row in doubtful:
            if mistake := _mistake(role, name, column[row]):
                mistakes.setdefault(row, mistake)
            elif standard:
                for estimand, part in _parts(column[row]):
                    if is_blank(part) or not _possible(name, float(part)):
                        _blank(columns, faults, row, name, estimand, f"is {part}")
    if "lower" in columns and "upper" in columns:
        _blank_swapped(columns, faults, skip=mistakes)
    return mistakes, faults


def _blank_swapped(columns: Columns, faults: Faults, skip: Mapping[int, Any]) -> None:
    """An interval with an unusable limit has none. The other limit would pass for one-sided."""
    for row, (lower, upper) in enumerate(zip(columns["lower"], columns["upper"], strict=True)):
        if row in skip or (
            isinstance(lower, float) and isinstance(upper, float) and lower <= upper
        ):
            continue
        lows, highs = dict(_parts(lower)), dict(_parts(upper))
        for estimand in [e for e in lows if e in highs]:
            low, high = lows[estimand], highs[estimand]
            if not low <= high:
                why = f"is above upper ({low} > {high})" if low > high else ""
                _blank(columns, faults, row, "lower", estimand, why)
                _blank(columns, faults, row, "upper", estimand, "")


def _blank(columns: Columns, faults: Faults, row: int, name: str, estimand: Any, why: str) -> None:
    value = columns[name][row]
    if estimand is None:
        columns[name][row] = math.nan
    else:
        columns[name][row] = value = dict(value) if isinstance(value, Mapping) else value.copy()
        value[estimand] = math.nan
    said = why and f"{name}{'' if estimand is None else f'[{estimand}]'} {why}"
    faults.setdefault(row, {}).setdefault((name, None if estimand is None else str(estimand)), said)


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if value is Absent:
        return []
    return list(value.items()) if by_estimand(value) else [(None, value)]


def _mistake(role: Role, name: str, value: Any) -> StudyError | None:
    parts = _parts(value)
    if len({str(estimand) for estimand, _ in parts}) < len(parts):
        return role.mistake(f"gives {name!r} twice for one estimand.")
    for _, part in parts:
        if not (is_number(part) or is_blank(part)):
            return role.mistake(
                f"must give {name!r} as a number, or a dict or Series of numbers, "
                f"not {_named(part)}."
            )
    return None


def is_blank(value: Any) -> bool:
    """Whether this is one of the ways to say that there is no value."""
    return value is None or type(value).__name__ in ("NAType", "MaskedConstant")


def _possible(name: str, values: Any) -> Any:
    low, high = RANGES.get(name, (-_LARGEST, _LARGEST))
    return (low <= values) & (values <= high)


def _named(value: Any) -> str:
    return "None" if value is None else type(value).__name__
