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
from sklearn.utils import Tags, gen_batches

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
    hidden : the number of units; at most one for each distinct row.
    sharpness : b, on the standardised inputs. None chooses it by leave-one-out error.
    decay : the penalty on the squared output weights. None chooses it likewise.
    standardize : whether distances are measured between standardised inputs.
    random_state : seeds k-means.

    Attributes
    ----------
    centres_ : a row for each unit, in the units of the inputs.
    sharpness_, decay_ : the values used.
    coef_, intercept_ : the output layer.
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
        centres = self._cluster(X / self.scale_) * np.where(scale.constant, 0.0, self.scale_)
        self.centres_ = np.where(scale.constant, scale.center, centres)
        distances = self._distances(X)
        self.sharpness_, self.decay_ = self._choose(distances, y)
        output = Ridge(self.decay_, solver="svd").fit(np.exp(-self.sharpness_ * distances), y)
        self.coef_ = output.coef_.T.reshape(-1, *y.shape[1:])
        self.intercept_ = output.intercept_
        return self

    def predict(self, X: Any) -> np.ndarray:
        X = read_inputs(self, X)
        predictions = np.empty((len(X), *self.coef_.shape[1:]))
        for rows in gen_batches(len(X), 4096):
            predictions[rows] = np.exp(-self.sharpness_ * self._distances(X[rows])) @ self.coef_
        return predictions + self.intercept_

    def _cluster(self, X: np.ndarray) -> np.ndarray:
        means = KMeans(min(int(self.hidden), len(X)), random_state=read_seed(self.random_state))
        # k-means warns when rows repeat and some of its clusters stay empty.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            means.fit(X)
        return means.cluster_centers_[np.unique(means.labels_)]

    def _distances(self, X: np.ndarray) -> np.ndarray:
        return cdist(X / self.scale_, self.centres_ / self.scale_, "sqeuclidean")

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
