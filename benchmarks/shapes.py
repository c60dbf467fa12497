"""Grids on other shapes of data, and one small fit through the estimator."""

from itertools import product

import numpy as np

from benchmarks import peers
from benchmarks.harness import Row, timed
from simstudy.models import NetRegressor

DECAY = [0.01, 0.1, 1]
# Cases, inputs, hidden units, starts, and data sets: a few fits say little about the minima found.
SHAPES = [
    (30, 1, [2, 5], 10, 10),
    (30, 50, [3, 10], 5, 5),
    (300, 5, [5, 30], 3, 8),
    (300, 50, [10, 30], 2, 4),
    (1000, 20, [5, 20], 2, 8),
    (5000, 1, [3, 10], 3, 2),
    (5000, 10, [10], 2, 2),
    (5000, 50, [30], 1, 1),
]
MOST_FOR_NNET = 500_000  # cases times weights squared / 100; beyond, nnet takes minutes


def grid_row(rng, cases, inputs, hidden, starts, data_sets):
    """Beside the faster peer, and on that peer's objective: only nnet penalises the biases."""
    sets = [peers.draw_regression(rng, cases, inputs) for _ in range(data_sets)]
    cells = [cell[:2] for cell in product(hidden, DECAY, range(starts))]
    rivals = {"scikit-learn": peers.mean_of(peers.scikit_learn(X, y, cells) for X, y in sets)}
    if cases * (max(hidden) * (inputs + 2)) ** 2 / 100 <= MOST_FOR_NNET:
        rivals["nnet"] = peers.mean_of(peers.nnet(X, y, cells) for X, y in sets)
    name, theirs = min(rivals.items(), key=lambda rival: rival[1].seconds)
    settings = {"penalize_biases": name == "nnet"}
    ours = peers.mean_of(peers.grid(X, y, hidden, DECAY, starts, **settings) for X, y in sets)
    work = (
        f"`fit_grid`, {cases:,} x {inputs}, units {hidden}, {len(cells)} fits, mean of {data_sets}"
    )
    qualities = (f"objective {fits.objectives.mean():.4g}" for fits in (ours, theirs))
    return Row(work, name, ours.seconds, theirs.seconds, 2, *qualities)


def small_fits(X, y, cells, **settings):
    """A call of the estimator for each (hidden, decay)."""
    models = [
        NetRegressor(hidden, decay=decay, starts=1, random_state=seed, **settings)
        for seed, (hidden, decay) in enumerate(cells)
    ]
    seconds, _ = timed(lambda: [model.fit(X, y) for model in models])
    return peers.Fits(seconds, np.array([model.objective_ for model in models]))


def small_fit_rows(rng, data_sets=30, starts=20, hidden=5, decay=0.1):
    sets = [peers.draw_regression(rng, 200, 4) for _ in range(data_sets)]
    cells = [(hidden, decay)] * starts
    for name, peer, target in ("scikit-learn", peers.scikit_learn, 2), ("nnet", peers.nnet, None):
        ours = peers.mean_of(
            small_fits(X, y, cells, penalize_biases=name == "nnet") for X, y in sets
        )
        theirs = peers.mean_of(peer(X, y, cells) for X, y in sets)
        work = f"One fit through `NetRegressor`, 200 x 4, {hidden} units, mean of {data_sets}"
        qualities = (f"objective {fits.objectives:.4g}" for fits in (ours, theirs))
        yield Row(work, name, ours.seconds / starts, theirs.seconds / starts, target, *qualities)


def run(rng):
    for shape in SHAPES:
        yield grid_row(rng, *shape)
    yield from small_fit_rows(rng)
