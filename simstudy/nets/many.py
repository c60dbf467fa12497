"""Any list of fits, each with its own data, size, decay and start."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from simstudy.nets.batches import fit_requests
from simstudy.nets.fit import Fit
from simstudy.nets.requests import RequestReader
from simstudy.nets.settings import Settings


def fit_many(
    X: Sequence[Any],
    y: Sequence[Any],
    hidden: Sequence[int | Sequence[int]],
    decay: Sequence[float],
    rng: Sequence[np.random.Generator],
    *,
    case_weights: Sequence[Any] | None = None,
    validation: Sequence[Any] | None = None,
    start_weights: Sequence[Any] | None = None,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> list[Fit]:
    """Fit a network for each entry of the sequences, all in one call.

    Parameters
    ----------
    X, y : sequences of arrays
        For each fit, (cases, inputs) and (cases,) or (cases, outputs). Pass the same objects for
        all the fits of a data set, and it is prepared once. Data sets may differ in shape.
    hidden : sequence of int or tuple
        The number of hidden units, or a tuple with one a layer. 0 is no hidden layer and no
        penalty, whatever the decay: plain least squares. () is no hidden layer, with the penalty.
    decay : sequence of float
        The strength of the penalty.
    rng : sequence of numpy.random.Generator
        Draws the start and the order of any mini-batches. The start is uniform on [-0.7, 0.7];
        beyond 400 weights, the bound for a unit with k weights is 1 / sqrt(k).
    case_weights : sequence of arrays or None, optional
        A weight a row. A weight of 2 counts a row twice and 0 leaves it out, in standardising
        too: this is how folds and bootstrap samples share a batch.
    validation : sequence of arrays or None, optional
        A boolean a row. The marked rows are not trained on, and stop the fit early: see
        `patience` in `Settings`.
    start_weights : sequence of arrays or None, optional
        A vector to start from, in place of the random draw.
    progress : callable, optional
        Called now and then with the share of the work that is done, and last with 1.
    **settings
        The fields of `Settings`, such as `max_iter=1000` and `standardize=True`.

    Returns
    -------
    list of Fit
        In the order of the entries.

    Examples
    --------
    Two folds, each leaving out half of the rows:

    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 2))
    >>> y = np.tanh(X[:, 0])
    >>> folds = [np.arange(40) % 2 == k for k in (0, 1)]
    >>> fits = fit_many([X, X], [y, y], [3, 3], [0.1, 0.1], rng.spawn(2), case_weights=folds)
    >>> [fit.ending for fit in fits]
    ['converged', 'converged']
    """
    reader = RequestReader(Settings.from_keywords(settings))
    entries = _entries(
        X=X,
        y=y,
        case_weights=case_weights,
        validation=validation,
        hidden=hidden,
        decay=decay,
        rng=rng,
        start_weights=start_weights,
    )
    requests = [reader.request(reader.data(*entry[:4]), *entry[4:]) for entry in entries]
    return fit_requests(requests, reader.settings, progress)


def _entries(**columns: Any) -> list[tuple[Any, ...]]:
    for name, column in columns.items():
        if column is None and name in ("case_weights", "validation", "start_weights"):
            columns[name] = [None] * len(columns["X"])
        elif not hasattr(column, "__len__") or len(column) != len(columns["X"]):
            raise ValueError(f"{name} must be a sequence with one entry a fit, as many as X has")
    return list(zip(*columns.values(), strict=True))
