import tracemalloc

import numpy as np
import pytest


@pytest.mark.parametrize(("center", "spread"), [(0, 1e-6), (1e9, 1e3), (-2000, 10)])
def test_units_do_not_matter(X, y, fit_one, center, spread):
    moved = fit_one(X * spread + center, y * spread + center).predict(X * spread + center)
    np.testing.assert_allclose((moved - center) / spread, fit_one(X, y).predict(X), atol=1e-5)


def test_inputs_alone_can_be_standardised(X, y, fit_one):
    by_hand = fit_one((X - X.mean(0)) / X.std(0), 3 * y + 1, standardize=False)
    fit = fit_one(X, 3 * y + 1, standardize="inputs")
    assert fit.objective == pytest.approx(by_hand.objective)


@pytest.mark.parametrize("value", [0, 0.1, 1e9])
def test_constant_column_does_no_harm(X, y, fit_one, value):
    wider = np.c_[X, np.full(len(X), value)]
    assert np.mean((fit_one(wider, y).predict(wider) - y) ** 2) < 0.06


def test_constant_response_is_predicted(X, fit_one):
    np.testing.assert_allclose(fit_one(X, np.full(len(X), 7.0)).predict(X), 7, atol=1e-3)


def test_case_weights_repeat_rows(X, y, fit_one):
    counts = np.arange(len(X)) % 3
    weighted = fit_one(X, y, case_weights=counts, tol=1e-3)
    repeated = fit_one(X.repeat(counts, axis=0), y.repeat(counts), tol=1e-3)
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-7)


def test_rows_of_weight_zero_leak_nothing(X, y, fit_one):
    kept = np.arange(len(X)) >= 10
    clean = fit_one(X, y, case_weights=kept)
    spoiled = fit_one(X + 99 * ~kept[:, None], y + 99 * ~kept, case_weights=kept)
    np.testing.assert_allclose(spoiled.weights, clean.weights)


def test_large_table_is_not_copied(fit_one):
    X = np.random.default_rng(0).normal(size=(20_000, 50))
    tracemalloc.start()
    fit_one(X, X[:, 0], max_iter=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 2


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"X": [[1], [np.nan], [np.inf]]}, r"X has 2 missing .* the first at X\[1, 0\]"),
        ({"X": [[1], [2], [1e200]]}, "X has values too large"),
        ({"X": [["a"], ["b"], ["c"]]}, "X must be an array of real numbers"),
        ({"X": [[1j], [2], [3]]}, "complex"),
        ({"X": [1, 2, 3]}, "X must have a row a case"),
        ({"X": np.empty((0, 1))}, "at least one row"),
        ({"y": [0, 1]}, "y must have a value or a row for each of X's 3"),
        ({"y": [0, 1, None]}, r"y has 1 missing .* y\[2\]"),
        ({"y": [0, 1, 2], "output": "logistic"}, "between 0 and 1"),
        ({"output": "softmax"}, "a column a class"),
        ({"case_weights": [1, 1]}, "case_weights must have 3 entries"),
        ({"case_weights": [1, -1, 1]}, "must not be negative"),
        ({"case_weights": [0, 0, 0]}, "no row is left"),
        ({"validation": [0, 1, 2]}, "True or False"),
        ({"validation": [False] * 3}, "validation marks no row"),
    ],
)
def test_bad_data_is_named(fit_one, keywords, message):
    with pytest.raises(ValueError, match=message):
        fit_one(**{"X": [[1], [2], [3]], "y": [0, 1, 1]} | keywords)
