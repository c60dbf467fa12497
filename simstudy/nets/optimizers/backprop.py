"""Gradient descent with momentum: on the full batch, on mini-batches or online."""

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.optimizers.base import Optimizer


class Backprop(Optimizer):
    """An iteration is one pass over the data; mini-batches are drawn afresh for each."""

    def prepare(self) -> None:
        self.velocity = np.zeros_like(self.x)
        self.rate = self.settings.learning_rate / self.objective.total_weight[:, None]

    def sweep(self) -> None:
        cases = self.objective.n_cases
        size = int(self.settings.batch_size or cases)
        if size >= cases:
            self._descend(self.g)
        else:
            order = np.stack([rng.permutation(cases) for rng in self.rngs])
            for first in range(0, cases, size):
                gradient = self.objective.gradient(self.x, order[:, first : first + size])
                self._descend(gradient * (cases / size))
        self.move(self.x)

    def _descend(self, gradient: Array) -> None:
        self.velocity *= self.settings.momentum
        self.velocity -= self.rate * gradient
        self.x += self.velocity
