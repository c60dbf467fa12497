import numpy as np
import pytest

NEURALNET = {"decay": 0, "output": "logistic", "standardize": False}


def test_the_infertility_fit_to_the_step(infert, fit_one):
    recorded, X, y = infert
    train, test = (np.array(recorded[rows]) - 1 for rows in ("train_rows", "test_rows"))
    settings = {"optimizer": "rprop+", "tol": 0.01, "max_iter": 100_000, **NEURALNET}
    fit = fit_one(X[train], y[train], 4, start_weights=recorded["start_weights"], **settings)
    expected = recorded["expected"]
    assert fit.converged
    assert fit.iterations + 1 == expected["steps_counted_from_1"]
    assert fit.objective == pytest.approx(expected["error"], abs=1e-7)
    np.testing.assert_allclose(fit.predict(X[train[:6]]), expected["first_fitted"], atol=1e-9)
    table = np.histogram2d(fit.predict(X[test]).round(), y[test], bins=2)[0]
    assert table.tolist() == expected["test_confusion_predicted_by_actual"]


@pytest.mark.parametrize("optimizer", ["rprop+", "rprop-", "sag", "slr"])
def test_fifty_steps_match_neuralnet(reference, fit_one, optimizer):
    case = reference["neuralnet"]
    settings = {"optimizer": optimizer, "tol": 0, "max_iter": 50, **NEURALNET}
    fit = fit_one(reference["X"], case["y"], 3, start_weights=case["start"], **settings)
    np.testing.assert_allclose(fit.weights, case["weights"][optimizer], atol=1e-8)
