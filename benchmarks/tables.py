"""Cross-validation on iris and infert, and neuralnet's rprop+ on infert."""

import warnings
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold

from benchmarks import peers
from benchmarks.harness import Row, rscript, timed
from simstudy.models import NetClassifier, cross_validate
from simstudy.nets import count_weights

INFERT = Path(__file__).parents[1] / "examples" / "data" / "infert.csv"
HIDDEN, DECAY = [1, 2, 3, 5, 8], [0.001, 0.003, 0.01, 0.1, 0.3, 1]
STEPS = 5000


def load_infert():
    """Age, parity, induced and spontaneous abortions; and whether the woman is a case."""
    table = np.loadtxt(INFERT, delimiter=",", skiprows=1, usecols=(1, 2, 3, 5, 4))
    return table[:, :4], table[:, 4].astype(int)


def held_out_by_scikit_learn(X, y, splits):
    probabilities = np.empty((len(HIDDEN) * len(DECAY), len(y), y.max() + 1))
    for (i, cell), (train, test) in product(enumerate(product(HIDDEN, DECAY)), splits):
        model = peers.mlp(X[train], y[train], *cell, classify=True)
        probabilities[i, test] = model.predict_proba(X[test])
    return probabilities


def cross_validations(rng, X, y):
    """For each contestant on one draw of the folds: seconds, best loss and median loss."""
    folds = StratifiedKFold(10, shuffle=True, random_state=rng.integers(2**31))
    splits = list(folds.split(X, y))
    model = NetClassifier(starts=1, random_state=rng.integers(2**31))
    seconds, table = timed(cross_validate, model, X, y, hidden=HIDDEN, decay=DECAY, cv=splits)
    tests = [test + 1 for _, test in splits]
    by_nnet = rscript("tables_nnet.R", X=X, y=y, hidden=HIDDEN, decay=DECAY, tests=tests)
    results = [(seconds, table["loss"])]
    for spent, probabilities in (
        (by_nnet["seconds"], by_nnet["probabilities"]),
        timed(held_out_by_scikit_learn, X, y, splits),
    ):
        results.append((spent, [log_loss(y, each) for each in probabilities]))
    return [(spent, min(losses), np.median(losses)) for spent, losses in results]


def cross_validation_row(rng, name, X, y, draws=10):
    X = peers.standardized(X)
    ours, *rivals = np.mean([cross_validations(rng, X, y) for _ in range(draws)], axis=0)
    named = zip(("nnet", "scikit-learn"), rivals, strict=True)
    peer, theirs = min(named, key=lambda rival: rival[1][0])
    qualities = (f"log loss: best {best:.3f}, median {mid:.3f}" for _, best, mid in (ours, theirs))
    work = f"10-fold cross-validation over 30 settings, {name}, mean of {draws}"
    return Row(work, peer, ours[0], theirs[0], 4, *qualities)


def rprop_row(rng):
    """Both take the same number of steps from each start, so neither stops at a threshold."""
    X, y = load_infert()
    starts = rng.normal(size=(10, count_weights(4, 4)))
    settings = {"optimizer": "rprop+", "tol": 0, "max_iter": STEPS, "standardize": False}
    model = NetClassifier(4, decay=0, start_weights=starts, verbose=False, **settings)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        seconds, _ = timed(model.fit, X, y)
    theirs = rscript("tables_neuralnet.R", X=X, y=y, starts=starts, steps=STEPS)
    return Row(
        f"Ten `rprop+` starts on infert, {STEPS:,} steps, `NetClassifier`",
        "neuralnet",
        seconds,
        theirs["seconds"],
        8,
        f"objective {model.starts_['objective'].mean():.2f}",
        f"objective {np.mean(theirs['objectives']):.2f}",
    )


def run(rng):
    yield cross_validation_row(rng, "iris", *load_iris(return_X_y=True))
    yield cross_validation_row(rng, "infert", *load_infert())
    yield rprop_row(rng)
