"""What the training loop asks of an optimiser."""

from abc import ABC, abstractmethod

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.objective import Objective
from simstudy.nets.settings import Settings


class Optimizer(ABC):
    """The point `x` of each lane, with its objective `f` and gradient `g`.

    Every array attribute has lanes on its first axis, so that lanes can leave. No lane may
    depend on another.
    """

    default_tol: float | None = 0.01

    def __init__(self, objective: Objective, x: Array, seeds: Array, settings: Settings) -> None:
        self.objective, self.settings = objective, settings
        self.x, self.seeds = x, seeds
        self.f, self.g = objective(x)
        self.iterations = np.zeros(len(x), int)
        self.stuck = np.zeros(len(x), bool)
        self.prepare()

    @staticmethod
    def floats_per_lane(n_weights: int) -> int:
        return 10 * n_weights

    @abstractmethod
    def prepare(self) -> None:
        """Set up the state that this optimiser adds."""

    @abstractmethod
    def sweep(self) -> None:
        """Try one move in each lane; set `stuck` where the objective will fall no further."""

    def move(self, x: Array) -> None:
        """Complete an iteration in every lane."""
        self.x = x
        self.f, self.g = self.objective(x)
        self.iterations += 1
