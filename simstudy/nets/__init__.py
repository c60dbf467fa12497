"""Many feed-forward networks trained at once, in NumPy: arrays in, arrays out.

`fit_grid` crosses sizes, decays and random starts on one data set::

    fits = fit_grid(X, y, hidden=[0, 2, 5], decay=[0, 0.1], starts=10, seed=1)
    min(fits, key=lambda fit: fit.objective).predict(X_new)

`fit_many` takes one entry a fit in each of its sequences, so that data sets, folds and bootstrap
samples share a call::

    fits = fit_many([X, X], [y, y], [3, (5, 7)], [0.1, 0.1], rngs, case_weights=[fold, None])

Both take the fields of `Settings` as keywords (activation, output, loss, penalty, optimizer,
monotone inputs, fixed weights, ...) and return a list of `Fit`. A fit is bit-identical alone or
in any batch.

The objective is the sum of the cases' losses plus `decay` times the penalty, with no 1/2 and no
1/n, on the standardised scale. Weights are on that scale too, and are listed layer by layer, by
receiving unit, bias first; `count_weights` says how many there are. For classes, pass y as 0/1
columns with `output="logistic"` or `"softmax"`: `predict` then gives probabilities.
"""

from simstudy.nets.activations import ACTIVATIONS, Activation
from simstudy.nets.fit import Fit
from simstudy.nets.grid import fit_grid
from simstudy.nets.losses import Loss
from simstudy.nets.many import fit_many
from simstudy.nets.network import count_weights
from simstudy.nets.settings import Settings

__all__ = [
    "ACTIVATIONS",
    "Activation",
    "Fit",
    "Loss",
    "Settings",
    "count_weights",
    "fit_grid",
    "fit_many",
]
