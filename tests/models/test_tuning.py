import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import log_loss, zero_one_loss
from sklearn.model_selection import KFold, cross_val_predict

from simstudy.models import NetClassifier, NetRegressor, cross_validate, learning_curve, trainer

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = X[:, 0] ** 2 + X[:, 1] + RNG.normal(0, 0.3, 60)
FOLDS = KFold(4, shuffle=True, random_state=0)


def test_losses_are_those_of_ridge_regression_fold_by_fold():
    model = NetRegressor((), penalize_biases=False, standardize=False)
    table = cross_validate(model, X, Y, decay=[0.1, 30], cv=FOLDS).set_index("decay")
    for decay in table.index:
        squares = (cross_val_predict(Ridge(decay), X, Y, cv=FOLDS) - Y) ** 2
        expected = [squares.mean(), squares.std() / np.sqrt(len(Y))]
        assert_allclose(table.loc[decay, ["loss", "se"]].astype(float), expected, rtol=1e-4)


def test_a_batch_of_folds_scores_as_separate_fits_do(iris):
    y, model = iris.pop("Species"), NetClassifier((), decay=0.5)
    chances = cross_val_predict(model, iris, y, cv=FOLDS, method="predict_proba")
    row = cross_validate(model, iris, y, cv=FOLDS).iloc[0]
    assert row["loss"] == pytest.approx(log_loss(y, chances), rel=1e-3)
    assert row["error"] == pytest.approx(zero_one_loss(y, np.unique(y)[chances.argmax(axis=1)]))


def test_the_grid_is_one_call_to_the_core_and_the_best_comes_first(monkeypatch):
    calls, fit_many = [], trainer.fit_many
    monkeypatch.setattr(trainer, "fit_many", lambda *a, **k: calls.append(a) or fit_many(*a, **k))
    model = NetRegressor(max_iter=100)
    table = cross_validate(model, X, Y, hidden=[0, 3, (3, 2)], decay=[0.01, 100])
    assert [len(call[0]) for call in calls] == [3 * 2 * 10]
    assert table["loss"].is_monotonic_increasing
    assert table["hidden"][0] != 0 and table["decay"][0] == 0.01


def test_a_learning_curve_closes_in_on_the_cross_validated_loss():
    curve = learning_curve(NetRegressor(0), X, Y, shares=[0.2, 1], cv=FOLDS)
    squares = (cross_val_predict(LinearRegression(), X, Y, cv=FOLDS) - Y) ** 2
    assert curve["rows"].tolist() == [9, 45]
    assert curve["loss"][1] == pytest.approx(squares.mean(), rel=1e-4)
    gaps = curve["loss"] - curve["training_loss"]
    assert gaps[0] > gaps[1] > 0


def test_only_networks_can_be_batched():
    with pytest.raises(ValueError, match="must be a NetRegressor or a NetClassifier"):
        cross_validate(Ridge(), X, Y)
