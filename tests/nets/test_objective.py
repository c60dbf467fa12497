import numpy as np
import pytest

from simstudy.nets import ACTIVATIONS, Activation, Loss, Settings, data, network
from simstudy.nets.data import Data
from simstudy.nets.network import Network
from simstudy.nets.objective import Objective

SINE = Activation(np.sin, np.cos)
QUARTIC = Loss(lambda p, y: (p - y) ** 4, lambda p, y: 4 * (p - y) ** 3)


def build(hidden=(3,), outputs=1, weighted=False, cases=30, **keywords):
    """An objective of two lanes, and a point at which to evaluate it."""
    rng, settings = np.random.default_rng(0), Settings(**keywords)
    X, y = rng.normal(2, 3, (cases, 2)), rng.dirichlet(np.ones(outputs + 1), cases)[:, 1:]
    if settings.output == "softmax":
        y /= y.sum(axis=1, keepdims=True)
    both = [Data(X, y, rng.integers(3, size=cases) if weighted else None, None, settings)] * 2
    net = Network((2, *hidden, outputs), settings.chosen_activation)
    return Objective(net, both, np.array([0, 0.3]), settings), rng.normal(size=(2, net.n_weights))


def check_gradient(objective, theta):
    steps = 1e-6 * np.eye(theta.shape[1])
    slopes = [(objective(theta + h)[0] - objective(theta - h)[0]) / 2e-6 for h in steps]
    gradient = objective(theta)[1]
    np.testing.assert_allclose(gradient, np.transpose(slopes), atol=1e-6 * np.abs(gradient).max())
    np.testing.assert_allclose(objective.gradient(theta), gradient, atol=1e-12)


@pytest.mark.parametrize("activation", [*ACTIVATIONS, SINE])
@pytest.mark.parametrize("hidden", [(), (1,), (3,), (2, 1, 3)])
@pytest.mark.parametrize("outputs", [1, 2])
def test_gradient_for_each_activation_and_shape(activation, hidden, outputs):
    check_gradient(*build(hidden, outputs, activation=activation))


@pytest.mark.parametrize("output", ["linear", "logistic", "softmax"])
@pytest.mark.parametrize("loss", [None, "squared_error", "tao", QUARTIC])
@pytest.mark.parametrize("weighted", [False, True])
def test_gradient_for_each_output_and_loss(output, loss, weighted):
    check_gradient(*build(outputs=3, weighted=weighted, output=output, loss=loss))


@pytest.mark.parametrize("penalty", ["decay", "elimination"])
@pytest.mark.parametrize("biases", [True, False])
def test_gradient_for_each_penalty(penalty, biases):
    check_gradient(*build(penalty=penalty, penalize_biases=biases))


def test_gradient_under_constraints():
    check_gradient(*build((3, 2), monotone=[-1, 0], fixed={0: 0.0, 10: 1.5}))


@pytest.mark.parametrize("hidden", [(), (3,), (2, 3)])
def test_large_table_read_in_place_and_in_blocks_gives_the_same(monkeypatch, hidden):
    objective, theta = build(hidden, cases=700, weighted=True)
    monkeypatch.setattr(data, "LARGEST_COPY", 0)
    monkeypatch.setattr(network, "BLOCK_SIGNALS", 0)
    in_blocks, _ = build(hidden, cases=700, weighted=True)
    assert len(in_blocks.blocks) > len(objective.blocks)
    for ours, expected in zip(in_blocks(theta), objective(theta), strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-10)


def test_mini_batches_add_up_to_the_whole():
    objective, theta = build(weighted=True)
    order = np.random.default_rng(0).permuted([np.arange(30)] * 2, axis=1)
    parts = objective.gradient(theta, order[:, :7]) + objective.gradient(theta, order[:, 7:])
    np.testing.assert_allclose(parts, objective(theta)[1])
