"""Six shapes of the ESL study beside JAX: optimistix's BFGS, mapped over the fits and compiled."""

import sys
from importlib.util import find_spec
from itertools import product

import numpy as np

from benchmarks import esl, peers
from benchmarks.harness import Row, timed
from simstudy.nets import count_weights

HIDDEN, TRAINING_SETS = (2, 5, 10), 3
TOLERANCE, MOST_STEPS = 1e-4, 1000


def compiled_fitter():
    """A function from a data set, decays and start weights to the objectives that are reached."""
    import jax
    import optimistix

    jax.config.update("jax_enable_x64", True)

    def objective(weights, arguments):
        X, y, decay = arguments
        hidden = (len(weights) - 1) // (X.shape[1] + 2)
        first, last = weights[: -hidden - 1].reshape(hidden, -1), weights[-hidden - 1 :]
        outputs = jax.nn.sigmoid(X @ first[:, 1:].T + first[:, 0]) @ last[1:] + last[0]
        return ((outputs - y) ** 2).sum() + decay * (weights @ weights)

    def fit(X, y, decay, start):
        solver, arguments = optimistix.BFGS(TOLERANCE, TOLERANCE), (X, y, decay)
        solution = optimistix.minimise(
            objective, solver, start, arguments, max_steps=MOST_STEPS, throw=False
        )
        return objective(solution.value, arguments)

    return jax.jit(jax.vmap(fit, in_axes=(None, None, 0, 0)))


def run(rng):
    if not (find_spec("jax") and find_spec("optimistix")):
        print("Skipping JAX: it needs the packages jax and optimistix", file=sys.stderr)
        return
    fitter, decays = compiled_fitter(), np.repeat(esl.DECAY, esl.STARTS)

    def jax_fits(X, y, hidden):
        starts = rng.uniform(-0.7, 0.7, (len(decays), count_weights(X.shape[1], hidden)))
        return peers.Fits(*timed(lambda: np.asarray(fitter(X, y, decays, starts))))

    ours, theirs = [], []
    for _, model, hidden in product(range(1 + TRAINING_SETS), esl.MODELS, HIDDEN):
        X, y = esl.draw(rng, model)
        ours.append(peers.grid(X, y, [hidden], esl.DECAY, esl.STARTS))
        theirs.append(jax_fits(X, y, hidden))
    shapes = len(esl.MODELS) * len(HIDDEN)
    for when, part in ("compiling included", np.s_[:shapes]), ("once compiled", np.s_[shapes:]):
        means = [peers.mean_of(side[part]) for side in (ours, theirs)]
        work = f"`fit_grid`, {shapes * len(decays)} ESL fits of units {HIDDEN}, {when}"
        seconds = (shapes * mean.seconds for mean in means)
        yield Row(work, "JAX", *seconds, 2, *(f"objective {m.objectives:.4g}" for m in means))
