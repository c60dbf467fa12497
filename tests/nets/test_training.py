import numpy as np
import pytest

from simstudy.nets import fit_many

pytestmark = pytest.mark.filterwarnings("error")


def test_capped_fit_says_so(X, y, fit_one):
    fit = fit_one(X, y, max_iter=5)
    assert (fit.ending, fit.iterations, fit.converged) == ("max_iter", 5, False)


def test_diverging_lane_says_so_and_harms_no_other(X, y, fit_one):
    settings = {"optimizer": "backprop", "standardize": False, "max_iter": 200}
    rngs = [np.random.default_rng(0) for _ in range(2)]
    wild, tame = fit_many([1000 * X, X], [y, y], [(), ()], [0.1, 0.1], rngs, **settings)
    assert (wild.ending, wild.objective, wild.converged) == ("diverged", np.inf, False)
    assert np.isnan(wild.predict(X)).all()
    assert tame.weights.tobytes() == fit_one(X, y, (), **settings).weights.tobytes()


def test_start_with_no_finite_objective_has_diverged(X, y, fit_one):
    fit = fit_one(X, y, (2, 2), activation="relu", start_weights=np.full(17, 1e100))
    assert fit.ending == "diverged"


def test_unreachable_tol_is_a_stall(X, y, fit_one):
    assert fit_one(X, y, tol=0).ending == "stalled"


def test_history_has_the_objective_of_each_iteration(X, y, fit_one):
    fit = fit_one(X, y, 6, 0.001, history=True)
    assert len(fit.history) == fit.iterations + 1 > 64
    assert fit.history[0] == pytest.approx(fit_one(X, y, 6, 0.001, max_iter=0).objective)
    for k in 1, 10, 70, fit.iterations:
        assert fit.history[k] == fit_one(X, y, 6, 0.001, max_iter=k).objective


def test_early_stopping_keeps_the_weights_best_on_the_validation_rows(X, y, fit_one):
    held = np.arange(len(X)) < 20
    fit = fit_one(X, y, 8, 0, validation=held, patience=7, history=True, standardize=False)
    best = fit.validation_history.argmin()
    assert (fit.ending, fit.iterations) == ("early_stop", best + 7)
    assert np.sum((fit.predict(X) - y)[held] ** 2) == pytest.approx(fit.validation_history[best])
    assert np.sum((fit.predict(X) - y)[~held] ** 2) == pytest.approx(fit.objective)


def test_without_patience_validation_rows_are_only_watched(X, y, fit_one):
    held = np.arange(len(X)) < 20
    watched = fit_one(X, y, validation=held, patience=None, history=True)
    assert watched.objective == fit_one(X, y, case_weights=~held).objective
    assert len(watched.validation_history) == watched.iterations + 1


def test_objective_that_blows_up_but_stays_finite_has_diverged(X, y, fit_one):
    assert fit_one(X, y, optimizer="backprop", learning_rate=50, max_iter=5).ending == "diverged"
