import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from simstudy.models import NetClassifier, NetRegressor, ProjectionPursuit, RadialBasisNetwork
from simstudy.nets import data, fit_grid

X = pd.DataFrame({"x": np.linspace(-2, 2, 60), "fee": 2.0, "sum": [0.3, 0.1 + 0.2] * 30})
Y = np.sin(2 * X["x"]) + np.random.default_rng(0).normal(0, 0.1, 60)
MOVED = X.assign(fee=-5e6, sum=1.0)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize(
    "model",
    [
        NetRegressor(3),
        NetRegressor(3, decay=0),
        NetRegressor(0, standardize=False),
        NetRegressor(3, decay=0.01, standardize=False),
        NetRegressor(3, decay=0.01, monotone={"fee": "up"}),
        NetRegressor(3, decay=0, optimizer="rprop+", max_iter=100),
        ProjectionPursuit(2),
        RadialBasisNetwork(8),
        RadialBasisNetwork(8, standardize=False),
    ],
    ids=repr,
)
def test_a_column_that_was_constant_moves_no_prediction(model):
    assert model.fit(X, Y).score(X, Y) > (0.5 if model.get_params().get("hidden", 1) else 0)
    assert_array_equal(model.predict(MOVED), model.predict(X))


@pytest.mark.parametrize(
    "model", [NetRegressor(2, decay=0), ProjectionPursuit(), RadialBasisNetwork()]
)
def test_with_only_constant_columns_the_mean_is_predicted(model):
    model.fit(X[["fee", "sum"]], Y)
    assert_allclose(model.predict(MOVED), Y.mean(), atol=1e-3)


def test_it_has_no_weight_and_no_slope():
    model = NetClassifier(3, decay=0, max_iter=20).fit(X, Y > 0)
    assert not model.weight_table().query("`from` == 'fee'")["weight"].any()
    assert not model.generalized_weights(MOVED)["fee"].any()


def test_rows_of_weight_zero_do_not_make_a_column_vary():
    table = X.assign(fee=np.where(X.index < 10, 9.0, 2.0))
    model = NetRegressor(3, decay=0).fit(table, Y, sample_weight=X.index >= 10)
    assert_array_equal(model.predict(table), model.predict(X))


@pytest.mark.parametrize("largest_copy", [0, 2**19])
def test_unstandardised_it_is_read_at_its_training_value(monkeypatch, largest_copy):
    monkeypatch.setattr(data, "LARGEST_COPY", largest_copy)
    (fit,) = fit_grid(X, Y, [()], 5.0, starts=1, standardize=False)
    design = np.column_stack([np.ones(60), X])
    ridge = np.linalg.solve(design.T @ design + 5 * np.eye(4), design.T @ Y)
    assert_allclose(fit.weights, ridge, atol=1e-6)
    assert_allclose(fit.predict(MOVED), design @ ridge, atol=1e-6)
