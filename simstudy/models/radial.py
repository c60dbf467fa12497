"""Radial basis networks."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags

from simstudy.models.rows import SEARCH_ROWS, blocks, sample_rows
from simstudy.models.settings import read_seed
from simstudy.models.table import learn_inputs, read_inputs, read_response
from simstudy.nets.checks import check_amount, check_count
from simstudy.nets.scale import Scale

DECAYS = np.logspace(-8, 2, 11)
# A unit's exponent at the typical distance between a case and a centre: from wide to narrow.
EXPONENTS = 4.0 ** np.arange(-2, 5)


class RadialBasisNetwork(RegressorMixin, BaseEstimator):
    """Units exp(-b ||x - c||^2) at the k-means centres of the inputs, and a linear output.

    Parameters
    ----------
    hidden : int
        The number of units; at most one for each distinct row.
    sharpness : float, optional
        b, on the standardised inputs. None chooses it by leave-one-out error.
    decay : float, optional
        The penalty on the squared output weights. None chooses it likewise.
    standardize : bool
        Whether distances are measured between standardised inputs.
    random_state : int, Generator or RandomState, optional
        Seeds k-means. None is 0 or, in a study's run, a draw from its stream.

    Attributes
    ----------
    centres_ : ndarray
        A row for each unit, in the units of the inputs.
    sharpness_, decay_ : float
        The values that were used.
    coef_, intercept_
        The output layer.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> RadialBasisNetwork(hidden=8).fit(X, y).score(X, y) > 0.99
    True
    """

    def __init__(
        self,
        hidden: int = 30,
        *,
        sharpness: float | None = None,
        decay: float | None = None,
        standardize: bool = True,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.sharpness = sharpness
        self.decay = decay
        self.standardize = standardize
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def fit(self, X: Any, y: Any) -> Self:
        """Place the units, and fit the output layer.

        Parameters
        ----------
        X : DataFrame or array
            The inputs, a row a case.
        y : array
            One or several numeric responses.

        Returns
        -------
        self
        """
        check_count("hidden", self.hidden, 1)
        for name in ("sharpness", "decay"):
            if getattr(self, name) is not None:
                check_amount(name, getattr(self, name))
        X = learn_inputs(self, X)
        y = read_response(y, len(X))
        if len(X) < 2:
            raise ValueError("Too few rows: a radial basis network cannot be fitted to 1 sample.")
        scale = Scale.of(X, None)
        # A constant column has an infinite scale, and so no part in any distance.
        self.scale_ = np.where(self.standardize or scale.constant, scale.spread, 1.0)
        seed = read_seed(self.random_state)
        most = max(SEARCH_ROWS, 10 * int(self.hidden))
        rows = sample_rows(len(X), most, np.random.default_rng(seed))
        centres = self._cluster(X[rows] / self.scale_, seed)
        centres *= np.where(scale.constant, 0.0, self.scale_)
        self.centres_ = np.where(scale.constant, scale.center, centres)
        self.sharpness_, self.decay_ = self._choose(self._distances(X[rows]), y[rows])
        self.intercept_, self.coef_ = self._output_layer(X, y)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Predict the response.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            In the units of y, and a vector if y was one.
        """
        X = read_inputs(self, X)
        predictions = np.empty((len(X), *self.coef_.shape[1:]))
        for rows in blocks(len(X)):
            predictions[rows] = self._units(X[rows]) @ self.coef_
        return predictions + self.intercept_

    def _cluster(self, X: np.ndarray, seed: int) -> np.ndarray:
        means = KMeans(min(int(self.hidden), len(X)), random_state=seed)
        # k-means warns when rows repeat and some of its clusters stay empty.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            means.fit(X)
        return means.cluster_centers_[np.unique(means.labels_)]

    def _distances(self, X: np.ndarray) -> np.ndarray:
        return cdist(X / self.scale_, self.centres_ / self.scale_, "sqeuclidean")

    def _units(self, X: np.ndarray) -> np.ndarray:
        return np.exp(-self.sharpness_ * self._distances(X))

    def _output_layer(self, X: np.ndarray, y: np.ndarray) -> tuple[Any, np.ndarray]:
        """The intercept and weights of a ridge regression on the units.

        A QR factor of (1, units, y) stands in for the rows, and takes them in a block at a time.
        Its first row holds the means, and the others the columns less their means.
        """
        count, targets = len(self.centres_), y.reshape(len(y), -1)
        factor = np.empty((0, 1 + count + targets.shape[1]))
        for rows in blocks(len(X)):
            units = self._units(X[rows])
            block = np.column_stack([np.ones(len(units)), units, targets[rows]])
            factor = np.asarray(np.linalg.qr(np.vstack([factor, block]), mode="r"))
        means, centred = factor[0, 1:] / factor[0, 0], factor[1:, 1:]
        ridge = Ridge(self.decay_, solver="svd", fit_intercept=False)
        weights = ridge.fit(centred[:, :count], centred[:, count:]).coef_.T.reshape(count, -1)
        intercept = means[count:] - means[:count] @ weights
        return intercept.reshape(y.shape[1:])[()], weights.reshape(count, *y.shape[1:])

    def _choose(self, distances: np.ndarray, y: np.ndarray) -> tuple[float, float]:
        """The sharpness and decay with the least leave-one-out error, among those left open."""
        if self.sharpness is not None and self.decay is not None:
            return self.sharpness, self.decay
        typical = distances.mean() or 1.0
        sharpnesses = EXPONENTS / typical if self.sharpness is None else [self.sharpness]
        decays = DECAYS if self.decay is None else [max(self.decay, DECAYS[0])]
        y = StandardScaler().fit_transform(y.reshape(len(y), -1))
        trials = [
            RidgeCV(decays, gcv_mode="svd").fit(np.exp(-b * distances), y) for b in sharpnesses
        ]
        best = int(np.argmax([trial.best_score_ for trial in trials]))
        decay = trials[best].alpha_ if self.decay is None else self.decay
        return float(sharpnesses[best]), float(decay)
