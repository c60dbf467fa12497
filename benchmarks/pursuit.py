"""`ProjectionPursuit` beside R's ppr, on a product of two inputs plus a third ridge."""

import numpy as np

from benchmarks.harness import Row, rscript, timed
from simstudy.models import ProjectionPursuit

TERMS, NOISE, TRAINING_SETS = 3, 0.3, 10


def draw(rng, cases, inputs):
    X = rng.normal(size=(cases, inputs))
    return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + rng.normal(0, NOISE, cases)


def contest(rng, cases, inputs):
    """Our seconds and ppr's, then our test error and ppr's, over the Bayes error."""
    (X, y), (X_test, y_test) = draw(rng, cases, inputs), draw(rng, 2000, inputs)
    seconds, model = timed(ProjectionPursuit(TERMS).fit, X, y)
    theirs = rscript("pursuit.R", X=X, y=y, X_test=X_test, terms=TERMS)
    errors = np.mean(([model.predict(X_test), theirs["predictions"]] - y_test) ** 2, axis=1)
    return seconds, theirs["seconds"], *(errors / NOISE**2)


def run(rng):
    for cases, inputs in (300, 5), (1000, 5), (1000, 10), (5000, 10):
        results = [contest(rng, cases, inputs) for _ in range(TRAINING_SETS)]
        seconds, peer_seconds, *errors = np.mean(results, axis=0)
        work = f"`ProjectionPursuit`, {cases:,} x {inputs}, {TERMS} terms"
        qualities = (f"relative test error {error:.2f}" for error in errors)
        yield Row(work, "ppr", seconds, peer_seconds, 1 if cases >= 1000 else None, *qualities)
