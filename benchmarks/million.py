"""Each estimator on a million rows: its time, test error and memory beyond the data."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from benchmarks import pursuit
from benchmarks.harness import Row, peak_megabytes, timed
from simstudy.models import NetClassifier, NetRegressor, ProjectionPursuit, RadialBasisNetwork

CASES, INPUTS, TEST_CASES = 1_000_000, 10, 20_000


def run(rng):
    (X, y), (X_test, y_test) = (pursuit.draw(rng, n, INPUTS) for n in (CASES, TEST_CASES))

    def row(model, y, judge):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            seconds, _ = timed(model.fit, X, y)
            quality = judge(model)
            brief = {"max_iter": 5} if "optimizer" in model.get_params() else {}
            megabytes = peak_megabytes(partial(model.set_params(**brief).fit, X, y))
        work = f"`{type(model).__name__}`, a million rows x {INPUTS}"
        return Row(work, "", seconds, quality=f"{quality}, {megabytes:.0f} MB")

    def squared_error(model):
        error = np.mean((model.predict(X_test) - y_test) ** 2) / pursuit.NOISE**2
        return f"relative test error {error:.2f}"

    def misclassified(model):
        return f"test error {1 - model.score(X_test, y_test > 0):.3f}"

    yield row(ProjectionPursuit(), y, squared_error)
    yield row(RadialBasisNetwork(), y, squared_error)
    yield row(NetRegressor(decay=0.1, verbose=False), y, squared_error)
    yield row(NetClassifier(decay=0.1, verbose=False), y > 0, misclassified)
