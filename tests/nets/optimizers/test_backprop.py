import numpy as np
import pytest


def test_fifty_steps_match_neuralnet(reference, fit_one):
    case, X = reference["neuralnet"], reference["X"]
    model = {"output": "logistic", "standardize": False, "start_weights": case["start"]}
    training = {"optimizer": "backprop", "learning_rate": 0.02 * len(X), "max_iter": 50}
    fit = fit_one(X, case["y"], 3, 0, **model, **training)
    np.testing.assert_allclose(fit.weights, case["weights"]["backprop"], atol=1e-10)


def test_momentum_by_hand(fit_one):
    # The objective is (b - 1)^2, so b goes from 0 to 0.2, then on by 0.5 * 0.2 + 0.16.
    training = {"optimizer": "backprop", "learning_rate": 0.1, "momentum": 0.5, "max_iter": 2}
    fit = fit_one([[0]], [1], (), 0, standardize=False, start_weights=[0, 0], **training)
    assert fit.weights[0] == pytest.approx(0.46)


@pytest.mark.parametrize("batch_size", [1, 7, None])
def test_any_batch_size_nears_the_minimum(X, y, fit_one, batch_size):
    training = {"learning_rate": 0.002 * (batch_size or 60), "max_iter": 60}
    fit = fit_one(X, y, (), 5, optimizer="backprop", batch_size=batch_size, **training)
    assert fit.objective == pytest.approx(fit_one(X, y, (), 5).objective, rel=0.002)
