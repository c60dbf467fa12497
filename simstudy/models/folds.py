"""Splitting the rows into those to train on and those to hold out."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from simstudy.nets.checks import check_count

Split = tuple[np.ndarray, np.ndarray]  # the positions of the training and the held-out rows


def split_rows(
    cv: Any, weights: np.ndarray, classes: np.ndarray | None, seed: int, advice: str = ""
) -> list[Split]:
    """`cv` is a number of folds, one of scikit-learn's splitters, or a list of splits.

    Folds are shuffled, and stratified by `classes` (codes from 0) where the counts allow. The
    only row of its class is never held out: no model could predict it.
    """
    if not isinstance(cv, Integral):
        return list(check_cv(cv).split(weights[:, None], classes))
    folds = check_count("cv", cv, 2)
    rows = _rows_to_hold_out(weights, classes)
    if len(rows) < folds:
        raise ValueError(
            f"Too few rows to split into {folds} folds: of n_samples={len(weights)}, "
            f"{len(rows)} can be held out. {advice or 'Ask for fewer folds.'}"
        )
    strata = None if classes is None else classes[rows]
    splitter = KFold if strata is None or np.bincount(strata).max() < folds else StratifiedKFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        tests = [
            rows[test]
            for _, test in splitter(folds, shuffle=True, random_state=seed).split(rows, strata)
        ]
    return [(np.delete(np.arange(len(weights)), test), test) for test in tests]


def validation_rows(
    fraction: float, weights: np.ndarray, classes: np.ndarray | None, seed: int
) -> np.ndarray:
    """A mask of that fraction of the rows, spread evenly over the classes."""
    if not 0 < fraction < 1:
        raise ValueError(f"validation_fraction must be above 0 and below 1; got {fraction!r}.")
    rows = mixed(_rows_to_hold_out(weights, classes), classes, seed)
    count = round(fraction * len(rows))
    if not 0 < count < len(rows):
        raise ValueError(
            f"Too few rows for early stopping: validation_fraction={fraction} of {len(rows)} rows "
            f"leaves {count} to validate on and {len(rows) - count} to train on."
        )
    mask = np.zeros(len(weights), bool)
    mask[rows[-count:]] = True
    return mask


def mixed(rows: np.ndarray, classes: np.ndarray | None, seed: int) -> np.ndarray:
    """The rows in a random order in which any stretch has the classes in their proportions."""
    rows = np.random.default_rng(seed).permutation(rows)
    if classes is None:
        return rows
    place = np.empty(len(rows))
    for code in np.unique(classes[rows]):
        members = classes[rows] == code
        place[members] = np.linspace(0, 1, members.sum(), endpoint=False)
    return rows[np.argsort(place, kind="stable")]


def _rows_to_hold_out(weights: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    usable = weights > 0
    if classes is not None:
        usable &= np.bincount(classes, usable)[classes] > 1
    return np.flatnonzero(usable)
