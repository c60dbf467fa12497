import numpy as np
import pytest


@pytest.mark.parametrize("optimizer", ["bfgs", "cg", "rprop+", "backprop"])
def test_fixed_weights_keep_their_values(X, y, fit_one, optimizer):
    fit = fit_one(X, y, fixed={1: 0, 13: -2.5}, optimizer=optimizer, max_iter=30)
    assert fit.weights[[1, 13]].tolist() == [0, -2.5]


def test_excluding_a_weight_drops_its_input(X, y, fit_one):
    excluded, dropped = fit_one(X, y, (), fixed={3: 0}), fit_one(X[:, :2], y, ())
    np.testing.assert_allclose(excluded.predict(X), dropped.predict(X[:, :2]), atol=1e-6)


@pytest.mark.parametrize("hidden", [(), 4, (3, 2)])
def test_monotone_everywhere_even_against_the_data(X, y, fit_one, hidden):
    fit = fit_one(X, y + np.sin(3 * X[:, 0]), hidden, 0.001, monotone=[1, -1, 0])
    slopes = fit.input_gradients(np.random.default_rng(0).normal(0, 5, (1000, 3)))[:, 0]
    assert slopes[:, 0].min() >= 0 >= slopes[:, 1].max()


def test_true_monotonicity_costs_little(X, y, fit_one):
    assert fit_one(X, y, monotone=[1, -1, 0]).objective < 1.1 * fit_one(X, y).objective


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"fixed": {16: 0}}, "fixed names weight 16, but there are 16"),
        ({"monotone": [1]}, "monotone must have 3 entries"),
        ({"monotone": [2, 0, 0]}, "each entry of monotone"),
        ({"monotone": [1, 0, 0], "fixed": {1: -1}}, "opposite sign"),
    ],
)
def test_bad_constraint_is_named(X, y, fit_one, keywords, message):
    with pytest.raises(ValueError, match=message):
        fit_one(X, y, **keywords)
