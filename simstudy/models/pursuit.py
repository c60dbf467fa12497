"""Projection pursuit regression (Friedman and Stuetzle, 1981)."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import column_or_1d

from simstudy.models.directions import FIRST_STIFFNESS, new_direction
from simstudy.models.ridges import Ridges, refine, unit
from simstudy.models.rows import SEARCH_ROWS, blocks, sample_rows
from simstudy.models.settings import read_seed
from simstudy.models.splines import Basis, Smooth
from simstudy.models.table import learn_inputs, read_inputs, read_response
from simstudy.nets.checks import check_count
from simstudy.nets.scale import Scale


class ProjectionPursuit(RegressorMixin, BaseEstimator):
    """A sum of smooth functions of linear combinations of the inputs.

    Terms are added one at a time. After each, all directions move together by Gauss-Newton
    steps, and restricted likelihood sets the smoothness of each ridge function.

    Parameters
    ----------
    terms : int, optional
        The number of ridge functions. None adds terms while generalised cross-validation improves.
    max_terms : int
        The most that are added when `terms` is None.
    max_iter : int
        The most Gauss-Newton steps after a term is added.
    random_state : int, Generator or RandomState, optional
        Seeds the directions that are tried. None is 0 or, in a study's run, a draw from its stream.

    Attributes
    ----------
    directions_ : ndarray
        A unit vector for each term, in the units of the inputs.
    intercept_ : float
        The mean response.
    n_iter_ : int
        The Gauss-Newton steps of the last refinement.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = ProjectionPursuit(terms=1).fit(X, np.sin(0.6 * X[:, 0] + 0.8 * X[:, 1]))
    >>> np.abs(model.directions_).round(2).tolist()
    [[0.6, 0.8, 0.0]]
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
        """Find the directions and their ridge functions.

        Parameters
        ----------
        X : DataFrame or array
            The inputs, a row a case.
        y : array
            One numeric response.

        Returns
        -------
        self
        """
        terms = self.max_terms if self.terms is None else self.terms
        terms = check_count("max_terms" if self.terms is None else "terms", terms, 1)
        check_count("max_iter", self.max_iter, 1)
        X = learn_inputs(self, X)
        y = column_or_1d(read_response(y, len(X)), warn=True)
        white, self.centre_, whitening = _whiten(X)
        self.intercept_, spread = y.mean(), y.std() or 1.0
        y = (y - self.intercept_) / spread
        fit = self._pursue(white, y, terms)
        self.directions_ = unit(fit.directions @ whitening)
        z = np.hstack([self._project(X[rows]) for rows in blocks(len(X))])
        self.ranges_ = z.min(axis=1), z.max(axis=1)
        # The search rounded the projections; the final splines are fitted to them as they are.
        exact = ((Basis(z[:, rows].T, *self.ranges_).design(), y[rows]) for rows in blocks(len(X)))
        self.coefficients_ = Smooth.of(exact, fit.smooth.stiffness).coefficients * spread
        return self

    def ridge_functions(self, X: Any) -> np.ndarray:
        """Compute each term's contribution to the prediction.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            A column a term. With `intercept_`, a row sums to the prediction.
        """
        X = read_inputs(self, X)
        values = np.empty((len(X), len(self.directions_)))
        for rows in blocks(len(X)):
            values[rows] = Basis(self._project(X[rows]).T, *self.ranges_).values(self.coefficients_)
        return values

    def predict(self, X: Any) -> np.ndarray:
        """Predict the response.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            A number a case.
        """
        return self.ridge_functions(X).sum(axis=1) + self.intercept_

    def _project(self, X: np.ndarray) -> np.ndarray:
        return self.directions_ @ (X - self.centre_).T

    def _pursue(self, X: np.ndarray, y: np.ndarray, terms: int) -> Ridges:
        """`X` has a row an input. A long table is searched on a sample, then refined whole."""
        rng = np.random.default_rng(read_seed(self.random_state))
        rows = sample_rows(len(y), SEARCH_ROWS, rng)
        sample = np.ascontiguousarray(X[:, rows]), y[rows]
        directions, stiffness, residuals = np.empty((0, len(X))), np.empty(0), sample[1]
        score = np.inf
        for term in range(terms):
            directions = np.vstack([directions, new_direction(sample[0], residuals, rng)])
            trial = Ridges(*sample, directions, np.append(stiffness, FIRST_STIFFNESS))
            trial, steps = refine(trial, self.max_iter)
            if self.terms is None:
                previous, score = score, trial.cross_validation_score()
                if term > 0 and score >= 0.98 * previous:
                    break
            fit, self.n_iter_ = trial, steps
            directions, stiffness, residuals = fit.directions, fit.smooth.stiffness, fit.residuals()
        if len(y) > SEARCH_ROWS:
            fit, self.n_iter_ = refine(Ridges(X, y, fit.directions, stiffness), self.max_iter)
        return fit


def _whiten(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Uncorrelated inputs of variance 1, a row each, less any redundant ones.

    Also the centre and the linear map that make them from X.
    """
    scale = Scale.of(X, None)
    inputs = scale.rows(X)
    variances, axes = np.linalg.eigh(inputs @ inputs.T / len(X))
    kept = variances > 1e-10
    whitening = (axes[:, kept] / np.sqrt(variances[kept])).T if kept.any() else axes[:1]
    for rows in blocks(len(X)):  # in place, to spare a second copy of the table
        inputs[: len(whitening), rows] = whitening @ inputs[:, rows]
    return inputs[: len(whitening)], scale.center, whitening / scale.spread
