"""Means over data sets, gathered piece by piece. Every measure is a function of such means."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np


class Stretches(NamedTuple):
    """The stretches of equal labels in a sorted array."""

    labels: np.ndarray
    first: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        first = np.flatnonzero(np.r_[len(labels) > 0, labels[1:] != labels[:-1]])
        return cls(labels[first], first, np.diff(first, append=len(labels)))

    def sum(self, values: np.ndarray) -> np.ndarray:
        return np.add.reduceat(values, self.first)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """One value a stretch, repeated for each of its members."""
        return np.repeat(values, self.sizes)

    def extremes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stretch's lowest and highest value, leaving out NaN."""
        return np.fmin.reduceat(values, self.first), np.fmax.reduceat(values, self.first)

    def mean(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each stretch's mean and count, leaving out NaN. A constant's mean is exact."""
        missing = np.isnan(values)
        if missing.any():
            total, count = self.sum(np.where(missing, 0, values)), self.sizes - self.sum(missing)
        else:
            total, count = self.sum(values), self.sizes
        low, high = self.extremes(values)
        return np.where(low == high, low, total / count), count


class Mean:
    """Each cell's mean of one quantity, with one observation a data set."""

    def __init__(self, cells: int) -> None:
        self.n = np.zeros(cells, np.int64)  # Data sets.
        self.runs = np.zeros(cells, np.int64)
        self._mean = np.zeros(cells)
        self._squares = np.zeros(cells)

    def add(self, cells: Stretches, values: np.ndarray, runs: np.ndarray | None) -> None:
        """Take in more data sets, by the stable update of Chan, Golub and LeVeque."""
        mean, n = cells.mean(values)
        deviations = values - cells.spread(mean)
        deviations *= deviations
        if n is not cells.sizes:
            deviations[np.isnan(values)] = 0
        seen = n > 0
        at, mean, squares = cells.labels[seen], mean[seen], cells.sum(deviations)[seen]
        self.runs[cells.labels] += n if runs is None else cells.sum(runs)
        share = n[seen] / (self.n[at] + n[seen])
        step = mean - self._mean[at]
        self._squares[at] += squares + self.n[at] * share * step * step
        self._mean[at] += np.where(np.isfinite(step), step * share, mean)
        self.n[at] += n[seen]

    @property
    def value(self) -> np.ndarray:
        return np.where(self.n > 0, self._mean, np.nan)

    @property
    def variance(self) -> np.ndarray:
        """Between data sets; missing with fewer than two."""
        return np.where(self.n > 1, self._squares / (self.n - 1), np.nan)

    @property
    def mcse(self) -> np.ndarray:
        return np.sqrt(self.variance / self.n)


def root(square: Mean) -> tuple[np.ndarray, np.ndarray]:
    """The square root of a mean, and its MCSE."""
    value = np.sqrt(square.value)
    return value, np.where(value > 0, square.mcse / (2 * value), square.mcse)


def agresti_coull(share: np.ndarray | float, n: np.ndarray) -> np.ndarray:
    """Agresti and Coull's MCSE for a share of n data sets. Unlike the binomial, it is never 0."""
    adjusted = (share * n + 2) / (n + 4)
    return np.sqrt(adjusted * (1 - adjusted) / (n + 4))


@dataclass
class Measured:
    """One measure's numbers, with an entry for every cell."""

    value: np.ndarray
    mcse: np.ndarray
    runs: np.ndarray  # How many went into the value.
    shown: np.ndarray | bool = True  # The cells that report it.
    paired: bool = False  # Whether it compares the cell with its reference.
    cautions: dict[int, str] = field(default_factory=dict)  # By cell.

    def columns(self, total: np.ndarray, excluded: np.ndarray) -> dict[str, np.ndarray]:
        """The numbers and counts as a summary has them, given each cell's runs."""
        return {
            "value": self.value,
            "mcse": np.where(np.isfinite(self.value) & np.isfinite(self.mcse), self.mcse, np.nan),
            "n_ok": self.runs,
            "n_failed": total - self.runs - excluded,
            "n_excluded": excluded,
        }
