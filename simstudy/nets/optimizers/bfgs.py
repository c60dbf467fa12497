"""BFGS: the direction is H g, where H learns the inverse Hessian from the steps taken."""

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.network import Network
from simstudy.nets.optimizers.curvature import first_guess
from simstudy.nets.optimizers.descent import Descent, Move

QUEUE = 16  # updates of H that wait to be added in one product
WEAK_DECAY = 1e-4  # too little to keep the weights from running away


class BFGS(Descent):
    """H = gamma (M + the sum of u v' + v u' over the queue).

    The queue fills from its middle outwards, u to one side and v to the other, so that reversing
    it pairs them. Every lane takes a slot each sweep, which keeps a lane's rounding its own.
    """

    @staticmethod
    def floats_per_lane(network: Network) -> int:
        return (network.n_weights + 2 * QUEUE + 10) * network.n_weights

    def first_direction(self) -> Array:
        lanes, n_weights = self.x.shape
        self.M = first_guess(self.objective)
        self.lifetime = max(2 * n_weights, 48)
        self.queue, self.waiting = np.empty((lanes, 2 * QUEUE, n_weights)), 0
        self.gamma, self.Mg = np.ones(lanes), np.matvec(self.M, self.g)
        return self.Mg.copy()

    def next_direction(self, step: Move) -> Array:
        Mg = self._times(step.g)
        My = self.Mg - Mg
        for lane in step.failed:
            Mg[lane] = self.Mg[lane]
        sy = np.vecdot(step.s, step.y)
        # H must stay positive definite: where the objective is concave, it only stretches along s.
        for lane in (sy <= 0).nonzero()[0]:
            My[lane] = 0.0
        sy = np.maximum(sy, 0.2 * step.expected)
        # Where the objective was flatter than expected, all of H grows a little.
        self.gamma = np.minimum(self.gamma * np.maximum(step.expected / sy, 1.0) ** 0.3, 1e4)
        k = self.waiting = self.waiting + 1
        u, v = self.queue[:, QUEUE - k], self.queue[:, QUEUE + k - 1]
        np.divide(step.s, sy[:, None], u)
        np.subtract(u * (0.5 * (sy / self.gamma + np.vecdot(step.y, My)))[:, None], My, v)
        Mg += _paired(self.queue[:, QUEUE - k : QUEUE + k : 2 * k - 1], self.g)
        self.Mg = Mg
        if self.sweeps % self.lifetime == 0:
            self._restart(self.objective.decay < WEAK_DECAY)
        return self.Mg * self.gamma[:, None]

    def _restart(self, lanes: Array) -> None:
        """Forget what was learnt.

        Without decay, H keeps stretching along valleys that lead to infinite weights. Following
        them gains little, leaves better directions untried, and gives wild predictions.
        """
        if lanes.any():
            self.M[lanes], self.queue[lanes] = first_guess(self.objective)[lanes], 0.0
            self.Mg[lanes] = np.matvec(self.M[lanes], self.g[lanes])

    def _times(self, g: Array) -> Array:
        """H g / gamma. A full queue is first added to M, a few lanes at a time."""
        if self.waiting == QUEUE:
            lanes = max(2**15 // self.M[0].size, 1)
            for first in range(0, len(g), lanes):
                queue = self.queue[first : first + lanes]
                self.M[first : first + lanes] += queue.mT @ queue[:, ::-1].copy()
            self.waiting = 0
        product = np.matvec(self.M, g)
        if self.waiting:
            product += _paired(self.queue[:, QUEUE - self.waiting : QUEUE + self.waiting], g)
        return product


def _paired(queue: Array, g: Array) -> Array:
    """The sum of u (v.g) + v (u.g)."""
    return np.vecmat(np.matvec(queue, g)[:, ::-1].copy(), queue)
