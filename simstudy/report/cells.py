"""One measure of a summary, with each of its cells given a place in a figure."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np
import pandas as pd

from simstudy.measures import Measure
from simstudy.report.levels import (
    Columns,
    LevelSet,
    grouping_columns,
    levels_of,
    numbers,
    require,
    unknown,
)

Z = NormalDist().inv_cdf(0.975)
INTERVAL = "95% Monte Carlo interval"
NOT_RUN = "not run"


def cells_of(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The summary's rows for `measure`."""
    require(summary, ["measure", "value"])
    cells = summary[summary["measure"] == measure]
    if cells.empty:
        raise unknown("measure", measure, summary["measure"].unique())
    if not np.isfinite(numbers(cells, "value")).any():
        raise ValueError(f"there is nothing to draw: no cell has a value of {measure!r}")
    return cells


def place(cells: pd.DataFrame, *roles: Columns) -> list[LevelSet]:
    """The levels for each role in a figure (an axis, colour, panel), which tell all cells apart."""
    levels = [levels_of(cells, columns) for columns in roles]
    if pd.DataFrame(np.column_stack([role.codes for role in levels])).duplicated().any():
        used = [column for role in levels for column in role.columns]
        others = ", ".join(map(repr, varying(cells, used))) or "nothing"
        raise ValueError(
            f"several rows fall in one place, and differ in {others}: "
            "give each such column a role in the figure, or select one of its levels"
        )
    return levels


def varying(cells: pd.DataFrame, used: list[str]) -> list[str]:
    """The grouping columns that differ among rows alike in `used`."""
    count = levels_of(cells, used).size
    return [
        column
        for column in grouping_columns(cells)
        if levels_of(cells, [*used, column]).size > count
    ]


def finite(cells: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(cells, column)
    return np.where(np.isfinite(values), values, np.nan)


def panel_limits(
    values: Sequence[np.ndarray], target: float | None, cols: LevelSet, measure: Measure
) -> list[tuple[float, float]]:
    """Each panel's axis limits. Panels share them, but an estimand's units are its own."""
    groups = np.zeros(cols.size, int)
    if "estimand" in cols.columns and not (measure.proportion or measure.percent):
        at = cols.columns.index("estimand")
        groups = np.unique([str(levels[at]) for levels in cols.values], return_inverse=True)[1]
    limits = {}
    for group in set(groups):
        shown = np.append(np.array(values)[:, groups[cols.codes] == group], target or 0)
        shown = shown[:-1] if target is None and np.isfinite(shown[:-1]).any() else shown
        low, high = np.nanmin(shown), np.nanmax(shown)
        if high - low <= 1e-12 * abs(high):  # rounding is no spread
            low, high = np.array([-0.05, 0.05]) * (abs(high) or 1) + high
        limits[group] = low - 0.06 * (high - low), high + 0.06 * (high - low)
    return [limits[group] for group in groups]


def why_no_value(cells: pd.DataFrame) -> np.ndarray:
    """For each row, the words to write in its place if it has no value."""
    used, failed, excluded = (
        numbers(cells, name) if name in cells else np.zeros(len(cells))
        for name in ("n_ok", "n_failed", "n_excluded")
    )
    causes = [used > 0, (failed > 0) & (excluded > 0), failed > 0, excluded > 0]
    words = ["no value", "all failed or excluded", "all failed", "all excluded"]
    return np.select(causes, words, "no value")
