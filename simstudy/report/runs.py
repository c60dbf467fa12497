"""What the figures of single runs read from a frame of runs."""

import numpy as np
import pandas as pd

from simstudy.report.levels import numbers

STATE = ("run_status", "run_excluded")


def counted(runs: pd.DataFrame, column: str) -> np.ndarray:
    """A column as floats, with NaN for each run that failed or that a rule excludes."""
    values = numbers(runs, column)
    if "run_status" in runs:
        values = np.where(runs["run_status"].isin(["ok", "partial"]), values, np.nan)
    if "run_excluded" in runs:
        values = np.where(numbers(runs, "run_excluded") == 1, np.nan, values)
    return values


def counted_if_given(runs: pd.DataFrame, column: str) -> np.ndarray:
    return counted(runs, column) if column in runs else np.full(len(runs), np.nan)
