"""Slabs: pieces of a frame of runs, small enough that temporaries stay small.

A slab has all the runs of some replicates, so starts are averaged and methods are paired inside it.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from simstudy.analysis.means import Stretches

SLAB_ROWS = 1 << 16
MAX_SLABS = 255


class Slab:
    """Some rows, sorted by cell, replicate and start. With one start, `replicate` may be None."""

    def __init__(self, rows: np.ndarray, cell: np.ndarray, replicate: np.ndarray | None) -> None:
        self.rows = rows.astype(np.int32, copy=False)
        self.cells = self.cells_of_sets = Stretches.of(cell)
        self.sets: Stretches | None = None  # Needed only where a data set has several runs.
        if replicate is not None:
            sets = Stretches.of(set_key(cell, replicate))
            self.sets, self.cells_of_sets = sets, Stretches.of(cell[sets.first])

    @property
    def cell(self) -> np.ndarray:
        """For each run, its cell."""
        return self.cells.spread(self.cells.labels)

    def spread(self, by_cell: np.ndarray) -> np.ndarray:
        """For each run, its cell's value."""
        return self.cells.spread(by_cell[self.cells.labels])

    def over_starts(self, values: np.ndarray) -> np.ndarray:
        """For each run, the mean of its data set's starts."""
        return values if self.sets is None else self.sets.spread(self.sets.mean(values)[0])

    def within(self, values: np.ndarray) -> np.ndarray:
        """For each run with a value, the mean square of its data set's starts about their mean."""
        squares = self.over_starts((values - self.over_starts(values)) ** 2)
        return np.where(np.isnan(values), np.nan, squares)

    def starts(self, values: np.ndarray) -> np.ndarray:
        """For each run, how many starts of its data set have a value."""
        present = np.where(np.isnan(values), 0, 1)
        return present if self.sets is None else self.sets.spread(self.sets.sum(present))


def set_key(cell: np.ndarray, replicate: np.ndarray) -> np.ndarray:
    """One sortable number for a cell's data set."""
    return (cell.astype(np.int64) << 32) | replicate


def cut(
    frame: pd.DataFrame, by: Sequence[str], cell: np.ndarray, replicate: np.ndarray
) -> Iterator[Slab]:
    """Cut a frame into slabs by replicate. Two rows for one run are refused."""
    count = min(len(cell) // SLAB_ROWS + 1, MAX_SLABS)
    width = np.int64(replicate.max(initial=0)) // count + 1
    number = np.empty(len(cell), np.uint8)
    np.floor_divide(replicate, width, out=number, casting="unsafe")
    for wanted in range(count):
        rows = np.flatnonzero(number == wanted)
        if not len(rows):
            continue
        key = set_key(cell[rows], replicate[rows])
        order = np.argsort(key, kind="stable")
        rows, key = rows[order], key[order]
        repeated = key[1:] == key[:-1]
        has_starts = repeated.any()
        if has_starts and "start" in frame:
            start = pd.factorize(frame["start"].take(rows), sort=True)[0]
            order = np.lexsort((start, key))
            rows, start = rows[order], start[order]
            repeated &= start[1:] == start[:-1]
        if repeated.any():
            row = frame.iloc[rows[repeated.argmax()]]
            where = ", ".join(f"{name}={row[name]}" for name in [*by, "replicate"])
            raise ValueError(
                f"Several rows have {where}. Group by every column that tells them apart."
            )
        yield Slab(rows, cell[rows], replicate[rows] if has_starts else None)


def by_whole_cells(slabs: list[Slab], size: np.ndarray, replicate: np.ndarray) -> Iterator[Slab]:
    """The same rows, cut the other way: each slab has all the runs of some cells."""
    if len(slabs) < 2:
        yield from slabs
        return
    has_starts = any(slab.sets is not None for slab in slabs)
    bounds = np.append(Stretches.of((np.cumsum(size) - size) // SLAB_ROWS).first, len(size))
    edges = [
        np.append(slab.cells.first, len(slab.rows))[np.searchsorted(slab.cells.labels, bounds)]
        for slab in slabs
    ]
    for piece, (first, last) in enumerate(pairwise(bounds)):
        spans = [(slab, *edge[piece : piece + 2]) for slab, edge in zip(slabs, edges, strict=True)]
        rows = np.concatenate([slab.rows[low:high] for slab, low, high in spans])
        if last - first > 1:
            cells = [_cells_between(slab, first, last) for slab in slabs]
            rows = rows[np.argsort(np.concatenate(cells), kind="stable")]
        cell = np.repeat(np.arange(first, last, dtype=np.int32), size[first:last])
        yield Slab(rows, cell, replicate.take(rows) if has_starts else None)


def _cells_between(slab: Slab, first: int, last: int) -> np.ndarray:
    low, high = np.searchsorted(slab.cells.labels, [first, last])
    return np.repeat(slab.cells.labels[low:high], slab.cells.sizes[low:high])
