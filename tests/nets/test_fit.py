import copy
import pickle

import numpy as np
import pytest
from scipy.special import expit, logit


def test_predictions_by_hand_over_several_blocks(X, y, fit_one):
    fit, new = fit_one(X, y), np.random.default_rng(0).normal(size=(10_001, 3))
    first, last = fit.layers
    units = expit((new - X.mean(0)) / X.std(0) @ first[:, 1:].T + first[:, 0])
    expected = (units @ last[0, 1:] + last[0, 0]) * y.std() + y.mean()
    np.testing.assert_allclose(fit.predict(new), expected, atol=1e-12)


@pytest.mark.parametrize("rows", [0, 1, 5])
def test_predictions_have_the_shape_of_y(X, y, fit_one, rows):
    assert fit_one(X, y).predict(X[:rows]).shape == (rows,)
    assert fit_one(X, y[:, None]).predict(X[:rows]).shape == (rows, 1)


@pytest.mark.filterwarnings("error")
def test_far_inputs_saturate_quietly(X, y, fit_one):
    assert np.isfinite(fit_one(X, y).predict(1e6 * X)).all()


def test_bad_inputs_are_named(X, y, fit_one):
    with pytest.raises(ValueError, match="X has 2 columns, but the network has 3 inputs"):
        fit_one(X, y).predict(X[:, :2])
    with pytest.raises(ValueError, match="missing or infinite"):
        fit_one(X, y).predict([[0, np.inf, 0]])
    late = np.zeros((50_000, 3))
    late[[40_000, 49_999], 1] = np.nan
    with pytest.raises(ValueError, match=r"2 missing or infinite values, the first at X\[40000, 1"):
        fit_one(X, y).predict(late)


@pytest.mark.parametrize("activation", ["logistic", "tanh", "relu", "identity"])
def test_pickle_predicts_the_same_and_holds_no_data(X, y, fit_one, activation):
    fit = fit_one(np.tile(X, (20, 1)), np.tile(y, 20), activation=activation, max_iter=5)
    pickled = pickle.dumps(fit)
    assert len(pickled) < 3000
    np.testing.assert_array_equal(pickle.loads(pickled).predict(X), fit.predict(X))


@pytest.mark.parametrize("output", ["linear", "logistic", "softmax"])
@pytest.mark.parametrize("of_logit", [False, True])
def test_input_gradients_match_finite_differences(X, y, fit_one, output, of_logit):
    X = X * [1, 5, 0.2]
    fit = fit_one(X, np.eye(3)[np.digitize(y, [-0.5, 0.5])], (3, 2), output=output)
    link = logit if of_logit and output != "linear" else np.asarray
    slopes = [link(fit.predict(X + h)) - link(fit.predict(X - h)) for h in 1e-6 * np.eye(3)]
    expected = np.stack(slopes, axis=2) / 2e-6
    np.testing.assert_allclose(fit.input_gradients(X, logit=of_logit), expected, atol=1e-6)


def test_no_copy_of_a_fit_can_change_it(X, y, fit_one):
    fit = copy.deepcopy(fit_one(X, y, 2, history=True))
    for array in (fit.weights, fit.layers[0], fit.history, fit.input_scale.center):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
