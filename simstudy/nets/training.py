"""The one loop that serves every optimiser."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np

from simstudy.nets.lanes import Array, Departure
from simstudy.nets.optimizers.base import Optimizer


class LaneResult(NamedTuple):
    """Beside the endings of a `Fit` there is "imprecise": float32 did not suffice."""

    weights: Array
    objective: float
    iterations: int
    ending: str
    history: Array | None = None
    validation_history: Array | None = None


class Monitor:
    """Follows each lane from iteration to iteration, for learning curves and early stopping."""

    def __init__(self, optimizer: Optimizer) -> None:
        lanes = len(optimizer.x)
        self.objective = optimizer.objective.in_double()
        self.validated = self.objective.cases.held_out is not None
        self.patience = optimizer.settings.patience if self.validated else None
        self.curves = np.empty((lanes, 2, 64)) if optimizer.settings.history else None
        self.lowest, self.at = np.full(lanes, np.inf), np.zeros(lanes, int)
        self.best = optimizer.x.copy()

    def observe(self, optimizer: Optimizer) -> Array:
        """Take note of the current iteration, and say which lanes are out of patience."""
        now, x = optimizer.iterations, optimizer.x.astype(float, copy=False)
        loss = self.objective.validation_loss(x) if self.validated else np.zeros(len(x))
        if self.curves is not None:
            if now.max() == self.curves.shape[2]:
                self.curves = np.concatenate([self.curves, self.curves], axis=2)
            f = optimizer.values() if x is optimizer.x else self.objective(x)[0]
            self.curves[np.arange(len(now)), :, now] = np.column_stack([f, loss])
        if self.patience is None:
            return np.zeros(len(now), bool)
        better = loss < self.lowest
        self.lowest[better], self.at[better], self.best[better] = (
            loss[better],
            now[better],
            x[better],
        )
        return now - self.at >= self.patience

    def histories(self, lane: int, iterations: int) -> tuple[Array | None, Array | None]:
        if self.curves is None:
            return None, None
        objective, loss = self.curves[lane, :, : iterations + 1].copy()
        return objective, loss if self.validated else None

    def drop(self, departure: Departure) -> None:
        departure.compact_attributes(self)
        self.objective.drop(departure)


def train(optimizer: Optimizer, report: Callable[[float], None] | None) -> list[LaneResult]:
    """Sweep until every lane has ended.

    `report` hears how many lanes are done, counting a running one by its share of `max_iter`.
    """
    settings, lanes = optimizer.settings, len(optimizer.x)
    monitored = settings.history or optimizer.objective.cases.held_out is not None
    positions, monitor = np.arange(lanes), Monitor(optimizer) if monitored else None
    ledger = Ledger(optimizer, monitor)
    for sweeps in count():
        ended = optimizer.stuck
        if optimizer.tol is not None:
            ended = ended | ~(np.abs(optimizer.g).max(axis=1) > optimizer.tol)
        if monitor:
            ended = ended | monitor.observe(optimizer)
        if sweeps >= settings.max_iter:
            ended = ended | (optimizer.iterations >= settings.max_iter)
        if np.count_nonzero(ended):
            leaving = ended.nonzero()[0]
            ledger.enter(leaving, positions[leaving])
            if len(leaving) == len(positions):
                break
            departure = Departure(ended)
            positions = departure.compact(positions)
            optimizer.drop(departure)
            if monitor:
                monitor.drop(departure)
        if report and sweeps % 4 == 0:
            report(lanes - len(positions) + optimizer.iterations.sum() / settings.max_iter)
        optimizer.sweep()
    return ledger.results()


class Ledger:
    """Where and how each lane ended, in the order in which the lanes began."""

    def __init__(self, optimizer: Optimizer, monitor: Monitor | None) -> None:
        self.optimizer, self.monitor, objective = optimizer, monitor, optimizer.objective
        self.stops_early = monitor is not None and monitor.patience is not None
        # Objectives are reported in float64, and for the weights that are kept.
        rescored = self.stops_early or objective.dtype is not np.float64
        self.scorer = objective.in_double() if rescored else None
        self.ceilings = 2 * np.fmax(optimizer.start_value, objective.variation)
        self.x, self.g = np.empty((2, *optimizer.x.shape))
        self.values = np.empty(len(self.x))
        self.iterations = np.zeros(len(self.x), int)
        self.stuck, self.misled = np.zeros((2, len(self.x)), bool)
        self.histories: dict[int, tuple[Array | None, Array | None]] = {}

    def enter(self, lanes: Array, positions: Array) -> None:
        """Record these lanes of the batch as it is now, which began at those positions."""
        optimizer, monitor = self.optimizer, self.monitor
        self.x[positions] = (monitor.best if monitor and self.stops_early else optimizer.x)[lanes]
        self.g[positions], self.values[positions] = optimizer.g[lanes], optimizer.values()[lanes]
        self.iterations[positions] = optimizer.iterations[lanes]
        self.stuck[positions] = optimizer.stuck[lanes]
        self.misled[positions] = optimizer.misled[lanes]
        if monitor:
            for lane, position in zip(lanes, positions, strict=True):
                self.histories[position] = monitor.histories(lane, self.iterations[position])

    def results(self) -> list[LaneResult]:
        endings = self._endings()
        values = self.scorer(self.x)[0] if self.scorer else self.values
        values = np.where(endings == "diverged", np.inf, values)
        weights = self.optimizer.objective.weights(self.x)
        rows = zip(values.tolist(), self.iterations.tolist(), endings.tolist(), strict=True)
        return [
            LaneResult(weights[lane].copy(), *row, *self.histories.get(lane, ()))
            for lane, row in enumerate(rows)
        ]

    def _endings(self) -> Array:
        """A later rule overrides an earlier one."""
        tol, steepest = self.optimizer.tol, np.abs(self.g).max(axis=1)
        endings = np.full(len(self.x), "early_stop")
        endings[self.iterations >= self.optimizer.settings.max_iter] = "max_iter"
        endings[self.stuck] = "converged" if tol is None else "stalled"
        if tol is not None:
            endings[steepest <= tol] = "converged"
        endings[~np.isfinite(self.values + steepest) | (self.values > self.ceilings)] = "diverged"
        if self.optimizer.objective.dtype is np.float32:
            endings[self.misled | (endings == "diverged")] = "imprecise"
        return endings
