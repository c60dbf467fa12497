"""Comparisons of two cells on the data sets where both succeeded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.cells import find_cells, first_of, matching, names, require
from simstudy.analysis.means import Mean, Measure
from simstudy.analysis.table import Block, Table, set_key

MAX_LEVELS = 200


class Pairing:
    """Pairs each cell's data sets with those of its `reference` cell, which is -1 for none."""

    def __init__(self, table: Table, reference: np.ndarray, shown: np.ndarray) -> None:
        if "replicate" not in table.frame:  # Position pairs rows only if none is missing.
            reference = np.where(table.size == table.size[reference], reference, -1)
        self.table, self.reference, self.shown = table, reference, shown
        self._mates = {block: self._match(block, reference) for block in table.blocks}

    def _match(self, block: Block, reference: np.ndarray) -> np.ndarray:
        replicate = self.table.replicate.take(block.rows)
        own = set_key(block.cells.spread(block.cells.labels), replicate)
        wanted = set_key(block.spread(reference), replicate)
        mates = np.searchsorted(own, wanted)
        return np.where(own.take(mates, mode="clip") == wanted, mates, -1).astype(np.int32)

    def other(self, block: Block, values: np.ndarray) -> np.ndarray:
        """For each run, the reference's mean on the same data set; NaN if either has no value."""
        other = np.append(block.over_starts(values), np.nan).take(self._mates[block])
        other[np.isnan(values)] = np.nan
        return other

    def difference(self, read: Callable[[Block], np.ndarray]) -> Measure:
        """The mean of what `read` gives, less the reference's."""

        def quantities(block: Block) -> Iterator[tuple[str, np.ndarray]]:
            values = read(block)
            own = np.where(np.isnan(values), np.nan, block.over_starts(values))
            yield "difference", own - self.other(block, values)

        mean = self.table.average(quantities)["difference"]
        return self.measure(mean.value, mean.mcse, mean)

    def measure(self, value: np.ndarray, mcse: np.ndarray, basis: Mean) -> Measure:
        """A paired measure. A run whose mate failed is lost to it, and counts as failed."""

        def both_ok(block: Block) -> Iterator[tuple[str, np.ndarray]]:
            yield "ok", self.other(block, np.where(self.table.ok.take(block.rows), 0.0, np.nan))

        runs = basis.runs
        if not runs.all():
            paired = np.where(runs > 0, runs, self.table.average(both_ok)["ok"].runs)
            runs = np.where(self.reference >= 0, paired, self.table.n_ok)
        return Measure(value, mcse, runs, self.shown)


@np.errstate(all="ignore")
def paired_differences(
    runs: pd.DataFrame,
    metric: str,
    between: str | Sequence[str] = "method",
    *,
    by: str | Sequence[str] = (),
    reference: Any = None,
) -> pd.DataFrame:
    """Mean differences in a metric between methods or levels, paired by replicate.

    `between` names the column, or the columns, whose levels are compared, within each combination
    of `by`. `metric` is a column, or "mse" for the squared error of `estimate`. Every level is
    compared with `reference` (a level, or a dict of them), or else with each level before it.

    The result has `by`, `between`, a `versus_` column for each of `between`, and `value` (the
    level less the one it is set against), `mcse`, `n_ok` and `n_failed`.
    """
    between = names(between)
    by = [name for name in names(by) if name not in between]
    squared_error = metric == "mse" and metric not in runs
    if squared_error:
        require(["truth"], runs.columns, "column")
    table = Table(runs, by + between, ["estimate" if squared_error else metric])
    read = partial(_squared_error, table) if squared_error else partial(table.read, name=metric)
    total, real = table.totals()
    frames = []
    for versus, shown in _comparisons(table.cells, by, between, reference):
        found = Pairing(table, versus, shown).difference(read)
        others = table.cells[between].take(versus).add_prefix("versus_").reset_index(drop=True)
        frame = table.cells.join(others).assign(
            value=found.value, mcse=found.mcse, n_ok=found.runs, n_failed=total - found.runs
        )
        frames.append(frame[shown & real])
    return pd.concat(frames).sort_index(kind="stable").reset_index(drop=True)


def _squared_error(table: Table, block: Block) -> np.ndarray:
    error = table.read(block, "estimate") - table.read(block, "truth")
    return np.where(np.isfinite(error), error**2, np.nan)


def _comparisons(
    cells: pd.DataFrame, by: list[str], between: list[str], reference: Any
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rounds of comparisons: each cell's reference, and the cells that take part."""
    family, own = find_cells(cells, by)[1], np.arange(len(cells))
    if reference is not None:
        eligible = matching(cells, between, reference)
        if not eligible.any():
            if not isinstance(reference, Mapping):
                column = "method" if "method" in between else between[0]
                require([reference], cells[column].dropna().tolist(), column)
            raise ValueError(f"No run has the reference's levels {reference}.")
        versus = first_of(family, eligible)
        yield versus, (versus >= 0) & (versus != own)
        return
    levels = int(np.bincount(family).max(initial=0))
    if levels > MAX_LEVELS:
        raise ValueError(
            f"All pairs of {levels:,} levels are too many (the limit is {MAX_LEVELS} levels). "
            "Name a reference."
        )
    first = first_of(family, np.ones(len(cells), bool))
    for offset in range(max(levels - 1, 1)):
        later = first + offset < own
        yield np.where(later, first + offset, -1), later
