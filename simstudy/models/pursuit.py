"""Projection pursuit regression (Friedman and Stuetzle, 1981)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import column_or_1d, gen_batches

from simstudy.models.settings import read_seed
from simstudy.models.splines import Basis, Smooth, smooth
from simstudy.models.table import learn_inputs, read_inputs, read_response
from simstudy.nets.checks import check_count
from simstudy.nets.scale import Scale

FIRST_STIFFNESS = 3.0
SCREENING_ROWS = 2000


class ProjectionPursuit(RegressorMixin, BaseEstimator):
    """A sum of smooth functions of linear combinations of the inputs.

    Terms are added one at a time. After each, all directions move together by Gauss-Newton
    steps, and restricted likelihood sets the smoothness of each ridge function.

    Parameters
    ----------
    terms : the number of ridge functions; None adds terms, up to `max_terms`, while generalised
        cross-validation improves.
    max_iter : the most Gauss-Newton steps after a term is added.
    random_state : seeds the random directions among those tried for a new term.

    Attributes
    ----------
    directions_ : a unit vector for each term, in the units of the inputs.
    n_iter_ : the Gauss-Newton steps taken after the last term was added.
    """

    def __init__(
        self,
        terms: int | None = None,
        *,
        max_terms: int = 5,
        max_iter: int = 30,
        random_state: Any = None,
    ) -> None:
        self.terms = terms
        self.max_terms = max_terms
        self.max_iter = max_iter
        self.random_state = random_state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coefficients_")

    def fit(self, X: Any, y: Any) -> Self:
        terms = self.max_terms if self.terms is None else self.terms
        terms = check_count("max_terms" if self.terms is None else "terms", terms, 1)
        check_count("max_iter", self.max_iter, 1)
        X = learn_inputs(self, X)
        y = column_or_1d(read_response(y, len(X)), warn=True)
        self.centre_, whitening = _whitening(X)
        self.intercept_, spread = y.mean(), y.std() or 1.0
        white = (X - self.centre_) @ whitening
        directions, fit = self._pursue(white, (y - self.intercept_) / spread, terms)
        directions = whitening @ directions
        self.directions_ = _unit(directions).T
        z = (X - self.centre_) @ self.directions_.T
        self.ranges_ = z.min(axis=0), z.max(axis=0)
        self.coefficients_ = fit.coefficients * spread
        return self

    def ridge_functions(self, X: Any) -> np.ndarray:
        """Each term's contribution, a column a term. With `intercept_` they sum to `predict`."""
        X = read_inputs(self, X)
        values = np.empty((len(X), len(self.directions_)))
        for rows in gen_batches(len(X), 4096):
            z = (X[rows] - self.centre_) @ self.directions_.T
            values[rows] = Basis(z, *self.ranges_).values(self.coefficients_)
        return values

    def predict(self, X: Any) -> np.ndarray:
        return self.ridge_functions(X).sum(axis=1) + self.intercept_

    def _pursue(self, X: np.ndarray, y: np.ndarray, terms: int) -> tuple[np.ndarray, Smooth]:
        rng = np.random.default_rng(read_seed(self.random_state))
        directions, stiffness, residuals = np.empty((X.shape[1], 0)), np.empty(0), y
        score = np.inf
        for term in range(terms):
            grown, trial, steps = _refine(
                X,
                y,
                np.hstack([directions, _new_direction(X, residuals, rng)]),
                np.append(stiffness, FIRST_STIFFNESS),
                self.max_iter,
            )
            previous, score = score, _cross_validation_score(trial, grown)
            if self.terms is None and term > 0 and score >= 0.98 * previous:
                break
            directions, fit, self.n_iter_ = grown, trial, steps
            stiffness, residuals = fit.stiffness, fit.residuals
        return directions, fit


def _whitening(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a linear map to uncorrelated inputs of variance 1, less any redundant ones."""
    scale = Scale.of(X, None)
    scaled = scale.rows(X)
    variances, axes = np.linalg.eigh(scaled @ scaled.T / len(X))
    kept = variances > 1e-10
    if not kept.any():
        return scale.center, np.zeros((X.shape[1], 1))
    return scale.center, axes[:, kept] / np.sqrt(variances[kept]) / scale.spread[:, None]


def _new_direction(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The best of a few promising directions, each improved briefly.

    They are the direction of steepest slope, those of strongest curvature, and random ones.
    """
    rows = rng.permutation(len(X))[:SCREENING_ROWS] if len(X) > SCREENING_ROWS else slice(None)
    X, y = X[rows], y[rows]
    curvatures, axes = np.linalg.eigh((X.T * y) @ X)
    strongest = axes[:, np.argsort(-np.abs(curvatures))[:3]]
    random = rng.standard_normal((X.shape[1], 12))
    tried = _unit(np.column_stack([X.T @ y + 1e-12, strongest, random]))
    stiffness = np.array([FIRST_STIFFNESS])
    ranked = sorted(tried.T[..., None], key=lambda w: smooth(X @ w, y, stiffness).objective)
    improved = [_refine(X, y, direction, stiffness, 3) for direction in ranked[:3]]
    return min(improved, key=lambda result: result[1].objective)[0]


def _refine(
    X: np.ndarray, y: np.ndarray, directions: np.ndarray, stiffness: np.ndarray, max_iter: int
) -> tuple[np.ndarray, Smooth, int]:
    """Alternate damped Gauss-Newton steps with updates of the stiffness."""
    fit = smooth(X @ directions, y, stiffness)
    damping, steps = 1e-2, 0
    while steps < max_iter:
        steps += 1
        before = fit.residuals @ fit.residuals
        curvature, gradient = _linearise(X, fit)
        for _ in range(6):
            ridge = damping * (curvature.trace() / len(curvature) + 1e-9) * np.eye(len(curvature))
            step = np.linalg.solve(curvature + ridge, gradient).reshape(-1, X.shape[1]).T
            moved = _unit(directions + step)
            trial = smooth(X @ moved, y, fit.stiffness)
            if trial.objective < fit.objective:
                directions, fit, damping = moved, trial, max(damping / 5, 1e-8)
                break
            damping *= 8
        fit = smooth(X @ directions, y, fit.better_stiffness(_free_parameters(directions)))
        if abs(before - fit.residuals @ fit.residuals) < 1e-3 * before + 1e-9:
            break
    return directions, fit, steps


def _linearise(X: np.ndarray, fit: Smooth) -> tuple[np.ndarray, np.ndarray]:
    """The normal equations for the directions, with the spline coefficients profiled out."""
    slopes = fit.basis.slopes(fit.coefficients)
    jacobian = (slopes[:, :, None] * X[:, None, :]).reshape(len(X), -1)
    cross = fit.design.T @ jacobian
    absorbed = cross.T @ np.linalg.solve(fit.design.T @ fit.design + fit.penalty, cross)
    return jacobian.T @ jacobian - absorbed, jacobian.T @ fit.residuals


def _cross_validation_score(fit: Smooth, directions: np.ndarray) -> float:
    """Generalised cross-validation; a parameter counts twice, as directions are searched for."""
    used = 2 * (fit.degrees_of_freedom().sum() + _free_parameters(directions))
    spare = 1 - used / len(fit.residuals)
    return (np.mean(fit.residuals**2) + 1e-6) / spare**2 if spare > 0 else np.inf


def _free_parameters(directions: np.ndarray) -> int:
    return directions.size - directions.shape[1]


def _unit(columns: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(columns, axis=0)
    return columns / np.where(lengths > 0, lengths, 1.0)
