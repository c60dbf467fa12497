"""The confidence limits that simstudy derives, for metrics that take `lower` and `upper`."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from simstudy.engine.calling.outputs import Faults
from simstudy.store.columns import Absent, Columns, by_estimand
from simstudy.study.names import INTERVAL
lazy from simstudy.analysis.intervals import limits

_DECIDING = ("se_df", "lower", "upper")  # Without these there is an interval, but another one.


def have_interval(names: Collection[str]) -> bool:
    """Whether these outputs give an interval."""
    return "lower" in names or "upper" in names or ("estimate" in names and "se" in names)


def derive(supply: Columns, rows: list[int], faults: Faults, level: float) -> Columns:
    """Columns `lower` and `upper`, filled in for those of the rows that lack either."""
    size = len(supply["replicate"])
    found: Columns = {
        name: list(supply.get(name) or [Absent] * size) for name in ("lower", "upper")
    }
    places, numbers = [], []
    for row in rows:
        run = {n: supply[n][row] for n in INTERVAL if n in supply and supply[n][row] is not Absent}
        if have_interval(run) and not run.keys() >= {"lower", "upper"}:
            named = (value.keys() for value in run.values() if by_estimand(value))
            for estimand in next(named, [None]):
                places.append((row, estimand))
                numbers.append([_number(run.get(name), estimand) for name in INTERVAL])
    derived = limits(*np.reshape(numbers, (-1, len(INTERVAL))).T, level=level)  # type: ignore[misc]
    before = {row: set(own) for row, own in faults.items()}
    for name, values in zip(found, derived, strict=True):
        stated = list(found[name])
        for (row, estimand), value in zip(places, values.tolist(), strict=True):
            if stated[row] is not Absent:
                continue
            if estimand is not None and found[name][row] is Absent:
                found[name][row] = {}
            if estimand is None:
                found[name][row] = value
            else:
                found[name][row][estimand] = value
            key = None if estimand is None else str(estimand)
            if math.isnan(value) or any(
                (n, e) in before.get(row, ()) for n in _DECIDING for e in (key, None)
            ):
                faults.setdefault(row, {})[name, key] = ""
        for row in {row for row, estimand in places if estimand is not None}:
            estimate = supply["estimate"][row] if "estimate" in supply else None
            if stated[row] is Absent and type(estimate).__name__ == "Series":
                found[name][row] = _like(estimate, found[name][row], name)
    return found


def _like(series: Any, values: dict[Any, float], name: str) -> Any:
    """The values as a Series, so that a metric can do sums with them and the estimates."""
    return type(series)(values, name=name).rename_axis(series.index.name)


def _number(value: Any, estimand: Any) -> float:
    value = value.get(estimand) if by_estimand(value) else value
    return math.nan if value is None else float(value)
