import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

from simstudy.models import Activation, Loss, NetRegressor, ProjectionPursuit, RadialBasisNetwork

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.uniform(-2, 2, (100, 2))
TRUTH = np.sin(X[:, 0]) + 0.5 * X[:, 1] ** 2
Y = TRUTH + RNG.normal(0, 0.1, 100)


def rmse(model):
    return np.sqrt(np.mean((model.predict(X) - TRUTH) ** 2))


def test_no_hidden_layer_is_rs_lm_with_its_aic_and_bic(iris, r_values):
    inputs, y = iris[["Sepal.Width", "Petal.Length", "Species"]], iris["Sepal.Length"]
    model, lm = NetRegressor(0).fit(inputs, y), r_values["lm"]
    assert_allclose(model.predict(inputs)[:5], lm["fitted"], rtol=1e-5)
    assert_allclose([model.aic(inputs, y), model.bic(inputs, y)], [lm["aic"], lm["bic"]], rtol=1e-6)


def test_an_empty_tuple_of_layers_is_ridge_regression_with_case_weights():
    weights = np.linspace(0, 3, len(X))
    model = NetRegressor((), decay=7, penalize_biases=False, standardize=False)
    expected = Ridge(7).fit(X, Y, weights).predict(X)
    assert_allclose(model.fit(X, Y, weights).predict(X), expected, atol=1e-4)


def test_several_outputs_of_different_sizes_all_fit():
    outputs = pd.DataFrame({"small": 1e-6 * Y, "large": 1e6 * X[:, 0]})
    model = NetRegressor(5, max_iter=100).fit(X, outputs)
    assert model.output_names_ == ["small", "large"]
    assert model.score(X, outputs) > 0.98


@pytest.mark.parametrize(
    "model", [NetRegressor(4, max_iter=100), ProjectionPursuit(), RadialBasisNetwork()]
)
@pytest.mark.parametrize(("shift", "size"), [(0, 1e-6), (1e9, 1), (0, 1e9), (-50, 1)])
def test_awkward_scales_fit_well(model, shift, size):
    frame = pd.DataFrame({"year": 2000 + 5 * X[:, 0], "tiny": 1e-9 * X[:, 1], "constant": 0.1})
    y = shift + size * Y
    assert model.fit(frame, y).score(frame, y) > 0.97


def test_a_constant_response_is_predicted():
    assert_allclose(NetRegressor(2, decay=0.1).fit(X, np.full(100, 7.0)).predict(X), 7, atol=1e-3)


def test_noise_gets_more_decay_than_signal():
    noise = np.random.default_rng(1).normal(size=len(X))
    chosen = [NetRegressor(4, max_iter=100).fit(X, y).decay_ for y in (TRUTH, noise)]
    assert chosen[0] <= 0.001 and chosen[1] >= 1


def test_tao_resists_a_tenth_of_outliers():
    spoilt = np.where(np.arange(len(X)) % 10 == 0, Y + 10, Y)
    plain, robust = (
        rmse(NetRegressor(4, loss=loss, decay=0.001, starts=3, max_iter=300).fit(X, spoilt))
        for loss in (None, "tao")
    )
    assert robust < 0.15 and plain > 1


@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_a_monotone_net_is_monotone_far_beyond_data_that_are_not(direction, sign):
    frame = pd.DataFrame({"site": ["a", "b", "c", "d"] * 25, "dose": X[:, 1], "age": X[:, 0]})
    model = NetRegressor((4, 3), decay=0.01, monotone={"dose": direction}, starts=5, max_iter=200)
    model.fit(frame, Y)
    doses = np.linspace(-20, 20, 200)
    for age in np.linspace(-10, 10, 7):
        along = model.predict(pd.DataFrame({"site": "b", "dose": doses, "age": age}))
        assert (sign * np.diff(along) >= 0).all()
    assert model.score(frame, Y) > 0.5


def test_own_activation_and_own_loss():
    absolute = Loss(lambda p, y: np.hypot(p - y, 0.1), lambda p, y: (p - y) / np.hypot(p - y, 0.1))
    model = NetRegressor(3, activation=Activation(np.sin, np.cos), loss=absolute, max_iter=60)
    assert rmse(model.fit(X, Y)) < 0.1


def test_a_logistic_output_stays_between_zero_and_one():
    model = NetRegressor(3, output="logistic", loss="squared_error", decay=0.01)
    predictions = model.fit(X, Y > 1).predict(10 * X)
    assert predictions.min() >= 0 and predictions.max() <= 1
    assert model.score(X, Y > 1) > 0.7


@pytest.mark.filterwarnings("ignore:Column 'site' has levels not seen")
def test_scikit_learns_cross_validation_survives_a_level_in_one_fold():
    frame = pd.DataFrame(X).assign(site=["rare", *["a", "b", "c"] * 33])
    assert cross_val_score(NetRegressor(4, decay=0.01), frame, Y, cv=3).min() > 0.9
