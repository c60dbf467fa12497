"""Sums of penalised cubic splines, each of one variable: projection pursuit's smoother."""

from dataclasses import dataclass

import numpy as np

SEGMENTS = 12
SIZE = SEGMENTS + 3

# Row k holds the coefficients of t**k in the four B-splines that are alive on a segment.
_CUBIC = np.array([[1, 4, 1, 0], [-3, 0, 3, 0], [3, -6, 3, 0], [-1, 3, -3, 1]]) / 6
_SLOPE = _CUBIC[1:] * np.array([[1], [2], [3]])
_SECOND_DIFFERENCES = np.diff(np.eye(SIZE), 2, axis=0)
ROUGHNESS = _SECOND_DIFFERENCES.T @ _SECOND_DIFFERENCES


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


@dataclass(frozen=True)
class Smooth:
    """A penalised least-squares fit of a response on one spline for each column of `z`."""

    basis: Basis
    design: np.ndarray
    stiffness: np.ndarray  # the weight of each term's roughness
    penalty: np.ndarray
    coefficients: np.ndarray
    residuals: np.ndarray

    @property
    def roughness(self) -> np.ndarray:
        return np.vecdot(self.coefficients @ ROUGHNESS, self.coefficients)

    @property
    def objective(self) -> float:
        return float(self.residuals @ self.residuals + self.stiffness @ self.roughness)

    def degrees_of_freedom(self) -> np.ndarray:
        """Each term's share of the trace of the hat matrix."""
        gram = self.design.T @ self.design
        return np.diag(np.linalg.solve(gram + self.penalty, gram)).reshape(-1, SIZE).sum(axis=1)

    def better_stiffness(self, other_parameters: int) -> np.ndarray:
        """One Fellner-Schall step towards the stiffness of highest restricted likelihood."""
        freedom = self.degrees_of_freedom()
        spare = max(len(self.residuals) - freedom.sum() - other_parameters, 1)
        variance = self.residuals @ self.residuals / spare
        straight = 1 + 1 / len(freedom)  # a slope each, and one intercept between them
        curved = np.maximum(freedom - straight, 1e-3)
        return np.clip(variance * curved / np.maximum(self.roughness, 1e-12), 1e-4, 1e5)


def smooth(z: np.ndarray, y: np.ndarray, stiffness: np.ndarray) -> Smooth:
    basis = Basis(z, z.min(axis=0), z.max(axis=0))
    design = basis.design()
    # The small ridge shares out what the terms have in common, such as their intercept.
    penalty = 1e-6 * np.eye(design.shape[1])
    for term, weight in enumerate(stiffness):
        block = slice(term * SIZE, (term + 1) * SIZE)
        penalty[block, block] += weight * ROUGHNESS
    coefficients = np.linalg.solve(design.T @ design + penalty, design.T @ y)
    residuals = y - design @ coefficients
    return Smooth(basis, design, stiffness, penalty, coefficients.reshape(-1, SIZE), residuals)
