"""Limited-memory BFGS, for networks too large to hold an inverse Hessian."""

import numpy as np

from simstudy.nets.lanes import Array, Departure
from simstudy.nets.network import Network
from simstudy.nets.optimizers.curvature import Kronecker
from simstudy.nets.optimizers.descent import Descent, Move

MEMORY = 20  # steps remembered, and sweeps between two measurements of the curvature
WARM_UP = 80  # sweeps before the first: bolder early steps saturate the units in poor minima


class LimitedBFGS(Descent):
    """H is a Kronecker approximation, scaled, and updated by the last few steps.

    The two loops of the usual recursion are triangular solves with R[i, j] = s_i . y_j, for step i
    no later than step j. Keeping the inverse of R turns each into a product.
    """

    pace = 2.5  # its many weights allow small gains almost without end

    @staticmethod
    def floats_per_lane(network: Network) -> int:
        return (2 * MEMORY + 10) * network.n_weights + Kronecker.floats_per_lane(network)

    def first_direction(self) -> Array:
        (lanes, n_weights), dtype = self.x.shape, self.x.dtype
        self.S, self.Y = np.zeros((2, lanes, MEMORY, n_weights), dtype)
        self.inverse = np.zeros((lanes, MEMORY, MEMORY), dtype)
        self.sy, self.gamma = np.zeros((lanes, MEMORY), dtype), np.ones(lanes, dtype)
        self.rough = Kronecker(self.objective)
        return self.rough.solve(self.g)

    def next_direction(self, move: Move) -> Array:
        s, y, expected = move.s, move.y, move.expected
        sy = np.vecdot(s, y)
        curved = sy > 1e-8 * expected
        self._remember(s, y, sy, np.where(curved, 1 / sy, 0.0))
        if self.sweeps >= WARM_UP and self.sweeps % MEMORY == 0:
            self.rough.measure(self.x)
        otherwise = np.where(sy == 0, self.gamma, 2 * self.gamma)
        self.gamma = np.where(curved, sy / np.vecdot(y, self.rough.solve(y)), otherwise)
        alpha = np.matvec(self.inverse, np.matvec(self.S, self.g))
        r = self.rough.solve(self.g - np.vecmat(alpha, self.Y)) * self.gamma[:, None]
        beta = np.vecmat(self.sy * alpha - np.matvec(self.Y, r), self.inverse)
        return r + np.vecmat(beta, self.S)

    def drop(self, departure: Departure) -> None:
        super().drop(departure)
        self.rough.drop(departure)

    def _remember(self, s: Array, y: Array, sy: Array, rho: Array) -> None:
        """Replace the oldest step. With rho = 0 the slot has no effect."""
        k = (self.sweeps - 1) % MEMORY
        self.S[:, k], self.Y[:, k], self.sy[:, k] = s, y, sy
        self.inverse[:, k] = 0.0
        self.inverse[:, :, k] = 0.0
        self.inverse[:, :, k] = np.matvec(self.inverse, np.matvec(self.S, y)) * -rho[:, None]
        self.inverse[:, k, k] = rho
