"""A training set, checked and standardised once for all the fits that use it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from simstudy.nets.checks import check_inputs, check_numbers, check_vector
from simstudy.nets.lanes import Array
from simstudy.nets.settings import Settings


@dataclass(frozen=True)
class Scale:
    """The centre and spread of each column."""

    center: Array
    spread: Array

    @classmethod
    def unit(cls, columns: int) -> "Scale":
        return cls(np.zeros(columns), np.ones(columns))

    @classmethod
    def of(cls, table: Array, weights: Array | None) -> "Scale":
        """Means and SDs, with divisor n. A constant column is centred, and keeps its size."""
        rows = np.ascontiguousarray(table.T)
        share = np.full(len(table), 1 / len(table)) if weights is None else weights / weights.sum()
        origin = rows[:, share.argmax(), None]
        rows = rows - origin
        center = np.vecdot(rows, share)
        rows -= center[:, None]
        spread = np.sqrt(np.vecdot(rows * rows, share))
        center += origin[:, 0]
        return cls(center, np.where(spread > 1e-14 * np.abs(center), spread, 1.0))

    def rows(self, table: Array) -> Array:
        """The standardised table, with a row for each of its columns."""
        return np.ascontiguousarray(((table - self.center) / self.spread).T)


class Data:
    """`weights` is None when all cases count once; `held_out` weighs the validation rows."""

    def __init__(
        self, X: Any, y: Any, case_weights: Any, validation: Any, settings: Settings
    ) -> None:
        self.X = check_inputs(X)
        self.cases, self.inputs = self.X.shape
        if not self.X.size:
            raise ValueError(f"X needs at least one row and one column; it is {self.X.shape}")
        y = _check_targets(y, self.cases, settings)
        self.vector_response = y.ndim == 1
        self.y = y.reshape(self.cases, -1)
        self.outputs = self.y.shape[1]
        self.weights, self.held_out = _split_weights(case_weights, validation, self.cases)
        self.input_scale, self.output_scale = Scale.unit(self.inputs), Scale.unit(self.outputs)
        if settings.standardize:
            self.input_scale = Scale.of(self.X, self.weights)
        if settings.standardize not in (False, "inputs") and settings.output == "linear":
            self.output_scale = Scale.of(self.y, self.weights)

    @property
    def shape(self) -> tuple[int, int, int, bool, bool]:
        """What data sets must share for their fits to share a batch."""
        return self.cases, self.inputs, self.outputs, self.weights is None, self.held_out is None

    def design(self) -> Array:
        """A row of ones, then a row for each standardised input."""
        return np.vstack([np.ones(self.cases), self.input_scale.rows(self.X)])

    def targets(self) -> Array:
        return self.output_scale.rows(self.y)


def _check_targets(y: Any, cases: int, settings: Settings) -> Array:
    y = check_numbers("y", y)
    if y.ndim not in (1, 2) or len(y) != cases or not y.size:
        raise ValueError(f"y must have a value or a row for each of X's {cases}; it is {y.shape}")
    if settings.output == "softmax" and (y.size == cases or not np.allclose(y.sum(axis=1), 1)):
        raise ValueError("for softmax, y must have a column a class, and rows that sum to 1")
    if settings.output != "linear" and (y.min() < 0 or y.max() > 1):
        raise ValueError(f"for a {settings.output} output, y must lie between 0 and 1")
    return y


def _split_weights(weights: Any, validation: Any, cases: int) -> tuple[Array | None, Array | None]:
    """The weights of the cases in training and in validation."""
    held_out = None
    if weights is not None:
        weights = check_vector("case_weights", weights, cases, "row of X")
        if weights.min() < 0:
            raise ValueError("case_weights must not be negative")
    if validation is not None:
        mask = check_vector("validation", validation, cases, "row of X")
        if not np.isin(mask, (0, 1)).all():
            raise ValueError("validation must be True or False for each row of X")
        weights = np.ones(cases) if weights is None else weights
        weights, held_out = weights * (1 - mask), weights * mask
        if not held_out.any():
            raise ValueError("validation marks no row with a weight above zero")
    if weights is not None and not weights.any():
        raise ValueError("no row is left to train on: all have weight zero or are held out")
    return weights, held_out
