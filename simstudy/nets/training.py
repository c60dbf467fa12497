"""The one loop that serves every optimiser."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from simstudy.nets.lanes import Array, Departure
from simstudy.nets.optimizers.base import Optimizer


class Outcome(NamedTuple):
    weights: Array
    objective: float
    iterations: int
    ending: str
    history: Array | None = None
    validation_history: Array | None = None


class Watch:
    """Follows each lane from iteration to iteration, for learning curves and early stopping."""

    def __init__(self, optimizer: Optimizer) -> None:
        lanes = len(optimizer.x)
        self.validated = optimizer.objective.held_out is not None
        self.patience = optimizer.settings.patience if self.validated else None
        self.curves = np.empty((lanes, 2, 64)) if optimizer.settings.history else None
        self.lowest, self.at = np.full(lanes, np.inf), np.zeros(lanes, int)
        self.x, self.f = optimizer.x.copy(), optimizer.f.copy()

    def observe(self, optimizer: Optimizer) -> Array:
        """Take note of the current iteration, and say which lanes are out of patience."""
        now = optimizer.iterations
        loss = optimizer.objective.validation_loss(optimizer.x) if self.validated else optimizer.f
        if self.curves is not None:
            if now.max() == self.curves.shape[2]:
                self.curves = np.concatenate([self.curves, self.curves], axis=2)
            self.curves[np.arange(len(now)), :, now] = np.column_stack([optimizer.f, loss])
        if self.patience is None:
            return np.zeros(len(now), bool)
        better = loss < self.lowest
        self.lowest[better], self.at[better] = loss[better], now[better]
        self.x[better], self.f[better] = optimizer.x[better], optimizer.f[better]
        return now - self.at >= self.patience

    def histories(self, lane: int, iterations: int) -> tuple[Array | None, Array | None]:
        if self.curves is None:
            return None, None
        objective, loss = self.curves[lane, :, : iterations + 1].copy()
        return objective, loss if self.validated else None


def train(optimizer: Optimizer, report: Callable[[float], None]) -> Iterator[tuple[int, Outcome]]:
    """Sweep until every lane has ended, and yield each with its first position as it does.

    `report` hears how many lanes are done, counting a running one by its share of `max_iter`.
    """
    settings, lanes = optimizer.settings, len(optimizer.x)
    tol = optimizer.default_tol if settings.tol is None else settings.tol
    positions, watch = np.arange(lanes), Watch(optimizer)
    while True:
        endings = {"diverged": ~np.isfinite(optimizer.f)}
        if tol is not None:
            steepest = np.abs(optimizer.g).max(axis=1)
            endings["diverged"] |= ~np.isfinite(steepest)
            endings["converged"] = steepest <= tol
        endings["converged" if tol is None else "stalled"] = optimizer.stuck
        if watch.validated or settings.history:
            endings["early_stop"] = watch.observe(optimizer)
        endings["max_iter"] = optimizer.iterations >= settings.max_iter
        ended = np.logical_or.reduce(list(endings.values()))
        if ended.any():
            for lane in ended.nonzero()[0]:
                ending = next(name for name, holds in endings.items() if holds[lane])
                yield positions[lane], _outcome(optimizer, watch, lane, ending)
            departure = Departure(ended)
            if not departure.remaining:
                return
            positions = departure.compact(positions)
            departure.compact_attributes(optimizer)
            departure.compact_attributes(watch)
            optimizer.objective.drop(departure)
        report(lanes - len(positions) + optimizer.iterations.sum() / settings.max_iter)
        optimizer.sweep()


def _outcome(optimizer: Optimizer, watch: Watch, lane: int, ending: str) -> Outcome:
    kept = optimizer if watch.patience is None else watch
    weights = optimizer.objective.weights(kept.x[lane, None])[0].copy()
    objective = np.inf if ending == "diverged" else float(kept.f[lane])
    iterations = int(optimizer.iterations[lane])
    return Outcome(weights, objective, iterations, ending, *watch.histories(lane, iterations))
