"""Cross-validating a network over its size and decay, and over the amount of data."""

from collections.abc import Iterable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from simstudy.models.folds import mixed, split_rows
from simstudy.models.held_out import (
    DECAYS,
    best_decay,
    compare_decays,
    compare_settings,
    only,
    score,
)
from simstudy.models.network import Net
from simstudy.models.trainer import Recipe, Trainer


def cross_validate(
    model: Net,
    X: Any,
    y: Any,
    *,
    hidden: Iterable | None = None,
    decay: Iterable[float] | None = None,
    cv: Any = 10,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Find the held-out loss of each size with each decay, fitting all folds in one batch.

    Parameters
    ----------
    model : NetRegressor or NetClassifier
        It supplies all the other settings, and is left unfitted.
    X, y
        The inputs and the response.
    hidden, decay : iterable, optional
        The levels. Left out, they are the model's own, or the decays that it would try.
    cv : int, splitter or list of splits
        The folds.
    sample_weight : array, optional
        A weight a row.

    Returns
    -------
    DataFrame
        A row a setting, best first. `loss` is the mean log loss or squared error, `se` its
        standard error over the rows, `error` the share misclassified, and `converged` the share of
        the fits that did.

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> table = cross_validate(NetRegressor(), X, y, hidden=[1, 4], decay=[0.001, 1], cv=5)
    >>> table.loc[0, ["hidden", "decay"]].tolist()
    [4.0, 0.001]
    """
    trainer = _prepare(model, X, y, sample_weight)
    sizes = _levels("hidden", [model.hidden] if hidden is None else hidden)
    if decay is None:
        decay = DECAYS if model.decay is None else [model.decay]
    settings = list(product(sizes, _levels("decay", decay)))
    splits = split_rows(cv, trainer.weights, trainer.classes, trainer.seed)
    table = compare_settings(trainer, settings, splits, "Cross-validating")
    return table.sort_values("loss", kind="stable", ignore_index=True)


def learning_curve(
    model: Net,
    X: Any,
    y: Any,
    *,
    shares: Iterable[float] = (0.1, 0.2, 0.4, 0.6, 0.8, 1.0),
    cv: Any = 5,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Find the training and held-out loss when each fold trains on a growing share of its rows.

    Parameters
    ----------
    model : NetRegressor or NetClassifier
        If it has no decay, one is chosen once, on all the rows.
    X, y
        The inputs and the response.
    shares : iterable of float
        The shares of each fold's training rows.
    cv : int, splitter or list of splits
        The folds.
    sample_weight : array, optional
        A weight a row.

    Returns
    -------
    DataFrame
        A row a share: the mean number of `rows`, the `training_loss`, and the held-out `loss`
        with its `se`; for classes, the held-out `error` too.

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> learning_curve(NetRegressor(4, decay=0.01), X, y, shares=[0.5, 1])["rows"].tolist()
    [20.0, 40.0]
    """
    shares = sorted(_levels("shares", shares))
    if not 0 < shares[0] <= shares[-1] <= 1:
        raise ValueError(f"shares must be above 0 and at most 1; got {shares}.")
    trainer = _prepare(model, X, y, sample_weight)
    decay = model.decay
    if decay is None:
        decay = best_decay(compare_decays(trainer, model.hidden, model.cv))
    splits = split_rows(cv, trainer.weights, trainer.classes, trainer.seed)
    queues = [
        mixed(train[trainer.weights[train] > 0], trainer.classes, trainer.seed)
        for train, _ in splits
    ]
    samples = [[rows[: int(np.ceil(share * len(rows)))] for rows in queues] for share in shares]
    recipes = [
        Recipe(model.hidden, decay, only(rows, trainer.weights)) for s in samples for rows in s
    ]
    committees = iter(trainer.fit(recipes, "Learning curve"))
    points = []
    for sample in samples:
        folds = [next(committees) for _ in sample]
        points.append(
            {
                "rows": np.mean([len(rows) for rows in sample]),
                "training_loss": score(trainer, folds, sample)["loss"],
                **score(trainer, folds, [test for _, test in splits]),
            }
        )
    return pd.DataFrame(points)


def _prepare(model: Net, X: Any, y: Any, sample_weight: Any) -> Trainer:
    """The trainer of a copy of the model.

    The copy gets a decay, since a model that chooses its own has five starts by default, not one.
    """
    if not isinstance(model, Net):
        raise ValueError(f"model must be a NetRegressor or a NetClassifier; got {model!r}.")
    return clone(model).set_params(decay=0.0).prepare(X, y, sample_weight)


def _levels(name: str, levels: Any) -> list:
    levels = list(levels) if np.iterable(levels) else [levels]
    if not levels:
        raise ValueError(f"{name} must have at least one level.")
    return levels
