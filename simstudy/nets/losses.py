"""Losses, summed over outputs and cases.

Each takes scores and targets as (lanes, outputs, cases) and case weights as (lanes, 1, cases) or
None. It returns a total for each lane, and the derivative by the scores.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.outputs import OUTPUTS, Output

Criterion = Callable[[Array, Array, Array | None], tuple[Array, Array]]

# The bisquare constants of Pernia-Espinoza et al. (2005), and the mean of the second bisquare
# under a standard normal, which makes the TAO loss estimate the sum of squared errors.
TAO_SCALE, TAO_EFFICIENCY, TAO_NORMAL_MEAN = 1.56, 6.08, 0.07486562


@dataclass(frozen=True)
class Loss:
    """Your own loss, which is summed over the cases and outputs.

    Parameters
    ----------
    function, derivative : callable
        Each takes `(prediction, y)`, and works elementwise on arrays of any shape. The derivative
        is by the prediction.

    Examples
    --------
    >>> from simstudy.nets import fit_grid
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> log_cosh = Loss(lambda p, y: np.log(np.cosh(p - y)), lambda p, y: np.tanh(p - y))
    >>> fit_grid(X, y, 3, 0.01, starts=1, loss=log_cosh)[0].ending
    'converged'
    """

    function: Callable[[Array, Array], Array]
    derivative: Callable[[Array, Array], Array]

    def __call__(self, prediction: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
        terms = _weigh(self.function(prediction, y), weights)
        return _total(terms), _weigh(self.derivative(prediction, y), weights)


def squared_error(prediction: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    residuals = prediction - y
    weighted = _weigh(residuals, weights)
    return _dot(residuals, weighted), np.add(weighted, weighted, weighted)


def logistic_cross_entropy(scores: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    positive = np.maximum(scores, 0.0)
    normalizer = 1.0 + np.exp(-np.abs(scores))
    terms = np.log(normalizer) + (positive - y * scores)
    probability = 0.5 + np.copysign(1.0 / normalizer - 0.5, scores)
    return _total(_weigh(terms, weights)), _weigh(probability - y, weights)


def softmax_cross_entropy(scores: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The targets of a case sum to one."""
    shifted = scores - scores.max(axis=1, keepdims=True)
    odds = np.exp(shifted)
    normalizer = odds.sum(axis=1, keepdims=True)
    targets = _weigh(y, weights)
    odds *= _weigh(1.0 / normalizer, weights)
    odds -= targets
    return _total(_weigh(np.log(normalizer), weights)) - _dot(shifted, targets), odds


def tao(prediction: Array, y: Array, weights: Array | None) -> tuple[Array, Array]:
    """The number of cases times the squared tau-scale of each output's residuals."""
    residuals = prediction - y
    squares = residuals**2
    w = np.ones(y.shape[-1]) if weights is None else weights
    precision = _m_precision(squares, w)
    _, psi1 = _bisquare(squares * precision, TAO_SCALE)
    rho2, psi2 = _bisquare(squares * precision, TAO_EFFICIENCY)
    total = _sum_cases(rho2, w) / precision
    # The scale moves with the residuals too, along its defining equation.
    pull = (total - _sum_cases(psi2 * squares, w)) / _sum_cases(psi1 * squares, w)
    pull[~np.isfinite(pull)] = 0.0
    slope = 2 * w * residuals * (psi2 + pull * psi1)
    return _total(total) / TAO_NORMAL_MEAN, slope / TAO_NORMAL_MEAN


def _bisquare(squares: Array, c: float) -> tuple[Array, Array]:
    """Tukey's rho, rising from 0 to 1, and its derivative by the squared residual."""
    rest = np.maximum(1 - squares / c**2, 0.0)
    rest_squared = rest * rest
    return 1 - rest_squared * rest, rest_squared * (3 / c**2)


def _m_precision(squares: Array, w: Array) -> Array:
    """1 / s^2 for the scale s at which the mean bisquare is one half.

    That mean is concave in 1 / s^2, so Newton's method climbs from zero and never overshoots.
    """
    precision = np.zeros((*squares.shape[:2], 1))
    climbing = np.ones(precision.shape, bool)
    while climbing.any():
        rho, psi = _bisquare(squares * precision, TAO_SCALE)
        rise = _sum_cases(0.5 - rho, w) / _sum_cases(psi * squares, w)
        precision = np.where(climbing, np.fmin(precision + rise, 1e200), precision)
        climbing &= (rise > 1e-8 * precision) & (precision < 1e200)
    return precision


def _sum_cases(terms: Array, w: Array) -> Array:
    return np.vecdot(terms, w)[..., None]


def _weigh(terms: Array, weights: Array | None) -> Array:
    return terms if weights is None else terms * weights


def _total(terms: Array) -> Array:
    return np.add.reduce(terms.reshape(len(terms), -1), axis=1)


def _dot(a: Array, b: Array) -> Array:
    if a.shape[1] == 1:
        return np.vecdot(a, b)[:, 0]
    return np.vecdot(a.reshape(len(a), -1), b.reshape(len(b), -1))


def _through(
    output: Output, loss: Criterion, scores: Array, y: Array, weights: Array | None
) -> tuple[Array, Array]:
    prediction = output.predict(scores)
    total, slope = loss(prediction, y, weights)
    return total, output.pull_back(prediction, slope)


def _entropy_slope(
    output: Output, scores: Array, y: Array, weights: Array | None
) -> tuple[Array, Array]:
    return np.zeros(len(scores)), _weigh(output.predict(scores) - y, weights)


ON_PREDICTIONS: dict[str, Criterion] = {"squared_error": squared_error, "tao": tao}
CROSS_ENTROPIES = {"logistic": logistic_cross_entropy, "softmax": softmax_cross_entropy}
LOSSES = (*ON_PREDICTIONS, "cross_entropy")


def criterion(loss: str | Loss, output: str, *, valued: bool = True) -> Criterion:
    """The loss as a function of the scores. Unless `valued`, only its derivative is right."""
    if loss == "cross_entropy":
        return CROSS_ENTROPIES[output] if valued else partial(_entropy_slope, OUTPUTS[output])
    function = ON_PREDICTIONS[loss] if isinstance(loss, str) else loss
    return function if output == "linear" else partial(_through, OUTPUTS[output], function)
