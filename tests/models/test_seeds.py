import contextvars

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from simstudy.models import NetRegressor, ProjectionPursuit, RadialBasisNetwork
from simstudy.nets import fit_grid
from simstudy.process import IN_RUN

X = np.random.default_rng(0).normal(size=(60, 4))
Y = np.sin(2 * X[:, 0]) * X[:, 1]
PREDICTORS = {
    "net": lambda seed: NetRegressor(3, decay=0.1, random_state=seed).fit(X, Y).predict(X),
    "pursuit": lambda seed: ProjectionPursuit(3, random_state=seed).fit(X, Y).predict(X),
    "radial": lambda seed: RadialBasisNetwork(8, random_state=seed).fit(X, Y).predict(X),
    "grid": lambda seed: fit_grid(X, Y, 3, 0.1, starts=1, seed=seed)[0].predict(X),
}
pytestmark = pytest.mark.parametrize("predict", PREDICTORS.values(), ids=PREDICTORS)


def in_run(stream, predict, seed):
    def run():
        IN_RUN.set(True)
        np.random.seed(stream)
        return predict(seed)

    return contextvars.copy_context().run(run)


def test_outside_a_study_no_seed_is_seed_0(predict):
    assert_array_equal(predict(None), predict(0))


def test_in_a_run_no_seed_follows_the_runs_stream(predict):
    first, again, *others = (in_run(stream, predict, None) for stream in (1, 1, 2, 3))
    assert_array_equal(first, again)
    assert any((first != other).any() for other in others)


def test_in_a_run_a_given_seed_is_kept(predict):
    assert_array_equal(in_run(1, predict, 0), predict(0))
