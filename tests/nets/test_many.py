import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from simstudy.nets import batches, count_weights, data, fit_many

MODELS = ["linear", "weighted", "two_outputs", "entropy", "squared", "softmax"]


def rngs(count):
    return [np.random.default_rng(seed) for seed in range(count)]


@pytest.fixture(params=MODELS)
def nnet(request, reference, fit_one):
    """A fit by R's nnet, and a function that fits the same model."""
    case = reference["nnet"][request.param]
    keywords = {"standardize": False, "case_weights": case["case_weights"], **case["settings"]}
    return case, lambda **more: fit_one(reference["X"], case["y"], 2, 0.1, **keywords, **more)


def test_objective_and_predictions_are_nnets_at_its_weights(nnet, reference):
    case, fit = nnet
    ours = fit(start_weights=case["weights"], max_iter=0)
    assert ours.objective == pytest.approx(case["objective"], rel=1e-10)
    np.testing.assert_allclose(ours.predict(reference["X"]), case["fitted"], atol=1e-10)


def test_minimum_is_as_low_as_nnets(nnet):
    case, fit = nnet
    assert min(fit(seed=seed).objective for seed in range(8)) <= case["objective"] * (1 + 1e-4)


def test_no_hidden_layer_with_decay_is_ridge_regression(X, y, fit_one):
    design = np.c_[np.ones(len(X)), X]
    ridge = np.linalg.solve(design.T @ design + 5 * np.eye(4), design.T @ y)
    np.testing.assert_allclose(fit_one(X, y, (), 5, standardize=False).weights, ridge, atol=1e-7)


def test_no_hidden_layer_with_softmax_is_multinomial_regression(X, y, fit_one):
    labels = np.digitize(y, [-0.5, 0.5])
    settings = {"output": "softmax", "standardize": False, "penalize_biases": False}
    ours = fit_one(X, np.eye(3)[labels], (), 0.5, **settings)
    theirs = LogisticRegression(alpha=1, tol=1e-10).fit(X, labels)
    np.testing.assert_allclose(ours.predict(X), theirs.predict_proba(X), atol=1e-6)


def assert_same_alone(fit_one, Xs, ys, hidden, weights=None, **settings):
    decays = np.resize([0, 0.01, 1], len(Xs))
    weights = weights or [None] * len(Xs)
    batch = fit_many(Xs, ys, hidden, decays, rngs(len(Xs)), case_weights=weights, **settings)
    for i, fit in enumerate(batch):
        alone = fit_one(Xs[i], ys[i], hidden[i], decays[i], i, case_weights=weights[i], **settings)
        assert alone.weights.tobytes() == fit.weights.tobytes()
        assert (alone.objective, alone.iterations) == (fit.objective, fit.iterations)


@given(
    cases=st.sampled_from([1, 2, 7, 33, 100]),
    inputs=st.integers(1, 5),
    outputs=st.integers(1, 3),
    hidden=st.lists(st.integers(1, 5), max_size=2),
    sets=st.lists(st.integers(0, 2), min_size=2, max_size=5),
)
def test_any_shape_is_identical_alone_and_in_a_batch(fit_one, cases, inputs, outputs, hidden, sets):
    rng = np.random.default_rng(0)
    Xs, ys = list(rng.normal(size=(3, cases, inputs))), list(rng.normal(size=(3, cases, outputs)))
    Xs, ys = [Xs[i] for i in sets], [ys[i] for i in sets]
    assert_same_alone(fit_one, Xs, ys, [hidden] * len(sets), max_iter=50)


