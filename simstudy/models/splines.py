"""Sums of penalised cubic splines, each of one variable: projection pursuit's smoother."""

from collections.abc import Iterable
from functools import cache, cached_property
from typing import Self

import numpy as np

SEGMENTS = 12
SIZE = SEGMENTS + 3

# Row k holds the coefficients of t**k in the four B-splines that are alive on a segment.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_SLOPE = _CUBIC[1:] * np.array([[1], [2], [3]])
_SECOND_DIFFERENCES = np.diff(np.eye(SIZE), 2, axis=0)
ROUGHNESS = _SECOND_DIFFERENCES.T @ _SECOND_DIFFERENCES
RIDGE = 1e-6 * np.eye(SIZE)  # shares out what the terms have in common, such as their intercept


class Basis:
    """Evenly spaced B-splines between `low` and `high`, continued as straight lines beyond.

    `z` has a column a term. Coefficients have a row a term.
    """

    def __init__(self, z: np.ndarray, low: np.ndarray, high: np.ndarray) -> None:
        self.scale = SEGMENTS / np.where(high > low, high - low, 1.0)
        position = (z - low) * self.scale
        inside = np.clip(position, 0, SEGMENTS)
        segment = np.minimum(inside.astype(np.intp), SEGMENTS - 1)
        t = inside - segment
        powers = np.stack([np.ones_like(t), t, t * t, t * t * t], axis=-1).reshape(-1, 4)
        self._slopes = (powers[:, :3] @ _SLOPE).reshape(*z.shape, 4)
        self._values = (powers @ _CUBIC).reshape(*z.shape, 4)
        self._values += self._slopes * (position - inside)[..., None]
        self._columns = (segment + SIZE * np.arange(z.shape[1]))[..., None] + np.arange(4)

    def design(self) -> np.ndarray:
        rows, terms, _ = self._columns.shape
        matrix = np.zeros((rows, terms * SIZE))
        matrix[np.arange(rows)[:, None, None], self._columns] = self._values
        return matrix

    def values(self, coefficients: np.ndarray) -> np.ndarray:
        return np.vecdot(self._values, coefficients.ravel()[self._columns])

    def slopes(self, coefficients: np.ndarray) -> np.ndarray:
        return np.vecdot(self._slopes, coefficients.ravel()[self._columns]) * self.scale


@cache
def tabulated(points: int) -> tuple[np.ndarray, np.ndarray]:
    """The B-splines' values and slopes at evenly spaced points from 0 to 1, a row a point."""
    basis = Basis(np.linspace(0, 1, points)[:, None], np.zeros(1), np.ones(1))
    return basis.design(), np.hstack([basis.slopes(unit) for unit in np.eye(SIZE)])


def nearest_points(z: np.ndarray, points: int) -> tuple[np.ndarray, np.ndarray]:
    """Round each row of `z`, which is overwritten, to evenly spaced points over its range.

    Returns the number of each cell's point, and each row's range. Looking the B-splines up at
    those points is several times as quick as computing them.
    """
    low = z.min(axis=1, keepdims=True)
    width = z.max(axis=1, keepdims=True) - low
    width[width == 0] = 1.0
    z -= low - width / (2 * (points - 1))
    z *= (points - 1) / width
    return z.astype(np.intp), width


class Smooth:
    """A penalised least-squares fit of a response on one spline a term.

    It is made from the products of the design with itself (`gram`) and with the response
    (`moments`), and the response's sum of squares. `stiffness` weighs each term's roughness.
    """

    def __init__(
        self, gram: np.ndarray, moments: np.ndarray, total: float, stiffness: np.ndarray
    ) -> None:
        self.gram, self.moments, self.total, self.stiffness = gram, moments, total, stiffness
        self.penalised = gram.copy()
        for term, weight in enumerate(stiffness.tolist()):
            block = slice(term * SIZE, (term + 1) * SIZE)
            self.penalised[block, block] += weight * ROUGHNESS + RIDGE
        flat = np.linalg.solve(self.penalised, moments)
        self.coefficients = flat.reshape(-1, SIZE)
        self.roughness = np.vecdot(self.coefficients @ ROUGHNESS, self.coefficients)
        self.squared_error = max(total - float(flat @ (2 * moments - gram @ flat)), 0.0)
        self.objective = self.squared_error + float(stiffness @ self.roughness)

    @classmethod
    def of(cls, blocks: Iterable[tuple[np.ndarray, np.ndarray]], stiffness: np.ndarray) -> Self:
        """From the design and the response, a block of rows at a time."""
        size = SIZE * len(stiffness)
        gram, moments, total = np.zeros((size, size)), np.zeros(size), 0.0
        for design, y in blocks:
            gram += design.T @ design
            moments += y @ design
            total += y @ y
        return cls(gram, moments, total, stiffness)

    @cached_property
    def inverse(self) -> np.ndarray:
        return np.linalg.inv(self.penalised)

    def degrees_of_freedom(self) -> np.ndarray:
        """Each term's share of the trace of the hat matrix."""
        return np.vecdot(self.inverse, self.gram).reshape(-1, SIZE).sum(axis=1)

    def retuned(self, spare_rows: int) -> Self:
        """After one Fellner-Schall step towards the stiffness of highest restricted likelihood.

        `spare_rows` is the number of rows, less any parameters beside the splines'.
        """
        freedom = self.degrees_of_freedom()
        variance = self.squared_error / max(spare_rows - freedom.sum(), 1)
        straight = 1 + 1 / len(freedom)  # a slope each, and one intercept between them
        curved = np.maximum(freedom - straight, 1e-3)
        stiffness = (variance * curved / np.maximum(self.roughness, 1e-12)).clip(1e-4, 1e5)
        return type(self)(self.gram, self.moments, self.total, stiffness)
