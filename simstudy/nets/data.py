"""A training set, checked and standardised once for all the fits that use it."""

from functools import cached_property
from typing import Any

import numpy as np

from simstudy.nets.checks import check_inputs, check_numbers, check_vector
from simstudy.nets.lanes import Array
from simstudy.nets.scale import Scale
from simstudy.nets.settings import Settings

LARGEST_COPY = 2**19  # cells of X; a larger table is read where it lies
MOMENT_ROWS = 2000  # rows enough to estimate how the inputs covary


class Data:
    """X and y as given, with the scales that standardise them.

    weights, held_out: of the cases in training and in validation; None is all and none of them.
    moderate: whether the network sees inputs that are neither much larger than 1 nor tiny.
    raw: whether X is too large to copy, so that the first layer's weights are scaled instead.
    """

    def __init__(
        self, X: Any, y: Any, case_weights: Any, validation: Any, settings: Settings
    ) -> None:
        self.X = np.ascontiguousarray(check_inputs(X))
        self.cases, self.inputs = self.X.shape
        if not self.X.size:
            raise ValueError(f"X needs at least one row and one column; it is {self.X.shape}")
        y = _check_targets(y, self.cases, settings)
        self.vector_response = y.ndim == 1
        self.y = np.ascontiguousarray(y.reshape(self.cases, -1))
        self.outputs = self.y.shape[1]
        self.weights, self.held_out = _split_weights(case_weights, validation, self.cases)
        self.input_scale = (Scale.of if settings.standardize else Scale.raw)(self.X, self.weights)
        self.constant_inputs = self.input_scale.constant.nonzero()[0]
        self.output_scale = Scale.unit(self.outputs)
        if settings.standardize not in (False, "inputs") and settings.output == "linear":
            self.output_scale = Scale.of(self.y, self.weights, constant=1.0)
        self.moderate = bool(settings.standardize) or _moderate(self.X, self.weights)
        self.raw = self.X.size > LARGEST_COPY and self.input_scale.foldable

    @property
    def kind(self) -> object:
        """What data sets must share for their fits to share a batch."""
        if self.raw:
            return self
        return self.cases, self.inputs, self.outputs, self.weights is None, self.held_out is None

    @cached_property
    def moderate_targets(self) -> bool:
        """Whether the targets vary by about as much as a network's outputs do at its start."""
        return (
            _moderate(self.targets().T, self.weights) and self.variation > 1e-3 * self.total_weight
        )

    @cached_property
    def total_weight(self) -> float:
        return self.cases if self.weights is None else float(self.weights.sum())

    @cached_property
    def variation(self) -> float:
        """The sum of squares of the targets about their means."""
        targets = self.targets()
        deviations = targets - np.average(targets, 1, self.weights, keepdims=True)
        return float(np.average(deviations**2, 1, self.weights).sum() * self.total_weight)

    @cached_property
    def least_squares(self) -> Array:
        """The weights of the best network with no hidden layer; of several, the smallest."""
        roots = 1.0 if self.weights is None else np.sqrt(self.weights)
        design, targets = self._standardized(slice(None)) * roots, self.targets() * roots
        return np.linalg.lstsq(design.T, targets.T)[0].T.ravel()

    def design(self) -> Array:
        """A row of ones, then the standardised inputs; or, if `raw`, a view of X as it is."""
        return self.X.T if self.raw else self._standardized(slice(None))

    def targets(self) -> Array:
        return self.output_scale.rows(self.y)

    def moments(self) -> Array:
        """The mean products of the standardised inputs and a constant, from evenly spaced rows."""
        rows = np.arange(self.cases) if self.weights is None else self.weights.nonzero()[0]
        rows = rows[:: 1 + len(rows) // MOMENT_ROWS]
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        roots = np.sqrt(weights / weights.sum())
        moments = np.zeros((1 + self.inputs, 1 + self.inputs))
        for first in range(0, len(rows), 128):
            design = self._standardized(rows[first : first + 128]) * roots[first : first + 128]
            moments += design @ design.T
        return moments

    def _standardized(self, rows: slice | Array) -> Array:
        inputs = self.input_scale.rows(self.X[rows])
        return np.vstack([np.ones(inputs.shape[1]), inputs])


def _moderate(table: Array, weights: Array | None) -> bool:
    shares = np.full(len(table), 1 / len(table)) if weights is None else weights / weights.sum()
    squares = np.einsum("ij,ij,i->j", table, table, shares)
    return bool(((squares == 0) | ((squares > 1e-6) & (squares < 10))).all())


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
