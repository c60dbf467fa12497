"""Standardising the columns of a table, or the weights that read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.nets.lanes import Array, read_only


@dataclass(frozen=True)
class Scale:
    """The centre and spread of each column."""

    center: Array
    spread: Array

    def __post_init__(self) -> None:
        read_only(self.center, self.spread)

    @classmethod
    def unit(cls, columns: int) -> "Scale":
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def of(cls, table: Array, weights: Array | None) -> "Scale":
        """Means and SDs, with divisor n. A constant column is only centred."""
        share = np.full(len(table), 1 / len(table)) if weights is None else weights / weights.sum()
        origin = table[share.argmax()]
        center = origin + sum(w @ block for w, block in _deviations(table, origin, share))
        spread = np.sqrt(sum(w @ block**2 for w, block in _deviations(table, center, share)))
        return cls(center, np.where(spread > 1e-14 * np.abs(center), spread, 1.0))

    def rows(self, table: Array) -> Array:
        """The standardised table, with a row for each of its columns."""
        rows = np.subtract(table.T, self.center[:, None], order="C")
        rows /= self.spread[:, None]
        return rows

    @cached_property
    def foldable(self) -> bool:
        """Whether `fold` keeps 12 digits: it subtracts the centres after the product."""
        return bool((np.abs(self.center) < 1e4 * self.spread).all())

    def fold(self, layer: Array) -> Array:
        """Weights that do to the raw columns what `layer` does to the standardised ones."""
        folded = layer.copy()
        folded[..., 1:] /= self.spread
        folded[..., 0] -= np.vecdot(folded[..., 1:], self.center)
        return folded

    def unfold(self, gradient: Array) -> None:
        """Turn a gradient by folded weights into that by the standardised ones, in place."""
        gradient[..., 1:] -= gradient[..., :1] * self.center
        gradient[..., 1:] /= self.spread


def _deviations(table: Array, origin: Array, share: Array) -> Iterator[tuple[Array, Array]]:
    rows = max(2**15 // table.shape[1], 1)
    for first in range(0, len(table), rows):
        yield share[first : first + rows], table[first : first + rows] - origin
