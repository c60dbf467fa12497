"""A model's cross-validated performance, beside that of a linear fit and of a constant."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from simstudy.models.folds import Split, split_rows
from simstudy.models.progress import progress_bar
from simstudy.models.settings import read_seed
from simstudy.models.table import learn_inputs, read_labels, read_response
from simstudy.models.trainer import log_losses


def assess(
    model: BaseEstimator, X: Any, y: Any, *, cv: Any = 5, random_state: Any = None
) -> pd.DataFrame:
    """Print a model's held-out performance, beside that of a linear fit and of a constant.

    Parameters
    ----------
    model : estimator
        Any scikit-learn regressor or classifier. A copy is fitted afresh in each fold, choice of
        decay included.
    X, y
        The inputs and the response.
    cv : int, splitter or list of splits
        The folds.
    random_state : int, Generator or RandomState, optional
        Seeds the folds. None is 0 or, in a study's run, a draw from its stream.

    Returns
    -------
    DataFrame
        What was printed, a row a contender. `loss` is the mean squared error or log loss;
        `vs_linear` is its excess over the linear fit's on the same rows, and `se` is the standard
        error of that. `auc` compares rows of the same fold.

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> table = assess(NetRegressor(4, decay=0.001), X, y)  # doctest: +ELLIPSIS
    5-fold cross-validation, 50 of 50 rows held out; ...
    >>> table["loss"].idxmin()
    'NetRegressor'
    """
    inputs, table = _read(X)
    classify = is_classifier(model)
    y = read_labels(y, len(inputs)) if classify else read_response(y, len(inputs))
    codes = np.unique(y, return_inverse=True)[1] if classify else None
    splits = split_rows(cv, np.ones(len(y)), codes, read_seed(random_state))
    linear = LogisticRegression(max_iter=1000) if classify else LinearRegression()
    contenders = {
        type(model).__name__: (model, table),
        "linear": (make_pipeline(StandardScaler(), linear), inputs),
        "constant": (DummyClassifier() if classify else DummyRegressor(), inputs),
    }
    held_out = np.concatenate([test for _, test in splits])
    rows, losses = {}, {}
    for name, (contender, data) in contenders.items():
        predictions = _predict_held_out(contender, data, y, splits)
        if codes is None:
            rows[name], losses[name] = _judge_numbers(y[held_out], predictions)
        else:
            rows[name], losses[name] = _judge_classes(codes, predictions, splits)
    losses = pd.DataFrame(losses)
    excess = losses.sub(losses["linear"], axis=0)
    result = pd.DataFrame(rows).T.assign(
        loss=losses.mean(), vs_linear=excess.mean(), se=excess.sem()
    )
    print(
        f"{len(splits)}-fold cross-validation, {len(set(held_out))} of {len(y)} rows held out; "
        f"loss is the {'log loss' if classify else 'squared error'}"
    )
    print(result.to_string(float_format="{:.4g}".format))
    return result


def _read(X: Any) -> tuple[np.ndarray, Any]:
    """The encoded inputs, and the table with each column's kind settled for all the folds."""
    reader = BaseEstimator()
    inputs = learn_inputs(reader, X)
    if reader.table_ is None:
        return inputs, inputs
    kinds = {name: "category" for name, levels in reader.table_.columns.items() if levels}
    return inputs, pd.DataFrame(X).astype(kinds)


def _predict_held_out(model: Any, X: Any, y: np.ndarray, splits: list[Split]) -> np.ndarray:
    """Numbers, or a probability for each class, for the held-out rows of one fold after another."""
    rows = X.iloc if isinstance(X, pd.DataFrame) else X
    parts = []
    with (
        progress_bar("Assessing", getattr(model, "verbose", None)) as show,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "Column .* has levels not seen in training")
        for train, test in splits:
            fit = clone(model)
            if "verbose" in fit.get_params(deep=False):
                fit.set_params(verbose=False)
            fit.fit(rows[train], y[train])
            if is_classifier(fit):
                chances = pd.DataFrame(fit.predict_proba(rows[test]), columns=fit.classes_)
                parts.append(chances.reindex(columns=np.unique(y), fill_value=0.0).to_numpy())
            else:
                parts.append(fit.predict(rows[test]).reshape(len(test), -1))
            if show:
                show(len(parts) / len(splits))
    return np.vstack(parts)


def _judge_numbers(y: np.ndarray, predictions: np.ndarray) -> tuple[dict, np.ndarray]:
    scores = {
        "rmse": metrics.root_mean_squared_error(y, predictions),
        "mae": metrics.mean_absolute_error(y, predictions),
        "r2": metrics.r2_score(y, predictions),
    }
    return scores, np.mean((y.reshape(predictions.shape) - predictions) ** 2, axis=1)


def _judge_classes(
    codes: np.ndarray, chances: np.ndarray, splits: list[Split]
) -> tuple[dict, np.ndarray]:
    actual = codes[np.concatenate([test for _, test in splits])]
    scores = {"error": metrics.zero_one_loss(actual, chances.argmax(axis=1))}
    if chances.shape[1] == 2:
        scores["auc"] = _auc(codes, chances[:, 1], splits)
    return scores, log_losses(chances, actual)


def _auc(codes: np.ndarray, chances: np.ndarray, splits: list[Split]) -> float:
    """The share of pairs of a positive and a negative row, from one fold, that are in order.

    A fold that holds out more positives trains on fewer, and predicts lower throughout, so pairs
    from different folds would favour the wrong order. Where no fold has both classes, as in
    leave-one-out, rows are compared by their excess over their fold's training share.
    """
    actual = [codes[test] for _, test in splits]
    predicted = np.split(chances, np.cumsum([len(fold) for fold in actual])[:-1])
    if not any(np.ptp(fold) for fold in actual):
        shares = [codes[train].mean() for train, _ in splits]
        excess = [fold - share for fold, share in zip(predicted, shares, strict=True)]
        actual, predicted = [np.concatenate(actual)], [np.concatenate(excess).round(12)]
    folds = [fold for fold in zip(actual, predicted, strict=True) if np.ptp(fold[0])]
    if not folds:
        return np.nan
    pairs = [positive.sum() * (1 - positive).sum() for positive, _ in folds]
    return float(np.average([metrics.roc_auc_score(*fold) for fold in folds], weights=pairs))
