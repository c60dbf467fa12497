"""How much of the spread comes from the data sets, and how much from the random starts."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from simstudy.analysis.cells import names
from simstudy.analysis.grouped import Grouped, Reader
from simstudy.analysis.means import Measured
from simstudy.analysis.slabs import Slab


def split(runs: Grouped, read: Reader, gives: np.ndarray) -> dict[str, Measured]:
    """The variance components of a one-way random-effects model, with delta-method MCSEs."""

    def parts(slab: Slab) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each run: its value, its data set's variance over the starts, and their number."""
        values = read(slab)
        starts = slab.starts(values)
        squares = slab.over_starts(slab.within(values))
        return values, np.where(starts > 1, squares * starts / (starts - 1), np.nan), starts

    def moments(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        values, variance, starts = parts(slab)
        yield "mean", values
        yield "within", variance
        yield "weight", np.where(starts > 0, 1 / starts, np.nan)

    first = runs.average(moments)
    mean, within = first["mean"], first["within"]
    weight = first["weight"].value  # The share of the starts' variance left in their mean.
    between = mean.variance - weight * within.value
    total = np.maximum(between, 0) + within.value

    def influences(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        values, variance, starts = parts(slab)
        pooled = slab.spread(within.value)
        on_within = np.where(starts > 1, variance - pooled, 0) * slab.spread(mean.n / within.n)
        squares = (slab.over_starts(values) - slab.spread(mean.value)) ** 2
        squares *= slab.spread(mean.n / (mean.n - 1))
        on_between = squares - pooled / starts - slab.spread(weight) * on_within
        yield "between", on_between
        on_share = slab.spread(total - within.value) * on_within - pooled * on_between
        yield "share", on_share / slab.spread(total**2)

    second = runs.average(influences)
    numbers = {
        "variance_data": (np.maximum(between, 0), second["between"].mcse),
        "variance_starts": (within.value, within.mcse),
        "share_starts": (within.value / total, second["share"].mcse),
    }
    measures = {name: runs.measured(*pair, mean.runs, gives) for name, pair in numbers.items()}
    for measure in measures.values():
        measure.shown = runs.has_starts
    return measures


@np.errstate(all="ignore")
def variance_split(runs: pd.DataFrame, metric: str, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """Split a metric's variance between data sets and starts, in each cell.

    Parameters
    ----------
    runs : DataFrame
        A row a run, with `replicate` and `start`.
    metric : str
        The column whose variance is split.
    by : str or list of str
        The grouping columns.

    Returns
    -------
    DataFrame
        The columns `by`, `measure`, `value`, `mcse`, `n_ok`, `n_failed` and `n_excluded`. The
        measures are `variance_data`, `variance_starts` and `share_starts`, the starts' share of
        their sum. They are missing for a cell with one start.

    Examples
    --------
    >>> runs = pd.DataFrame({"replicate": [0, 0, 1, 1], "start": [0, 1] * 2, "loss": [1, 3, 5, 7]})
    >>> variance_split(runs, "loss")["value"].round(2).tolist()
    [7.0, 2.0, 0.22]
    """
    grouped = Grouped(runs, names(by), [metric])
    measures = split(grouped, partial(grouped.read, name=metric), grouped.gives_metric(metric))
    frames = [
        grouped.cells.assign(measure=name, **measure.columns(grouped.total, grouped.n_excluded))
        for name, measure in measures.items()
    ]
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)
