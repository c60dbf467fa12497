import numpy as np
import pytest

from simstudy.nets import fit_grid
from simstudy.nets.optimizers import curvature


def test_kronecker_approximation_saves_iterations(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40)) @ rng.normal(size=(40, 40))
    y = np.abs(X[:, 0]) + X[:, 1]
    helped = fit_grid(X, y, 10, 0.1, starts=3, tol=1e-3, max_iter=5000)
    monkeypatch.setattr(curvature, "WIDEST", 0)
    plain = fit_grid(X, y, 10, 0.1, starts=3, tol=1e-3, max_iter=5000)
    assert sum(fit.iterations for fit in helped) < 0.7 * sum(fit.iterations for fit in plain)


@pytest.mark.parametrize("decay", [0, 0.1])
@pytest.mark.parametrize("standardize", [True, False])
def test_constant_and_repeated_inputs_do_no_harm(X, y, fit_one, decay, standardize):
    X = np.c_[np.tile(X, 10), np.zeros(len(X)), np.full(len(X), 5.0)]
    for hidden in 2, 20:
        fit = fit_one(X, y, hidden, decay, standardize=standardize, max_iter=200)
        assert np.mean((fit.predict(X) - y) ** 2) < 0.06