@pytest.mark.parametrize(
    "settings",
    [
        *({"optimizer": name} for name in ("bfgs", "cg", "rprop+", "rprop-", "sag", "slr")),
        {"optimizer": "backprop", "batch_size": 16, "momentum": 0.5},
        {"output": "logistic"},
        {"output": "softmax", "activation": "tanh"},
        {"loss": "tao", "penalty": "elimination"},
        {"monotone": [1, -1, 0], "fixed": {0: 1}, "activation": "relu"},
    ],
    ids=str,
)
def test_any_part_is_identical_alone_and_in_a_batch(X, y, fit_one, settings):
    y = np.eye(9)[np.argsort(np.argsort(y)) % 9]
    weights = [*np.random.default_rng(0).integers(3, size=(5, len(X))), None]
    hidden = [2, 2, (15, 15), (15, 15), (15, 15), 2]
    assert_same_alone(fit_one, [X] * 6, [y] * 6, hidden, weights, max_iter=90, **settings)


@pytest.mark.parametrize("largest_copy", [0, 10**6])
@pytest.mark.parametrize("settings", [{}, {"output": "logistic"}, {"loss": "tao"}], ids=str)
def test_long_table_is_identical_alone_and_in_a_batch(fit_one, monkeypatch, largest_copy, settings):
    monkeypatch.setattr(data, "LARGEST_COPY", largest_copy)
    X = np.random.default_rng(0).normal(size=(12_001, 3))
    y = np.cos(X[:, 0]) ** 2
    assert_same_alone(fit_one, [X] * 3, [y] * 3, [2] * 3, max_iter=8, **settings)


def test_memory_layout_changes_nothing(X, y, fit_one):
    by_rows, by_columns = fit_one(X, y), fit_one(np.asfortranarray(X), y)
    assert by_rows.predict(X).tobytes() == by_columns.predict(np.asfortranarray(X)).tobytes()


def test_data_sets_of_different_shapes_come_back_in_order(X, y, fit_one):
    assert_same_alone(fit_one, [X, X[:20, :2], X, X[:30]], [y, y[:20], y, y[:30]], [2, 2, 1, 2])


def test_working_memory_hardly_grows_with_the_fits(X, y, monkeypatch):
    def working_memory(count):
        arguments = [X] * count, [y] * count, [20] * count, [0.1] * count, rngs(count)
        tracemalloc.start()
        fits = fit_many(*arguments, max_iter=2)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert len(fits) == count
        return peak - kept

    monkeypatch.setattr(batches, "BATCH_BYTES", 2**21)
    assert working_memory(400) < 2 * working_memory(40)


def test_start_is_uniform_from_the_rng(X, y, fit_one):
    expected = np.random.default_rng(5).uniform(-0.7, 0.7, count_weights(3, (4, 2)))
    np.testing.assert_array_equal(fit_one(X, y, (4, 2), seed=5, max_iter=0).weights, expected)


def test_large_network_starts_smaller(X, y, fit_one):
    first, last = fit_one(X, y, 99, max_iter=0).layers
    assert np.abs(first).max() == pytest.approx(1 / 2, rel=0.05)
    assert np.abs(last).max() == pytest.approx(1 / 10, rel=0.05)


def test_arguments_are_left_as_they_were(X, y, fit_one):
    arguments = {"X": X, "y": y, "start_weights": np.ones(16), "case_weights": np.ones(len(X))}
    for array in arguments.values():
        array.flags.writeable = False
    assert fit_one(**arguments, standardize=False).converged


def test_progress_rises_to_one(X, y):
    shares = []
    fit_many([X] * 3, [y] * 3, [1, 2, 2], [0.1] * 3, rngs(3), progress=shares.append)
    assert len(shares) > 3
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_no_fits():
    assert fit_many([], [], [], [], []) == []


def test_sequences_must_have_an_entry_a_fit(X, y):
    with pytest.raises(ValueError, match="decay must be a sequence with one entry a fit"):
        fit_many([X], [y], [2], 0.1, rngs(1))
    with pytest.raises(ValueError, match="each rng must be"):
        fit_many([X], [y], [2], [0.1], [7])


def test_start_weights_must_fit_the_network(X, y, fit_one):
    with pytest.raises(ValueError, match="start_weights must have 16 entries"):
        fit_one(X, y, start_weights=[1, 2])
