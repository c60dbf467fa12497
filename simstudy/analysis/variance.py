"""How much of the spread comes from the data sets, and how much from the random starts."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from simstudy.analysis.cells import names
from simstudy.analysis.means import Measure
from simstudy.analysis.table import Block, Table


def split(table: Table, read: Callable[[Block], np.ndarray]) -> dict[str, Measure]:
    """The variance components of a one-way random-effects model, with delta-method MCSEs."""

    def parts(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each run: its value, its data set's variance over the starts, and their number."""
        values = read(block)
        starts = block.starts(values)
        squares = block.over_starts((values - block.over_starts(values)) ** 2)
        return values, np.where(starts > 1, squares * starts / (starts - 1), np.nan), starts

    def moments(block: Block) -> Iterator[tuple[str, np.ndarray]]:
        values, variance, starts = parts(block)
        yield "mean", values
        yield "within", variance
        yield "weight", np.where(starts > 0, 1 / starts, np.nan)

    first = table.average(moments)
    mean, within = first["mean"], first["within"]
    weight = first["weight"].value  # The share of the starts' variance left in their mean.
    between = mean.variance - weight * within.value
    total = np.maximum(between, 0) + within.value

    def influences(block: Block) -> Iterator[tuple[str, np.ndarray]]:
        values, variance, starts = parts(block)
        pooled = block.spread(within.value)
        on_within = np.where(starts > 1, variance - pooled, 0) * block.spread(mean.n / within.n)
        squares = (block.over_starts(values) - block.spread(mean.value)) ** 2
        squares *= block.spread(mean.n / (mean.n - 1))
        on_between = squares - pooled / starts - block.spread(weight) * on_within
        yield "between", on_between
        on_share = block.spread(total - within.value) * on_within - pooled * on_between
        yield "share", on_share / block.spread(total**2)

    second = table.average(influences)
    measures = {
        "variance_data": table.measure(np.maximum(between, 0), second["between"].mcse, mean),
        "variance_starts": table.measure(within.value, within.mcse, mean),
        "share_starts": table.measure(within.value / total, second["share"].mcse, mean),
    }
    for measure in measures.values():
        measure.shown = table.has_starts
    return measures


@np.errstate(all="ignore")
def variance_split(runs: pd.DataFrame, metric: str, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """Split a metric's variance between data sets and starts, in each cell of `by`.

    The result has `by`, `measure`, `value`, `mcse`, `n_ok` and `n_failed`. The measures are
    `variance_data`, `variance_starts` and `share_starts`, the starts' share of their sum.
    They are missing for a cell with one start.
    """
    table = Table(runs, names(by), [metric])
    frames = [
        table.cells.assign(
            measure=name, value=m.value, mcse=m.mcse, n_ok=m.runs, n_failed=table.size - m.runs
        )
        for name, m in split(table, partial(table.read, name=metric)).items()
    ]
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)
