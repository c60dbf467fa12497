"""The columns of a summary, and how measures become its rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.cells import TEXT
from simstudy.analysis.grouped import Grouped
from simstudy.analysis.means import Measured
from simstudy.analysis.paired import Pairing

RESULT_COLUMNS = (
    "measure",
    "value",
    "mcse",
    "n_ok",
    "n_failed",
    "n_excluded",
    "compared_with",
    "caution",
)
MOST_LOST = 0.01  # The share of its runs that a number may lose without a caution.
NOT_COMPARED = "Not compared: the reference has no runs here."
UNEQUAL = "Not compared: the rows have no replicate, and the reference has another number of them."


def upgraded(summary: pd.DataFrame) -> pd.DataFrame:
    """A summary stored in format 1, with the columns that summaries have gained since.

    Parameters
    ----------
    summary : DataFrame
        A summary of any format. It is not changed.

    Returns
    -------
    DataFrame
        The same rows. Where they were absent, `n_excluded` is 0, and `compared_with` and
        `caution` are empty.

    Examples
    --------
    >>> old = pd.DataFrame({"measure": ["bias"], "value": 0.1, "n_ok": 9, "n_failed": 0})
    >>> list(upgraded(old))[-3:]
    ['n_excluded', 'compared_with', 'caution']
    """
    empty = pd.Series("", summary.index, TEXT)
    added = {"n_excluded": 0, "compared_with": empty, "caution": empty}
    return summary.assign(**{name: fill for name, fill in added.items() if name not in summary})


def long_frame(
    runs: Grouped, measures: Mapping[str, Measured], pairing: Pairing | None, reference: str
) -> pd.DataFrame:
    """A row for each cell and measure. `reference` names what the `pairing` compares with."""
    shape = (len(runs.cells), len(measures))
    grids: dict[str, np.ndarray] = {"value": np.empty(shape), "mcse": np.empty(shape)}
    grids |= {name: np.empty(shape, np.int64) for name in ("n_ok", "n_failed", "n_excluded")}
    shown, absurd = np.empty(shape, bool), np.full(shape, "", object)
    for position, measure in enumerate(measures.values()):
        excluded = (pairing if pairing and measure.paired else runs).n_excluded
        for name, values in measure.columns(runs.total, excluded).items():
            grids[name][:, position] = values
        shown[:, position] = measure.shown & runs.shown
        absurd[list(measure.cautions), position] = list(measure.cautions.values())
    cell, which = np.nonzero(shown)
    numbers = {name: grid[shown] for name, grid in grids.items()}
    paired = np.array([measure.paired for measure in measures.values()], bool)[which]
    caution = cautions_of(numbers, absurd[shown])
    if pairing:
        caution[paired & (pairing.reference < 0)[cell]] = UNEQUAL
        caution[paired & pairing.absent[cell]] = NOT_COMPARED
    levels = {name: column.array.take(cell) for name, column in runs.cells.items()}
    estimand = levels.pop("estimand", None)
    text = {
        "estimand": _text([None], 0 * cell) if estimand is None else estimand.astype(TEXT),
        "measure": _text(list(measures), which),
    }
    notes = {
        "compared_with": _text(["", reference], paired.astype(np.intp)),
        "caution": pd.Series(caution, dtype=TEXT).array,
    }
    return pd.DataFrame(levels | text | numbers | notes, copy=False)


def _text(texts: list[Any], which: np.ndarray) -> Any:
    return pd.Series(texts, dtype=TEXT).array.take(which)


def lost_many(n_ok: np.ndarray, n_failed: np.ndarray, value: np.ndarray) -> np.ndarray:
    """Which numbers lost over 1% of their runs. One that is undefined anyway has lost nothing."""
    return (n_failed > MOST_LOST * (n_ok + n_failed)) & (~np.isnan(value) | (n_ok == 0))


def cautions_of(numbers: Mapping[str, np.ndarray], absurd: np.ndarray) -> np.ndarray:
    """For each number: its loss if that is over 1%, and then its sentence in `absurd`."""
    n_ok, n_failed, value = numbers["n_ok"], numbers["n_failed"], numbers["value"]
    caution = np.where(np.isfinite(value), absurd, "")
    at = np.flatnonzero(lost_many(n_ok, n_failed, value))
    caution[at] = [
        f"Lost {lost:,} of {lost + kept:,} runs. {rest}".rstrip()
        for kept, lost, rest in zip(
            n_ok[at].tolist(), n_failed[at].tolist(), caution[at], strict=True
        )
    ]
    return caution
