"""Resilient backpropagation: each weight has its own step, and follows its gradient's sign."""

from abc import abstractmethod

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.optimizers.base import Optimizer

SMALLEST_STEP, LARGEST_STEP = 1e-10, 0.1
# By the product of a gradient's last two signs: 0, 1 and -1.
GROWTH = np.array([1.0, 1.2, 0.5])


class Rprop(Optimizer):
    """rprop-: adapt the steps, then move."""

    def prepare(self) -> None:
        self.steps = np.full_like(self.x, LARGEST_STEP)
        self.signs = np.zeros_like(self.x)

    def sweep(self) -> None:
        signs = np.sign(self.g)
        self.adapt(signs * self.signs)
        self.signs = signs
        self.move(self.x - signs * self.steps)

    def adapt(self, agreement: Array) -> None:
        self.steps = _limit(self.steps * GROWTH.take(agreement.astype(np.intp)))


class RpropPlus(Rprop):
    """rprop+: where a sign flips, undo the last move and forget the sign."""

    def sweep(self) -> None:
        signs, last_steps = np.sign(self.g), self.steps
        agreement = signs * self.signs
        self.adapt(agreement)
        flipped = agreement < 0
        self.signs = np.where(flipped, 0.0, signs)
        self.move(self.x - signs * np.where(flipped, last_steps, self.steps))


class GloballyConvergent(Rprop):
    """As rprop-, but one weight's step is set from all the others (Anastasiadis et al. 2005)."""

    @abstractmethod
    def ranking(self) -> Array:
        """The weight with the smallest entry is the one whose step is set."""

    def adapt(self, agreement: Array) -> None:
        super().adapt(agreement)
        chosen = np.arange(len(self.x)), np.where(self.g == 0, np.inf, self.ranking()).argmin(1)
        self.steps[chosen] = 0.0
        self.steps[chosen] = _limit(-(np.vecdot(self.steps, self.g) + 1e-6) / self.g[chosen])


class SmallestGradient(GloballyConvergent):
    def ranking(self) -> Array:
        return np.abs(self.g)


class SmallestRate(GloballyConvergent):
    def ranking(self) -> Array:
        return self.steps


def _limit(steps: Array) -> Array:
    return np.minimum(np.maximum(steps, SMALLEST_STEP), LARGEST_STEP)
