"""One measure of a summary, with each of its cells given a place in a figure."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from simstudy.report.levels import Columns, Levels, levels_of, numbers, require, unknown

Z = NormalDist().inv_cdf(0.975)
INTERVAL = "95% Monte Carlo interval"


def cells_of(summary: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The summary's rows for `measure`."""
    require(summary, ["measure", "value"])
    cells = summary[summary["measure"] == measure]
    if cells.empty:
        raise unknown("measure", measure, summary["measure"].unique())
    if not np.isfinite(numbers(cells, "value")).any():
        raise ValueError(f"there is nothing to draw: no cell has a value of {measure!r}")
    return cells


def place(cells: pd.DataFrame, *roles: Columns) -> list[Levels]:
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
    """The grouping columns, which come before `measure`, that differ among rows alike in `used`."""
    count = levels_of(cells, used).size
    grouping = cells.columns[: cells.columns.get_loc("measure")]
    return [column for column in grouping if levels_of(cells, [*used, column]).size > count]


def finite(cells: pd.DataFrame, column: str) -> np.ndarray:
    values = numbers(cells, column)
    return np.where(np.isfinite(values), values, np.nan)
