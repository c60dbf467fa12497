import numpy as np
import pytest
from scipy.optimize import brentq

from simstudy.nets import Loss
from simstudy.nets.losses import logistic_cross_entropy, softmax_cross_entropy, tao


def tao_of(residuals):
    with np.errstate(all="ignore"):
        return tao(residuals[None, None], np.zeros((1, 1, len(residuals))), None)[0][0]


def test_cross_entropy_is_exact_for_huge_scores():
    scores, y = np.array([[[1000.0], [-1000.0]]]), np.array([[[0.0], [1.0]]])
    for loss in logistic_cross_entropy, softmax_cross_entropy:
        total, slope = loss(scores.copy(), y, None)
        assert total == 2000
        assert slope.ravel().tolist() == [1, -1]


def test_tao_is_the_squared_tau_scale():
    def rho(u, c):
        return np.mean(1 - np.maximum(1 - (u / c) ** 2, 0) ** 3)

    rng = np.random.default_rng(0)
    ratios = []
    for residuals in rng.standard_cauchy((3, 50)):
        s = brentq(lambda s, r=residuals: rho(r / s, 1.56) - 0.5, 1e-3, 1e3)
        ratios.append(tao_of(residuals) / (s**2 * rho(residuals / s, 6.08)))
    np.testing.assert_allclose(ratios, ratios[0])


def test_tao_estimates_the_sum_of_squares_of_normal_residuals():
    residuals = np.random.default_rng(0).normal(0, 3, 50_000)
    assert tao_of(residuals) == pytest.approx(residuals @ residuals, rel=0.01)


def test_tao_is_zero_when_most_residuals_are():
    assert tao_of(np.array([0, 0, 0, 0, 5.0])) == pytest.approx(0)


def test_tao_resists_outliers(X, y, fit_one):
    spoiled = y + 8 * (np.arange(len(y)) % 10 == 0)
    robust, plain = (fit_one(X, spoiled, 2, 0.01, loss=loss) for loss in ("tao", None))
    assert np.mean((robust.predict(X) - y) ** 2) < 0.1 < np.mean((plain.predict(X) - y) ** 2)


def test_own_loss_equal_to_squared_error_gives_the_same_fit(X, y, fit_one):
    own = Loss(lambda p, y: (p - y) ** 2, lambda p, y: 2 * (p - y))
    assert fit_one(X, y, loss=own, tol=1e-4).objective == pytest.approx(
        fit_one(X, y, tol=1e-4).objective
    )
