"""The same networks fitted by R's nnet and by scikit-learn, and scored by one formula."""

import warnings
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.harness import rscript, timed
from simstudy.nets import fit_grid, fit_many


class Fits(NamedTuple):
    seconds: float
    objectives: np.ndarray


def mean_of(grids):
    return Fits(*(np.mean(part) for part in zip(*grids, strict=True)))


def standardized(table):
    return (table - table.mean(axis=0)) / table.std(axis=0)


def draw_regression(rng, cases, inputs):
    """Three ridge functions of normal inputs, at signal-to-noise ratio 4; standardised."""
    X = rng.normal(size=(cases, inputs))
    a, b, c = standardized(X @ rng.normal(size=(inputs, 3))).T
    signal = standardized(np.tanh(2 * a) + np.sin(2 * b) + np.abs(c))
    return standardized(X), standardized(signal + rng.normal(0, 0.5, cases))


def nnet(X, y, cells):
    """A regression network for each (hidden, decay). R times the fits alone."""
    hidden, decay = zip(*cells, strict=True)
    result = rscript("nnet.R", X=X, y=y, hidden=hidden, decay=decay)
    return Fits(result["seconds"], np.atleast_1d(result["objectives"]))


def mlp(X, y, hidden, decay, seed=0, *, classify=False, max_iter=1000):
    """scikit-learn's L-BFGS fit. Its alpha is our decay for squared error, twice it for classes."""
    model = (MLPClassifier if classify else MLPRegressor)(
        hidden_layer_sizes=(hidden,),
        activation="logistic",
        solver="lbfgs",
        alpha=2 * decay if classify else decay,
        max_iter=max_iter,
        random_state=seed,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.fit(X, y)


def mlp_objective(model, X, y, decay, **settings):
    """Our objective at scikit-learn's weights. It never penalises the biases."""
    layers = zip(model.intercepts_, model.coefs_, strict=True)
    weights = np.concatenate([np.column_stack([bias, coef.T]).ravel() for bias, coef in layers])
    one_fit = [X], [y], [model.hidden_layer_sizes], [decay], [np.random.default_rng()]
    settings |= {"standardize": False, "penalize_biases": False, "max_iter": 0}
    return fit_many(*one_fit, start_weights=[weights], **settings)[0].objective


def scikit_learn(X, y, cells):
    """A regression network for each (hidden, decay)."""
    seconds, models = timed(lambda: [mlp(X, y, *cell, seed) for seed, cell in enumerate(cells)])
    pairs = zip(models, cells, strict=True)
    return Fits(seconds, np.array([mlp_objective(model, X, y, cell[1]) for model, cell in pairs]))


def grid(X, y, hidden, decay, starts, **settings):
    """Our side of the comparison."""
    seconds, fits = timed(fit_grid, X, y, hidden, decay, starts, **settings)
    return Fits(seconds, np.array([fit.objective for fit in fits]))
