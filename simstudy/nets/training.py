"""The one loop that serves every optimiser."""

from collections.abc import Callable, Iterator
from itertools import count
from math import isfinite
from typing import NamedTuple

import numpy as np

from simstudy.nets.lanes import Array, Departure
from simstudy.nets.optimizers.base import Optimizer


class LaneResult(NamedTuple):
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
        self.validated = optimizer.objective.cases.held_out is not None
        self.patience = optimizer.settings.patience if self.validated else None
        self.curves = np.empty((lanes, 2, 64)) if optimizer.settings.history else None
        if self.patience is not None:
            self.lowest, self.at = np.full(lanes, np.inf), np.zeros(lanes, int)
            self.x, self.f = optimizer.x.copy(), optimizer.values().copy()

    def observe(self, optimizer: Optimizer) -> Array:
        """Take note of the current iteration, and say which lanes are out of patience."""
        now, f = optimizer.iterations, optimizer.values()
        loss = optimizer.objective.validation_loss(optimizer.x) if self.validated else f
        if self.curves is not None:
            if now.max() == self.curves.shape[2]:
                self.curves = np.concatenate([self.curves, self.curves], axis=2)
            self.curves[np.arange(len(now)), :, now] = np.column_stack([f, loss])
        if self.patience is None:
            return np.zeros(len(now), bool)
        better = loss < self.lowest
        self.lowest[better], self.at[better] = loss[better], now[better]
        self.x[better], self.f[better] = optimizer.x[better], f[better]
        return now - self.at >= self.patience

    def histories(self, lane: int, iterations: int) -> tuple[Array | None, Array | None]:
        if self.curves is None:
            return None, None
        objective, loss = self.curves[lane, :, : iterations + 1].copy()
        return objective, loss if self.validated else None


def train(
    optimizer: Optimizer, report: Callable[[float], None] | None
) -> Iterator[tuple[int, LaneResult]]:
    """Sweep until every lane has ended, and yield each with its first position as it does.

    `report` hears how many lanes are done, counting a running one by its share of `max_iter`.
    """
    settings, lanes = optimizer.settings, len(optimizer.x)
    positions, monitor = np.arange(lanes), Monitor(optimizer)
    for sweeps in count():
        ended = optimizer.stuck
        if optimizer.tol is not None:
            ended = ended | ~(np.abs(optimizer.g).max(axis=1) > optimizer.tol)
        if monitor.validated or settings.history:
            ended = ended | monitor.observe(optimizer)
        if sweeps >= settings.max_iter:
            ended = ended | (optimizer.iterations >= settings.max_iter)
        if np.count_nonzero(ended):
            values = optimizer.values()
            for lane in ended.nonzero()[0].tolist():
                yield positions[lane], _result(optimizer, monitor, lane, float(values[lane]))
            departure = Departure(ended)
            if not departure.remaining:
                return
            positions = departure.compact(positions)
            optimizer.drop(departure)
            departure.compact_attributes(monitor)
        if report and sweeps % 4 == 0:
            report(lanes - len(positions) + optimizer.iterations.sum() / settings.max_iter)
        optimizer.sweep()


def _ending(optimizer: Optimizer, lane: int, value: float) -> str:
    steepest = np.abs(optimizer.g[lane]).max()
    ceiling = 2 * max(optimizer.start_value[lane], optimizer.objective.variation[lane])
    if not isfinite(value + steepest) or value > ceiling:
        return "diverged"
    if optimizer.tol is not None and steepest <= optimizer.tol:
        return "converged"
    if optimizer.stuck[lane]:
        return "converged" if optimizer.tol is None else "stalled"
    return "max_iter" if optimizer.iterations[lane] >= optimizer.settings.max_iter else "early_stop"


def _result(optimizer: Optimizer, monitor: Monitor, lane: int, value: float) -> LaneResult:
    ending, iterations = _ending(optimizer, lane, value), int(optimizer.iterations[lane])
    x, value = (
        (optimizer.x, value) if monitor.patience is None else (monitor.x, float(monitor.f[lane]))
    )
    weights = optimizer.objective.weights(x[lane, None])[0].copy()
    objective = np.inf if ending == "diverged" else value
    return LaneResult(weights, objective, iterations, ending, *monitor.histories(lane, iterations))
