"""A frame of runs, grouped into cells so that measures can be averaged over its data sets."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from simstudy.analysis.cells import find_cells, level_text, locate, require
from simstudy.analysis.means import Mean, Measured
from simstudy.analysis.slabs import Slab, by_whole_cells, cut, set_key

Reader = Callable[[Slab], np.ndarray]  # A number for each run, or NaN if the run has none.
Quantities = Callable[[Slab], Iterable[tuple[str, np.ndarray]]]
GIVEN = "given:"  # Before a name, a column that is True where a run gave it, if only as NaN.


class Grouped:
    """Runs in the cells of `by`. Without a `run_status`, those with no `results` failed.

    A frame of estimates has `estimand` in `by`. Its cells' totals are those of `runs`, if given.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        by: Sequence[str],
        results: Sequence[str],
        runs: Grouped | None = None,
    ) -> None:
        require([*by, *results], frame.columns, "column")
        self.frame = frame
        self.cells, cell = find_cells(frame, by)
        self.replicate = _replicates(frame, cell)
        self.slabs = list(cut(frame, by, cell, self.replicate))
        self.size, sets = np.zeros((2, len(self.cells)), np.int64)  # Rows; data sets.
        self.example = np.zeros_like(sets)  # A row of each cell.
        for slab in self.slabs:
            self.size[slab.cells.labels] += slab.cells.sizes
            sets[slab.cells.labels] += slab.cells_of_sets.sizes
            self.example[slab.cells.labels] = slab.rows[slab.cells.first]
        self.has_starts = self.size > sets
        if "run_status" in frame:
            status = frame["run_status"]  # `isin` would need eight bytes a row.
            self.returned = _flags(status == "ok") | _flags(status == "partial")
        else:
            self.returned = _flags(frame[list(results)].notna().any(axis=1)) | (not results)
        self.excluded = _flags(frame["run_excluded"]) if "run_excluded" in frame else None
        self.ok = self.returned if self.excluded is None else self.returned & ~self.excluded
        self.n_ok = self.count(self.ok)
        self.n_excluded = 0 * sets if self.excluded is None else self.count(self.excluded)
        self.total = self.size  # Runs, with those that have no row for the cell's estimand.
        self.shown = np.ones(len(self.cells), bool)
        if "estimand" in by:
            self._count_whole_runs(results, runs)
        self._columns: dict[str, np.ndarray | pd.Series] = {}

    def _count_whole_runs(self, results: Sequence[str], runs: Grouped | None) -> None:
        """A run counts against every estimand of its cell, whether or not it has a row for it."""
        parents, parent = find_cells(self.cells, [n for n in self.cells if n != "estimand"])
        unnamed = self.cells["estimand"].isna().to_numpy()
        found = np.full(len(parents), -1) if runs is None else locate(parents, runs.cells)
        if runs is not None and (found >= 0).all():
            total, excluded = runs.total[found], runs.n_excluded[found]
        elif "replicate" in self.frame:
            total, excluded = self._distinct_runs(parent)
        else:  # The runs are the rows of the fullest estimand, and the rows that name none.
            total, excluded = np.zeros((2, len(parents)), np.int64)
            for counts, rows in ((total, self.size), (excluded, self.n_excluded)):
                np.maximum.at(counts, parent[~unnamed], rows[~unnamed])
                counts[parent[unnamed]] += rows[unnamed]
        self.total = np.maximum(total[parent], self.size)
        absent = self.total - self.size
        self.n_excluded = np.clip(excluded[parent], self.n_excluded, self.n_excluded + absent)
        if unnamed.any():  # Rows that only stand for failed runs are no estimand of their own.
            has_results = np.any([self.gives(name) for name in results], axis=0)
            self.shown = ~unnamed | has_results | (np.bincount(parent)[parent] == 1)

    def _distinct_runs(self, parent: np.ndarray) -> np.ndarray:
        """How many runs each parent cell has among its estimands' rows; how many are excluded."""
        counts = np.zeros((2, parent.max(initial=-1) + 1), np.int64)
        for slab in self.slabs:
            own = slab.spread(parent)
            run = pd.factorize(set_key(own, self.replicate.take(slab.rows)))[0]
            if "start" in self.frame:
                start = pd.factorize(self.frame["start"].take(slab.rows))[0] + 1
                run = pd.factorize(set_key(run, start))[0]
            cell_of_run = np.empty(run.max() + 1, np.intp)
            cell_of_run[run] = own
            np.add.at(counts[0], cell_of_run, 1)
            if self.excluded is not None:
                np.add.at(counts[1], cell_of_run[np.unique(run[self.excluded[slab.rows]])], 1)
        return counts

    def whole_cells(self) -> Iterator[Slab]:
        """Slabs that each have all the runs of some cells, for measures that are not means."""
        return by_whole_cells(self.slabs, self.size, self.replicate)

    def count(self, chosen: np.ndarray) -> np.ndarray:
        """How many of the chosen rows each cell has."""
        if chosen.all():
            return self.size
        counts = np.zeros(len(self.cells), np.int64)
        for slab in self.slabs:
            counts[slab.cells.labels] += slab.cells.sum(chosen.take(slab.rows))
        return counts

    def has(self, name: str) -> bool:
        """Whether the frame knows of this output or metric."""
        return name in self.frame or GIVEN + name in self.frame

    def gives(self, name: str) -> np.ndarray:
        """For each cell, whether it gives this output. If so, a run without it is lost."""
        if not self.has(name):
            return np.zeros(len(self.cells), bool)
        given = _flags(self.frame[name].notna()) if name in self.frame else np.False_
        if GIVEN + name in self.frame:
            given = given | _flags(self.frame[GIVEN + name])
        return self.count(given & self.returned) > 0

    def gives_metric(self, name: str) -> np.ndarray:
        """As `gives`, but a metric that no run has at all is lost in every cell."""
        gives = self.gives(name)
        return gives if GIVEN + name in self.frame or gives.any() else ~gives

    def read(self, slab: Slab, name: str) -> np.ndarray:
        """A column's numbers: NaN for a failed or excluded run, or without such a column."""
        if name not in self.frame:
            return np.full(len(slab.rows), np.nan)
        if name not in self._columns:
            column = self.frame[name]
            self._columns[name] = column.to_numpy() if column.dtype == np.float64 else column
        taken = self._columns[name].take(slab.rows)
        values = taken if isinstance(taken, np.ndarray) else numbers(taken).copy()
        if (self.n_ok < self.size).any():
            values[~self.ok.take(slab.rows)] = np.nan
        return values

    def average(self, quantities: Quantities) -> dict[str, Mean]:
        """Average quantities, given for each run, over the starts and then over the data sets."""
        means: dict[str, Mean] = defaultdict(lambda: Mean(len(self.cells)))
        for slab in self.slabs:
            for name, values in quantities(slab):
                values, runs = (values, None) if slab.sets is None else slab.sets.mean(values)
                means[name].add(slab.cells_of_sets, values, runs)
        return means

    def measured(
        self, value: np.ndarray, mcse: np.ndarray, runs: np.ndarray, gives: np.ndarray
    ) -> Measured:
        """A measure that rests on `runs`. A cell that never `gives` its inputs loses nothing."""
        return Measured(np.where(gives, value, np.nan), mcse, np.where(gives, runs, self.n_ok))

    def name_row(self, row: int) -> str:
        """How a user finds a row: by its place in their file, its replicate, or its number."""
        if "file_row" in self.frame:
            return f"row {self.frame['file_row'].iloc[row]}"
        if "replicate" not in self.frame:
            return f"row {row + 1}"
        keys = ["replicate", "start"] if self.has_starts.any() else ["replicate"]
        return ", ".join(f"{name} {level_text(self.frame[name].iloc[row])}" for name in keys)


def numbers(column: pd.Series) -> np.ndarray:
    """A column as floats, with NaN for null; not a copy where none is needed."""
    if column.dtype == np.float64:
        return column.to_numpy()
    try:
        return column.astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {column.name!r} must hold numbers: {error}") from error


def _flags(column: pd.Series) -> np.ndarray:
    """A column as booleans, with False for null."""
    if column.dtype == bool:
        return column.to_numpy()
    return column.astype("boolean").to_numpy(bool, na_value=False)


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
