"""One large fit, timed until it reaches scikit-learn's objective; and predicting a million rows."""

import sys
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.harness import Row, peak_megabytes, timed
from simstudy.models import NetRegressor
from simstudy.nets import fit_grid

# The zip code digits of Le Cun et al. (1990), from the R package ElemStatLearn: a header, then
# the label and 256 pixels a row. Their licence keeps them out of this project.
DIGITS = Path(__file__).parents[2] / "shared" / "data" / "zip_train.csv.gz"
DECAY, STARTS, PEER_ITERATIONS = 0.1, 3, 200


def race(work, X, y, hidden, classify):
    """Each of our starts runs until it passes the mean objective of scikit-learn's starts."""
    targets, output = (np.eye(10)[y], "softmax") if classify else (y, "linear")
    theirs = partial(peers.mlp, X, y, hidden, DECAY, classify=classify)
    settings = {"standardize": False, "penalize_biases": False, "output": output}
    ours = partial(fit_grid, X, targets, hidden, DECAY, 1, **settings)
    runs = [timed(theirs, seed, max_iter=PEER_ITERATIONS) for seed in range(STARTS)]
    goal = np.mean([peers.mlp_objective(m, X, targets, DECAY, output=output) for _, m in runs])
    seconds, objectives = [], []
    for seed in range(STARTS):
        history = ours(seed=seed, max_iter=PEER_ITERATIONS, history=True)[0].history
        elapsed, (fit,) = timed(ours, seed=seed, max_iter=np.sum(history > goal))
        seconds.append(elapsed)
        objectives.append(fit.objective)
    return Row(
        f"One large fit, {work}, {hidden} units, mean of {STARTS} starts",
        "scikit-learn",
        np.mean(seconds),
        np.mean([elapsed for elapsed, _ in runs]),
        2,
        f"objective {np.mean(objectives):.5g}, {peak_megabytes(ours, max_iter=25):.1f} MB",
        f"objective {goal:.5g}, {peak_megabytes(theirs, max_iter=25):.1f} MB",
    )


def prediction_row(rng, inputs, hidden):
    X, y = peers.draw_regression(rng, 500, inputs)
    new = rng.normal(size=(1_000_000, inputs))
    models = NetRegressor(hidden, decay=1, starts=1).fit(X, y), peers.mlp(X, y, hidden, 1)
    seconds = np.min([[timed(model.predict, new)[0] for model in models] for _ in range(5)], axis=0)
    work = f"Predicting a million rows, {inputs} inputs, {hidden} units"
    return Row(work, "scikit-learn", *seconds, 2 if inputs <= 10 else 1)


def run(rng):
    if DIGITS.exists():
        table = np.loadtxt(DIGITS, delimiter=",", skiprows=1)
        yield race("the digits", table[:, 1:].copy(), table[:, 0].astype(int), 12, classify=True)
    else:
        print(f"Skipping the digits: there is no {DIGITS}", file=sys.stderr)
    yield race("100,000 x 20", *peers.draw_regression(rng, 100_000, 20), 10, classify=False)
    for inputs, hidden in (2, 5), (10, 10), (50, 10):
        yield prediction_row(rng, inputs, hidden)
