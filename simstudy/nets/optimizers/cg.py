"""Conjugate gradients."""

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.optimizers.descent import Descent, Move

PROBE = 1e-6


class ConjugateGradients(Descent):
    """Polak-Ribiere directions. A second gradient close by gives the curvature along each."""

    pace = 0.01  # it gains little an iteration, yet much in all

    def first_direction(self) -> Array:
        self.search, self.norm = self.g.copy(), np.vecdot(self.g, self.g)
        return self._newton_step()

    def next_direction(self, move: Move) -> Array:
        beta = np.fmax(-np.vecdot(self.g, move.y) / self.norm, 0.0)
        beta[move.failed] = 0.0
        search = self.g + beta[:, None] * self.search
        self.search = np.where(np.vecdot(search, self.g)[:, None] > 0, search, self.g)
        self.norm = np.vecdot(self.g, self.g)
        return self._newton_step()

    def widen(self, stride: Array) -> Array:
        """Short and long steps alternate, and cutting a long one would spoil the conjugacy."""
        return np.maximum(super().widen(stride), self.radius)

    def _newton_step(self) -> Array:
        """To the minimum along the search direction; where there is none, past any radius."""
        unit = self.search / np.sqrt(np.vecdot(self.search, self.search))[:, None]
        nearby = self.objective.gradient(self.x - PROBE * unit)
        curvature = np.vecdot(self.g - nearby, unit) / PROBE
        length = np.where(curvature > 0, np.vecdot(self.g, unit) / curvature, 1e10)
        return unit * length[:, None]
