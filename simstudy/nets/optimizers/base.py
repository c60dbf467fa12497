"""What the training loop asks of an optimiser."""

from abc import ABC, abstractmethod

import numpy as np

from simstudy.nets.lanes import Array, Departure
from simstudy.nets.network import Network
from simstudy.nets.objective import Objective
from simstudy.nets.settings import Settings


class Optimizer(ABC):
    """The point `x` of each lane, with its gradient `g`.

    Every array attribute but a constant has lanes on its first axis, so that lanes can leave.
    No lane may depend on another.
    """

    default_tol: float | None = 0.01

    def __init__(self, objective: Objective, x: Array, rngs: Array, settings: Settings) -> None:
        self.objective, self.settings = objective, settings
        self.tol = self.default_tol if settings.tol is None else settings.tol
        self.x: Array = x.astype(objective.dtype, copy=False)
        self.rngs = rngs
        self.start_value, self.g = objective(self.x)
        self.iterations = np.zeros(len(x), int)
        self.stuck = ~np.isfinite(self.start_value)
        self.misled = np.zeros(len(x), bool)  # rounding made a direction point uphill
        self.prepare()

    @staticmethod
    def floats_per_lane(network: Network) -> int:
        return 10 * network.n_weights

    @abstractmethod
    def prepare(self) -> None:
        """Set up the state that this optimiser adds."""

    @abstractmethod
    def sweep(self) -> None:
        """Try a move in each lane, and set `stuck` where the objective will fall no further."""

    def constant(self, value: float) -> Array:
        """The value as an array. A NumPy call takes twice as long with a Python number."""
        return np.array(value, self.x.dtype)

    def values(self) -> Array:
        """The objective at `x`."""
        return self.objective(self.x)[0]

    def move(self, x: Array) -> None:
        """Complete an iteration in every lane."""
        self.x, self.g = x, self.objective.gradient(x)
        self.iterations += 1

    def drop(self, departure: Departure) -> None:
        departure.compact_attributes(self)
        self.objective.drop(departure)
