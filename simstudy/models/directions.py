"""Where projection pursuit's next term should point: many rough fits, side by side."""

from functools import cache

import numpy as np

from simstudy.models.ridges import unit
from simstudy.models.rows import sample_rows
from simstudy.models.splines import RIDGE, ROUGHNESS, SIZE, nearest_points, tabulated

FIRST_STIFFNESS = 3.0
SCREENING_ROWS = 2000
POINTS = 64  # to which the projections are rounded
RANDOM = 20
SURVIVORS = (8, 4, 2, 2)  # how many directions go on to each step of improvement


def new_direction(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of some promising directions, each improved briefly. `X` has a row an input.

    They are the direction of steepest slope, those of strongest curvature, and random ones.
    """
    rows = sample_rows(len(y), SCREENING_ROWS, rng)
    X, y = X[:, rows], y[rows]
    curvatures, axes = np.linalg.eigh((X * y) @ X.T)
    strongest = axes.T[np.argsort(-np.abs(curvatures))[:3]]
    tried = unit(np.vstack([X @ y + 1e-12, strongest, rng.standard_normal((RANDOM, len(X)))]))
    best, highest = tried[0], -np.inf
    for survivors in (*SURVIVORS, 0):
        explained, coefficients, points, widths = _smooth_each(tried @ X, y)
        ranked = np.argsort(-explained)
        if explained[ranked[0]] > highest:
            best, highest = tried[ranked[0]], explained[ranked[0]]
        if len(kept := ranked[:survivors]):
            values, slopes = (coefficients @ table.T for table in tabulated(POINTS))
            points = points[kept]
            residuals, slopes = y - values.take(points), (slopes / widths).take(points)
            # For uncorrelated inputs of variance 1 this is nearly the Gauss-Newton step.
            step = (slopes * residuals) @ X.T / (np.vecdot(slopes, slopes)[:, None] + 1e-9)
            tried = unit(tried[kept] + step)
    return best


def _smooth_each(z: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """Fit a spline to each row of `z`.

    Returns what each takes off the penalised sum of squares, its coefficients, the points of its
    cases (numbered through all the rows), and its range.
    """
    points, widths = nearest_points(z, POINTS)
    points += np.arange(0, len(z) * POINTS, POINTS)[:, None]
    z[:] = y
    counts, sums = (
        np.bincount(points.ravel(), weights, len(z) * POINTS).reshape(-1, POINTS)
        for weights in (None, z.ravel())
    )
    grams = (counts @ _products()).reshape(-1, SIZE, SIZE) + (FIRST_STIFFNESS * ROUGHNESS + RIDGE)
    moments = sums @ tabulated(POINTS)[0]
    coefficients = np.linalg.solve(grams, moments[..., None])[..., 0]
    return np.vecdot(coefficients, moments), coefficients, points, widths


@cache
def _products() -> np.ndarray:
    """The product of each pair of B-splines, a row a point."""
    values = tabulated(POINTS)[0]
    return (values[:, :, None] * values[:, None]).reshape(POINTS, -1)
