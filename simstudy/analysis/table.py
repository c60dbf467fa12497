"""A frame of runs, arranged so that measures can be averaged over its data sets.

The rows are visited in blocks, each with all the runs of some replicates. Starts are averaged and
methods are paired inside a block, so that temporaries stay small however long the frame is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from simstudy.analysis.cells import find_cells, require
from simstudy.analysis.means import Mean, Measure, Segments

BLOCK_ROWS = 1 << 16
MAX_BLOCKS = 255


class Block:
    """The runs of some replicates, sorted by cell, replicate and start."""

    def __init__(self, rows: np.ndarray, cell: np.ndarray, replicate: np.ndarray) -> None:
        self.rows = rows.astype(np.int32)
        self.cells = self.cells_of_sets = Segments.of(cell)
        self.sets: Segments | None = None  # Needed only where a data set has several runs.
        sets = Segments.of(set_key(cell, replicate))
        if len(sets.first) < len(rows):
            self.sets, self.cells_of_sets = sets, Segments.of(cell[sets.first])

    def spread(self, by_cell: np.ndarray) -> np.ndarray:
        """For each run, its cell's value."""
        return self.cells.spread(by_cell[self.cells.labels])

    def over_starts(self, values: np.ndarray) -> np.ndarray:
        """For each run, the mean of its data set's starts."""
        return values if self.sets is None else self.sets.spread(self.sets.mean(values)[0])

    def starts(self, values: np.ndarray) -> np.ndarray:
        """For each run, how many starts of its data set have a value."""
        present = np.where(np.isnan(values), 0, 1)
        return present if self.sets is None else self.sets.spread(self.sets.sum(present))


Quantities = Callable[[Block], Iterable[tuple[str, np.ndarray]]]


def set_key(cell: np.ndarray, replicate: np.ndarray) -> np.ndarray:
    """One sortable number for a cell's data set."""
    return (cell.astype(np.int64) << 32) | replicate


class Table:
    """Runs in the cells of `by`. Without a `run_status`, those with no `results` failed."""

    def __init__(self, frame: pd.DataFrame, by: Sequence[str], results: Sequence[str]) -> None:
        require([*by, *results], frame.columns, "column")
        self.frame = frame
        self.cells, cell = find_cells(frame, by)
        self.replicate = _replicates(frame, cell)
        self.blocks = list(self._blocks(cell))
        self.size = self.count(np.ones(len(frame), bool))
        if "run_status" in frame:
            self.keep(frame["run_status"].isin(["ok", "partial"]).to_numpy(bool, na_value=False))
        else:
            self.keep(frame[list(results)].notna().any(axis=1).to_numpy(bool) | (not results))
        sets = np.zeros_like(self.size)
        for block in self.blocks:
            sets[block.cells.labels] += block.cells_of_sets.sizes
        self.has_starts = self.size > sets

    def _blocks(self, cell: np.ndarray) -> Iterator[Block]:
        count = min(len(cell) // BLOCK_ROWS + 1, MAX_BLOCKS)
        width = np.int64(self.replicate.max(initial=0)) // count + 1
        number = np.empty(len(cell), np.uint8)
        np.floor_divide(self.replicate, width, out=number, casting="unsafe")
        for wanted in range(count):
            rows = np.flatnonzero(number == wanted)
            if len(rows):
                yield self._block(rows, cell)

    def _block(self, rows: np.ndarray, cell: np.ndarray) -> Block:
        key = set_key(cell[rows], self.replicate[rows])
        order = np.argsort(key, kind="stable")
        rows, key = rows[order], key[order]
        repeated = key[1:] == key[:-1]
        if repeated.any() and "start" in self.frame:
            start = pd.factorize(self.frame["start"].take(rows), sort=True)[0]
            order = np.lexsort((start, key))
            rows, start = rows[order], start[order]
            repeated &= start[1:] == start[:-1]
        if repeated.any():
            row = self.frame.iloc[rows[repeated.argmax()]]
            where = ", ".join(f"{name}={row[name]}" for name in [*self.cells, "replicate"])
            raise ValueError(
                f"Several rows have {where}. Group by every column that tells them apart."
            )
        return Block(rows, cell[rows], self.replicate[rows])

    def keep(self, ok: np.ndarray) -> None:
        """From now on, only these rows count as successful runs."""
        self.ok, self.n_ok = ok, self.count(ok)

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen rows each cell has."""
        counts = np.zeros(len(self.cells), np.int64)
        for block in self.blocks:
            counts[block.cells.labels] += block.cells.sum(chosen.take(block.rows))
        return counts

    def totals(self) -> tuple[np.ndarray, np.ndarray]:
        """How many runs each cell had, and which cells to show.

        Among estimates, a failed run has one row, with no estimand, and counts against them all.
        """
        if "estimand" not in self.cells:
            return self.size, np.ones(len(self.cells), bool)
        method = find_cells(self.cells, [name for name in self.cells if name != "estimand"])[1]
        unnamed = self.cells["estimand"].isna().to_numpy()
        failed = np.bincount(method, np.where(unnamed, self.size - self.n_ok, 0)).astype(np.int64)
        only_failures = unnamed & (self.n_ok == 0) & (np.bincount(method)[method] > 1)
        return self.size + np.where(unnamed, 0, failed[method]), ~only_failures

    def read(self, block: Block, name: str) -> np.ndarray:
        """A column's numbers for the block: NaN for a failed run, or without such a column."""
        if name not in self.frame:
            return np.full(len(block.rows), np.nan)
        column = self.frame[name]
        if column.dtype == np.float64:
            values = column.to_numpy().take(block.rows)
        else:
            values = numbers(column.take(block.rows)).copy()
        if (self.n_ok < self.size).any():
            values[~self.ok.take(block.rows)] = np.nan
        return values

    def average(self, quantities: Quantities) -> dict[str, Mean]:
        """Average quantities, given for each run, over the starts and then over the data sets."""
        means: dict[str, Mean] = defaultdict(lambda: Mean(len(self.cells)))
        for block in self.blocks:
            for name, values in quantities(block):
                values, runs = (values, None) if block.sets is None else block.sets.mean(values)
                means[name].add(block.cells_of_sets, values, runs)
        return means

    def measure(self, value: np.ndarray, mcse: np.ndarray, basis: Mean) -> Measure:
        """A measure that rests on the runs of `basis`. Lacking its inputs is no failure."""
        return Measure(value, mcse, np.where(basis.runs > 0, basis.runs, self.n_ok))


def numbers(column: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for null; not a copy where none is needed."""
    if column.dtype == np.float64:
        return column.to_numpy()
    try:
        return column.astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} must hold numbers: {error}") from error


def _replicates(frame: pd.DataFrame, cell: np.ndarray) -> np.ndarray:
    """Each row's data set as a small count. Without a column, a cell's rows are taken in order."""
    if "replicate" not in frame:
        return pd.Series(cell).groupby(cell).cumcount().to_numpy(np.int32)
    column = frame["replicate"]
    if column.hasnans:
        raise ValueError("Some rows have no replicate, so their data set is unknown.")
    if column.dtype.kind == "i" and column.between(0, len(frame)).all():
        return column.to_numpy(getattr(column.dtype, "numpy_dtype", None))
    return pd.factorize(column, sort=True)[0].astype(np.int32)
