"""Which of a summary's measures and rows a reader sees first."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from simstudy.report.levels import grouping_columns, levels_of
from simstudy.report.names import measure_of

MAIN = ("bias", "empirical_se", "model_se", "mse", "coverage", "type_1_error", "power")


def main_measures(names: Sequence[str]) -> list[str]:
    """Of these measures, the usual ones in the usual order, and then the study's own."""
    about = {name: measure_of(name) for name in names if name != "data_sets"}
    own = [
        name for name, measure in about.items() if measure.kind == "plain" and not measure.inputs
    ]
    return list(dict.fromkeys([*(name for name in MAIN if name in about), *own]))


def all_lost(summary: pd.DataFrame) -> np.ndarray:
    """Which rows have no value because every run failed or was excluded."""
    lost = summary["n_failed"] + summary["n_excluded"]
    return ((summary["n_ok"] == 0) & (lost > 0)).to_numpy(bool, na_value=False)


def power_apart(summary: pd.DataFrame) -> pd.DataFrame:
    """The summary without `power` in the cells where that is the type I error."""
    nulls, tests = (
        summary["measure"].eq(name).to_numpy(bool) for name in ("type_1_error", "power")
    )
    if not nulls.any() or not measure_of("power").inputs:
        return summary
    cells = levels_of(summary, grouping_columns(summary)).codes
    return summary[~(tests & np.isin(cells, cells[nulls]))]
