"""Projection pursuit's fit for given directions, and the steps that improve the directions."""

from collections.abc import Iterator

import numpy as np

from simstudy.models.rows import blocks
from simstudy.models.splines import SIZE, Smooth, nearest_points, tabulated

POINTS = 4096  # to which the projections are rounded
SETTLED = 1e-3  # a smaller relative change in the squared error ends the steps


class Ridges:
    """A sum of splines of the projections of `X` on `directions`, fitted to `y`.

    `X` has a row an input and `directions` a row a term.
    """

    def __init__(
        self, X: np.ndarray, y: np.ndarray, directions: np.ndarray, stiffness: np.ndarray
    ) -> None:
        self.X, self.y, self.directions = X, y, directions
        self.points, self.widths = nearest_points(directions @ X, POINTS)
        self.smooth = Smooth.of(((design, y[rows]) for rows, design in self._designs()), stiffness)

    @property
    def free_parameters(self) -> int:
        """How many parameters the directions have. Each loses one, since its length is 1."""
        return self.directions.size - len(self.directions)

    def residuals(self) -> np.ndarray:
        flat = self.smooth.coefficients.ravel()
        return self.y - np.concatenate([design @ flat for _, design in self._designs()])

    def cross_validation_score(self) -> float:
        """Generalised cross-validation. Parameters count twice, as directions are searched for."""
        used = 2 * (self.smooth.degrees_of_freedom().sum() + self.free_parameters)
        spare = 1 - used / len(self.y)
        return (self.smooth.squared_error / len(self.y) + 1e-6) / spare**2 if spare > 0 else np.inf

    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """The curvature and gradient for the directions, with the splines profiled out."""
        coefficients, size = self.smooth.coefficients, self.directions.size
        per_unit = coefficients / self.widths
        curvature, gradient = np.zeros((size, size)), np.zeros(size)
        cross = np.zeros((size, coefficients.size))
        for rows, design in self._designs():
            points = self.points[:, rows]
            slopes = np.matvec(tabulated(POINTS)[1].take(points, axis=0), per_unit)
            jacobian = (slopes[:, None] * self.X[:, rows]).reshape(size, -1)
            curvature += jacobian @ jacobian.T
            cross += jacobian @ design
            gradient += jacobian @ (self.y[rows] - design @ coefficients.ravel())
        return curvature - cross @ np.linalg.solve(self.smooth.penalised, cross.T), gradient

    def _designs(self) -> Iterator[tuple[slice, np.ndarray]]:
        for rows in blocks(len(self.y)):
            values = tabulated(POINTS)[0].take(self.points[:, rows].T, axis=0)
            yield rows, values.reshape(-1, len(self.directions) * SIZE)


def refine(fit: Ridges, max_iter: int) -> tuple[Ridges, int]:
    """Alternate damped Gauss-Newton steps with updates of the stiffness; count the steps."""
    damping, steps, identity = 1e-2, 0, np.eye(fit.directions.size)
    while steps < max_iter:
        steps += 1
        before = fit.smooth.squared_error
        curvature, gradient = fit.normal_equations()
        typical = curvature.trace() / len(curvature) + 1e-9
        for _ in range(6):
            step = np.linalg.solve(curvature + damping * typical * identity, gradient)
            if step @ gradient < SETTLED / 10 * before:  # it promises next to nothing
                break
            moved = unit(fit.directions + step.reshape(fit.directions.shape))
            trial = Ridges(fit.X, fit.y, moved, fit.smooth.stiffness)
            if trial.smooth.objective < fit.smooth.objective:
                fit, damping = trial, max(damping / 5, 1e-8)
                break
            damping *= 8
        fit.smooth = fit.smooth.retuned(len(fit.y) - fit.free_parameters)
        if abs(before - fit.smooth.squared_error) < SETTLED * before + 1e-9:
            break
    return fit, steps


def unit(rows: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1, unless it is zero."""
    lengths = np.sqrt(np.vecdot(rows, rows))[:, None]
    return rows / np.where(lengths > 0, lengths, 1.0)
