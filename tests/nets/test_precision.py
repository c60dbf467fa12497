import numpy as np
import pytest
from scipy.special import expit

from simstudy.nets import Settings, fit_grid, fit_many, precision
from simstudy.nets.requests import RequestReader


def searched_in(X, y, hidden=3, decay=0.1, case_weights=None, start=None, **settings):
    reader = RequestReader(Settings(**settings))
    data = reader.data(X, y, case_weights)
    return reader.request(data, hidden, decay, np.random.default_rng(0), start).precision


@pytest.mark.parametrize("keywords", [{}, {"hidden": (30, 30)}, {"standardize": False}], ids=str)
def test_a_usual_fit_searches_in_float32(X, y, keywords):
    assert searched_in(X, y, **keywords) is np.float32


@pytest.mark.parametrize(
    "keywords",
    [
        {"tol": 1e-3},
        {"hidden": ()},
        {"optimizer": "rprop+"},
        {"start": np.ones(16)},
        {"fixed": {0: 0.1}},
        {"decay": 1e30},
        {"case_weights": np.full(60, 1e-30)},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_a_fit_that_may_need_more_searches_in_float64(X, y, keywords):
    assert searched_in(X, y, **keywords) is np.float64


@pytest.mark.parametrize(("size", "shift"), [(1e-6, 0), (1e6, 0), (1e-4, 1)])
def test_an_extreme_raw_response_is_searched_in_float64(X, y, size, shift):
    assert searched_in(X, shift + size * y, standardize="inputs") is np.float64


def test_the_objective_is_that_of_the_float64_weights(X, y, fit_one):
    fit = fit_one(X, y, standardize=False)
    first, last = fit.layers
    outputs = expit(X @ first[:, 1:].T + first[:, 0]) @ last[0, 1:] + last[0, 0]
    assert fit.weights.dtype == fit.predict(X).dtype == np.float64
    by_hand = np.sum((outputs - y) ** 2) + 0.1 * np.sum(fit.weights**2)
    assert fit.objective == pytest.approx(by_hand, rel=1e-13)


@pytest.mark.parametrize(("noise", "decay", "factor"), [(0.3, 0.1, 1.01), (0, 0, 2)])
def test_minima_are_as_low_as_in_float64(X, monkeypatch, noise, decay, factor):
    y = X[:, 0] * X[:, 1] + noise * X[:, 2]

    def typical_objective():
        fits = fit_grid(X[:, :2], y, 5, decay, starts=40)
        assert {fit.ending for fit in fits} <= {"converged", "max_iter"}
        return np.median([fit.objective for fit in fits])

    single = typical_objective()
    monkeypatch.setattr(precision, "MOST_CASES", 0)
    assert single < factor * typical_objective()


def test_a_search_that_rounding_misleads_is_not_called_converged():
    x = np.linspace(-3, 3, 100)
    problem = x[:, None], np.sin(3 * x) + 0.3 * x**2, 6, 1e-6
    fits, rngs = fit_grid(*problem, starts=30), np.random.default_rng(0).spawn(30)
    starts = [fit.weights for fit in fits]
    onwards = fit_many(*([each] * 30 for each in problem), rngs, start_weights=starts)
    assert (
        np.mean([b.objective < 0.9 * a.objective for a, b in zip(fits, onwards, strict=True)]) < 0.3
    )


def test_a_fit_that_overflows_float32_is_made_in_float64(X, y, fit_one):
    kept = np.arange(len(X)) > 0
    spoiled = fit_one(X, np.where(kept, y, 1e50), case_weights=kept)
    assert spoiled.objective == pytest.approx(fit_one(X, y, case_weights=kept).objective, rel=0.01)
