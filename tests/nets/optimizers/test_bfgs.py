import numpy as np
import pytest

from simstudy.nets import Settings, fit_grid
from simstudy.nets.data import Data
from simstudy.nets.network import Network
from simstudy.nets.objective import Objective
from simstudy.nets.optimizers.bfgs import BFGS
from simstudy.nets.optimizers.descent import Move
from simstudy.nets.optimizers.lbfgs import MEMORY, LimitedBFGS


def textbook(H, pairs):
    for s, y in pairs:
        V = np.eye(len(s)) - np.outer(s, y) / (s @ y)
        H = V @ H @ V.T + np.outer(s, s) / (s @ y)
    return H


@pytest.mark.parametrize("kind", [BFGS, LimitedBFGS])
def test_direction_follows_the_textbook_update(X, y, kind):
    rng, settings = np.random.default_rng(0), Settings()
    network = Network((3, 2, 1), settings.chosen_activation)
    objective = Objective(network, [Data(X, y, None, None, settings)], np.ones(1), settings)
    optimizer = kind(objective, rng.normal(size=(1, 11)), np.array([rng]), settings)
    first = optimizer.rows[0, :11].copy() if kind is BFGS else optimizer.rough.solve(np.eye(11))
    pairs = []
    for _ in range(45):
        change = rng.normal(size=(1, 11))
        s, optimizer.g = change * np.arange(1, 12), optimizer.g - change
        step = Move(s=s, g=optimizer.g, y=change, expected=np.zeros(1), share=np.ones(1), failed=[])
        optimizer.sweeps += 1
        optimizer.d = optimizer.next_direction(step)
        pairs.append((s[0], change[0]))
    if kind is LimitedBFGS:
        s, change = pairs[-1]
        first, pairs = first * (s @ change) / (change @ first @ change), pairs[-MEMORY:]
    np.testing.assert_allclose(optimizer.d[0], textbook(first, pairs) @ optimizer.g[0])


def test_raw_calendar_years_are_fitted(X, y, fit_one):
    years = 2000 + 10 * X
    fit = fit_one(years, y, (), 0, standardize=False)
    assert fit.objective == pytest.approx(fit_one(X, y, 0, standardize=False).objective)


def test_concave_stretches_do_not_derail_a_large_raw_response(X, y):
    fits = fit_grid(X, 1000 * y, 3, 0.1, standardize=False)
    assert np.median([fit.objective for fit in fits]) < 0.2 * len(y) * np.var(1000 * y)


def test_most_starts_learn_exclusive_or():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    fits = fit_grid(X, y, 3, 0, starts=40, standardize=False, output="logistic")
    assert np.mean([fit.objective < 0.01 for fit in fits]) > 0.7
