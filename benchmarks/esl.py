"""The 1,800 network fits of the ESL study, beside nnet and scikit-learn."""

from itertools import product

import numpy as np

from benchmarks import peers
from benchmarks.harness import Row

HIDDEN, STARTS, TRAINING_SETS = range(1, 11), 10, 5
DECAY = [0, 0.0005, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.14]
CELLS = list(product(HIDDEN, DECAY))
GRID = [cell for cell in CELLS for _ in range(STARTS)]
MODELS = "sigmoids", "radial"


def draw(rng, model):
    """A training set of 100 cases at signal-to-noise ratio 4, standardised."""
    X = rng.normal(size=(100, 2 if model == "sigmoids" else 10))
    if model == "sigmoids":
        signal = np.sum(1 / (1 + np.exp(-X @ [[3, 3], [3, -3]])), axis=1)
        variance = 0.32652293
    else:
        signal = np.exp(-np.sum(X**2, axis=1) / 2) / (2 * np.pi) ** 5
        variance = (2 * np.pi * np.sqrt(3)) ** -10 - (2 * np.sqrt(np.pi)) ** -20
    y = signal + rng.normal(0, np.sqrt(variance / 4), len(X))
    return peers.standardized(X), peers.standardized(y)


def quality(fits, models):
    """The mean objective on each model, with decay and without."""
    decayed = np.array([decay > 0 for _, decay in GRID])
    parts = []
    for name in MODELS:
        pooled = np.array([f.objectives for f, m in zip(fits, models, strict=True) if m == name])
        with_decay, without = pooled[:, decayed].mean(), pooled[:, ~decayed].mean()
        parts.append(f"{name} {with_decay:.2f} ({without:.2f} at decay 0)")
    return ", ".join(parts)


def compare(work, name, peer, target, sets, **settings):
    """We and the peer take turns, so that a busy spell slows both."""
    models, ours, theirs = [model for model, _ in sets], [], []
    for seed, (_, (X, y)) in enumerate(sets):
        ours.append(peers.grid(X, y, HIDDEN, DECAY, STARTS, seed=seed, **settings))
        theirs.append(peer(X, y, GRID))
    seconds = (sum(fit.seconds for fit in fits) * 2 / len(sets) for fits in (ours, theirs))
    return Row(work, name, *seconds, target, quality(ours, models), quality(theirs, models))


def run(rng):
    sets = [(model, draw(rng, model)) for _ in range(TRAINING_SETS) for model in MODELS]
    work = "`fit_grid`, the 1,800 ESL fits"
    yield compare(f"{work}, mean of {TRAINING_SETS} training sets", "nnet", peers.nnet, 12, sets)
    work = f"{work}, mean of 2 training sets, biases unpenalised"
    yield compare(work, "scikit-learn", peers.scikit_learn, 2, sets[:4], penalize_biases=False)
