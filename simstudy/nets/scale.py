"""Standardising the columns of a table, or the weights that read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simstudy.nets.lanes import Array, read_only


@dataclass(frozen=True)
class Scale:
    """A column x is read as (x - center) / spread + level.

    An input that was constant in training has an infinite spread, so that whatever it holds
    later, it is read as its level. Every other level is 0, and None stands for all zeros.
    """

    center: Array
    spread: Array
    level: Array | None = None

    def __post_init__(self) -> None:
        read_only(self.center, self.spread, self.level)

    @classmethod
    def unit(cls, columns: int) -> Scale:
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def of(cls, table: Array, weights: Array | None, constant: float = np.inf) -> Scale:
        """Means and SDs, with divisor n. A constant column gets the spread `constant`."""
        share = np.full(len(table), 1 / len(table)) if weights is None else weights / weights.sum()
        origin = table[share.argmax()]
        center = origin + sum(w @ block for w, block in _deviations(table, origin, share))
        spread = np.sqrt(sum(w @ block**2 for w, block in _deviations(table, center, share)))
        return cls(center, np.where(spread > 1e-14 * np.abs(center), spread, constant))

    @classmethod
    def raw(cls, table: Array, weights: Array | None) -> Scale:
        """Leaves the columns as they are, but holds each constant one at its value."""
        measured = cls.of(table, weights)
        constant, zeros = measured.constant, np.zeros(table.shape[1])
        level = np.where(constant, measured.center, 0.0) if constant.any() else None
        return cls(zeros, np.where(constant, np.inf, 1.0), level)

    @property
    def constant(self) -> Array:
        return np.isinf(self.spread)

    def rows(self, table: Array) -> Array:
        """The standardised table, with a row for each of its columns."""
        rows = np.subtract(table.T, self.center[:, None], order="C")
        rows /= self.spread[:, None]
        if self.level is not None:
            rows += self.level[:, None]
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
        if self.level is not None:
            folded[..., 0] += np.vecdot(layer[..., 1:], self.level)
        return folded

    def unfold(self, gradient: Array) -> None:
        """Turn a gradient by folded weights into that by the standardised ones, in place."""
        gradient[..., 1:] -= gradient[..., :1] * self.center
        gradient[..., 1:] /= self.spread
        if self.level is not None:
            gradient[..., 1:] += gradient[..., :1] * self.level


def _deviations(table: Array, origin: Array, share: Array) -> Iterator[tuple[Array, Array]]:
    rows = max(2**15 // table.shape[1], 1)
    for first in range(0, len(table), rows):
        yield share[first : first + rows], table[first : first + rows] - origin
