import numpy as np
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from simstudy.models import RadialBasisNetwork, radial, rows

X = np.random.default_rng(0).uniform(-2, 2, (300, 2))
BUMP = np.exp(-2 * (X**2).sum(axis=1))


def test_the_fit_is_ridge_regression_on_gaussian_units():
    model = RadialBasisNetwork(6, sharpness=0.7, decay=0.1, standardize=False).fit(X, BUMP)
    units = np.exp(-0.7 * ((X[:, None] - model.centres_) ** 2).sum(axis=2))
    units -= units.mean(axis=0)
    weights = np.linalg.solve(units.T @ units + 0.1 * np.eye(6), units.T @ BUMP)
    assert_allclose(model.predict(X), units @ weights + BUMP.mean(), atol=1e-10)


def test_the_defaults_find_a_bump():
    assert RadialBasisNetwork().fit(X[:200], BUMP[:200]).score(X[200:], BUMP[200:]) > 0.97


def test_noise_gets_more_decay():
    noisy = BUMP + np.random.default_rng(1).normal(0, 0.5, len(X))
    clean, rough = (RadialBasisNetwork(sharpness=1).fit(X, y) for y in (BUMP, noisy))
    assert rough.decay_ > 100 * clean.decay_


def test_a_unit_for_each_distinct_row_at_most():
    model = RadialBasisNetwork().fit(np.repeat(X[:3], 20, axis=0), np.repeat([1, 2, 4], 20))
    assert len(model.centres_) == 3
    assert_allclose(model.predict(X[:3]), [1, 2, 4], atol=1e-3)


def test_a_table_that_is_searched_on_a_sample_is_fitted_on_all_its_rows(monkeypatch):
    monkeypatch.setattr(radial, "SEARCH_ROWS", 60)
    monkeypatch.setattr(rows, "BLOCK_ROWS", 4)
    Y = np.column_stack([BUMP, X[:, 0]])
    model = RadialBasisNetwork(6, standardize=False).fit(X, Y)
    units = np.exp(-model.sharpness_ * ((X[:, None] - model.centres_) ** 2).sum(axis=2))
    assert_allclose(model.predict(X), Ridge(model.decay_).fit(units, Y).predict(units), atol=1e-8)
