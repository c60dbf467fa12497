"""Whether a summary is as precise as its user asked."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from simstudy.analysis.cells import require
from simstudy.analysis.grouped import numbers
from simstudy.analysis.means import agresti_coull
from simstudy.analysis.view import SummaryView
from simstudy.measures import describe


def precise(summary: pd.DataFrame, targets: Mapping[str, float]) -> pd.DataFrame:
    """Hold each cell's Monte Carlo errors against their targets.

    Parameters
    ----------
    summary : DataFrame
        What `summarize` returns.
    targets : dict of str to float
        The largest acceptable MCSE, by measure.

    Returns
    -------
    DataFrame
        The rows concerned, with the columns `target` and `precise`. Here `mcse` is infinite where
        one data set gives none. For a proportion it is at least Agresti and Coull's for no event
        in n data sets, about 1.4 / n, so that seeing only 0s or only 1s is not precision. Cells
        where the measure is undefined, or where every run failed, are left out.

    Examples
    --------
    >>> from simstudy.analysis import summarize
    >>> summary = summarize(pd.DataFrame({"estimate": [1.0, 3.0], "truth": 2.0}), [])
    >>> precise(summary, {"bias": 0.1})[["mcse", "target", "precise"]]
       mcse  target  precise
    0   1.0     0.1    False
    """
    require(targets, summary["measure"], "measure")
    for name, target in targets.items():
        if not target > 0:
            raise ValueError(f"The target for {name} must be above 0, not {target}.")
    summary = summary.assign(value=numbers(summary["value"]), mcse=numbers(summary["mcse"]))
    sets = SummaryView(summary).data_sets
    wanted = summary["measure"].isin(list(targets)).to_numpy()
    judged = wanted & (np.isfinite(summary["value"].to_numpy()) | (sets == 1))
    rows, n = summary[judged].reset_index(drop=True), sets[judged]
    for name in targets.keys() - set(rows["measure"]):
        if summary["n_ok"][summary["measure"] == name].any():
            raise ValueError(f"The measure {name!r} is undefined in every cell.")
    floor = np.where(_is_proportion(rows), agresti_coull(0, n), 0)
    mcse = np.maximum(rows["mcse"].fillna(np.inf), floor)
    limit = rows["measure"].map(dict(targets)).astype(float)
    return rows.assign(mcse=mcse, target=limit, precise=mcse <= limit)


def _is_proportion(rows: pd.DataFrame) -> pd.Series:
    """A built-in proportion; and a user's metric or measure that has only been 0, or only 1."""
    records = {name: describe(name) for name in rows["measure"].unique()}
    proportions = [name for name, record in records.items() if record.proportion]
    of_user = [name for name, record in records.items() if not record.meaning]
    unvaried = rows["value"].isin([0, 1]) & (rows["mcse"] == 0)
    return rows["measure"].isin(proportions) | (rows["measure"].isin(of_user) & unvaried)
