import numpy as np
import pytest

from simstudy.nets import fit_grid, network


@pytest.fixture(params=["bfgs", "limited", "cg"])
def optimizer(request, monkeypatch):
    if request.param == "limited":
        monkeypatch.setattr(network, "LARGE", 0)
    return "cg" if request.param == "cg" else "bfgs"


def test_objective_falls_at_every_iteration(X, y, fit_one, optimizer):
    assert (np.diff(fit_one(X, y, optimizer=optimizer, history=True).history) < 0).all()


def test_tol_bounds_the_largest_gradient(X, y, fit_one, optimizer):
    fit = fit_one(X, y, 2, optimizer=optimizer, tol=1e-4)
    rise = [
        fit_one(X, y, 2, start_weights=fit.weights + h, max_iter=0).objective
        - fit_one(X, y, 2, start_weights=fit.weights - h, max_iter=0).objective
        for h in 1e-6 * np.eye(len(fit.weights))
    ]
    assert fit.converged
    assert np.abs(rise).max() / 2e-6 <= 1e-4


def test_default_convergence_leaves_little_to_gain(X, y, optimizer):
    default, exact = (fit_grid(X, y, 3, 0.1, optimizer=optimizer, tol=tol) for tol in (None, 1e-5))
    assert (
        np.median([a.objective / b.objective for a, b in zip(default, exact, strict=True)]) < 1.01
    )


def test_leaves_the_plateau_of_a_pure_interaction(X, optimizer):
    fits = fit_grid(X[:, :2], X[:, 0] * X[:, 1], 5, 0.001, starts=5, optimizer=optimizer)
    assert max(fit.objective for fit in fits) < 0.05 * len(X)


def test_conjugate_gradients_end_a_quadratic_in_few_steps(X, y, fit_one):
    fit = fit_one(X @ np.triu(np.ones((3, 3))), y, (), optimizer="cg", tol=1e-5)
    assert fit.converged
    assert fit.iterations <= 12


def test_conjugate_gradients_need_few_times_as_many_steps_as_there_are_weights(X, y):
    fits = fit_grid(X, y, 2, 0.1, starts=20, optimizer="cg", tol=1e-4)
    assert all(fit.converged for fit in fits)
    assert np.median([fit.iterations for fit in fits]) < 20 * len(fits[0].weights)
