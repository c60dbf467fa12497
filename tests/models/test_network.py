import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit
from sklearn.exceptions import NotFittedError

from simstudy.models import NetClassifier, NetRegressor

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2)) * [1, 5]
Y = np.tanh(2 * X[:, 0]) + 0.1 * X[:, 1] + RNG.normal(0, 0.3, 60)


@pytest.mark.parametrize(
    "settings",
    [
        *({"optimizer": name} for name in ("bfgs", "cg", "rprop+", "rprop-", "sag", "slr")),
        {"optimizer": "backprop", "momentum": 0.9},
        {"optimizer": "backprop", "batch_size": 10},
        {"optimizer": "backprop", "batch_size": 1, "learning_rate": 0.02, "max_iter": 20},
        *({"activation": name} for name in ("tanh", "relu", "identity")),
        {"penalty": "elimination", "penalize_biases": False},
        {"hidden": (3, 2)},
    ],
    ids=str,
)
def test_every_part_fits(settings):
    model = NetRegressor(3, decay=0.01, max_iter=100).set_params(**settings)
    assert model.fit(X, Y).score(X, Y) > 0.7


def test_the_weight_table_is_in_the_order_of_start_weights():
    model = NetRegressor(1, decay=0, start_weights=[1, 2, 3, 4, 5], max_iter=0, standardize=False)
    assert model.fit(X, Y).weight_table().to_numpy().tolist() == [
        [1, "bias", "h1", 1],
        [1, "x0", "h1", 2],
        [1, "x1", "h1", 3],
        [2, "bias", "y", 4],
        [2, "h1", "y", 5],
    ]
    assert_allclose(model.predict(X), 4 + 5 * expit(1 + X @ [2, 3]))


def test_fixed_weights_stay_and_are_not_counted():
    model = NetRegressor(1, decay=0.1, fixed={2: 0, 4: 1.5}).fit(X, Y)
    assert model.weight_table()["weight"][[2, 4]].tolist() == [0, 1.5]
    assert model.bic(X, Y) - model.aic(X, Y) == pytest.approx((3 + 1) * (np.log(60) - 2))


@pytest.mark.parametrize("combine", ["best", "average"])
@pytest.mark.parametrize("classes", [None, 2, 3])
def test_generalized_weights_match_finite_differences(combine, classes):
    kind, y = NetRegressor, Y
    if classes:
        kind, y = NetClassifier, np.digitize(Y, [-0.5, 0.5][: classes - 1])
    model = kind(2, decay=0.3, starts=2, combine=combine, max_iter=20).fit(X, y)

    def last_output(X):
        return logit(model.predict_proba(X)[:, -1]) if classes else model.predict(X)

    slopes = [(last_output(X + step) - last_output(X - step)) / 2e-5 for step in 1e-5 * np.eye(2)]
    assert_allclose(model.generalized_weights(X).iloc[:, -2:].T, slopes, atol=1e-6)


def test_early_stopping_keeps_the_weights_that_validate_best():
    held = np.arange(60) % 3 == 0
    settings = {"decay": 0, "history": True, "standardize": False, "max_iter": 200}
    stopped, free = (
        NetRegressor(early_stopping=stop, **settings).fit(X, Y, validation=held)
        for stop in (True, False)
    )
    errors = [np.sum((model.predict(X[held]) - Y[held]) ** 2) for model in (stopped, free)]
    assert errors[0] == pytest.approx(stopped.fits_[0].validation_history.min())
    assert errors[0] < errors[1] / 2
    assert stopped.converged_


def test_the_seed_decides_the_fit():
    first, again, other = (
        NetRegressor(3, decay=0, max_iter=5, random_state=seed).fit(X, Y).predict(X)
        for seed in (2**62 + 1, 2**62 + 1, np.random.default_rng(0))
    )
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"combine": "mean"}, "combine must be one of"),
        ({"starts": 0}, "starts must be a whole number"),
        ({"decay": -1}, "decay must be"),
        ({"hidden": -1}, "hidden must be"),
        ({"output": "softmax"}, "output must be one of"),
        ({"start_weights": [1, 2]}, "start_weights must have 41 entries"),
        ({"monotone": {"dose": "up"}}, "monotone names 'dose', but the inputs are 'x0', 'x1'"),
        ({"monotone": {0: "rising"}}, "must be one of 'up', 'down'"),
        ({"monotone": [1]}, "each of the 2 inputs"),
        ({"early_stopping": True, "validation_fraction": 1}, "validation_fraction must be"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        NetRegressor(**settings).fit(X, Y)


def test_a_bad_cell_is_named_at_prediction():
    model = NetRegressor(0).fit(X, Y)
    with pytest.raises(ValueError, match=r"Column 1 is missing .* in row 0"):
        model.predict(np.array([[1, np.nan]]))


def test_a_failed_refit_leaves_no_stale_model():
    model = NetRegressor(0).fit(X, Y)
    with pytest.raises(ValueError, match="X has 60 rows"):
        model.fit(X[:, ::-1], Y[:5])
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_fitting_does_not_import_matplotlib():
    code = "import sys, simstudy.models; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
