"""BFGS: the direction is H g, where H learns the inverse Hessian from the steps taken."""

import numpy as np

from simstudy.nets.lanes import Array, Departure
from simstudy.nets.network import Network
from simstudy.nets.optimizers.curvature import FirstGuess
from simstudy.nets.optimizers.descent import Descent, Move

QUEUE = 24  # vectors, two for each update of H, that wait to be added in one product
PARTNERS = [np.arange(length) ^ 1 for length in range(QUEUE + 1)]  # u swaps places with its v
FLATTEST = 0.75  # of the curvature that was expected: the least that one step can teach
MOST_GROWTH = 1e4
WEAK_DECAY = 1e-4  # too little to keep the weights from running away


class BFGS(Descent):
    """H = gamma (M + the sum of u v' + v u' over the queue).

    `rows` holds M and then the queue, so that one product multiplies both by a gradient. Every
    lane adds to the queue at each sweep, so that its rounding does not depend on the others.
    """

    @staticmethod
    def floats_per_lane(network: Network) -> int:
        return (network.n_weights + QUEUE + 10) * network.n_weights

    def first_direction(self) -> Array:
        lanes, self.size = self.x.shape
        self.rows, self.waiting = np.empty((lanes, self.size + QUEUE, self.size), self.x.dtype), 0
        self.first_guess = FirstGuess(self.objective)
        self.first_guess.write(self.rows, slice(None))
        self.constants = [self.constant(value) for value in (0, 0.5, FLATTEST, MOST_GROWTH)]
        self.lifetime = max(2 * self.size, 48)
        self.gamma, self.Mg = np.ones(lanes, self.x.dtype), self._times(self.g)
        return self.Mg.copy()

    def next_direction(self, move: Move) -> Array:
        s, y, tried, expected, share, failed = move
        zero, half, flattest, most_growth = self.constants
        if self.waiting == QUEUE:
            self._empty_queue()
        Mg = self._times(tried)
        My = self.Mg - Mg
        for lane in failed:
            Mg[lane] = self.Mg[lane]
        sy = np.vecdot(s, y)
        # H must stay positive definite: where the objective is concave, it only stretches along s.
        for lane in (sy <= zero).nonzero()[0].tolist():
            My[lane] = 0.0
        sy = np.maximum(sy, flattest * expected)
        # Where the objective was flatter than expected, all of H grows, unless the step was cut.
        grown = self.gamma * expected * share / sy
        self.gamma = np.minimum(np.maximum(grown, self.gamma), most_growth)
        pair = self.rows[:, self.size + self.waiting : self.size + self.waiting + 2]
        self.waiting += 2
        u = np.divide(s, sy[:, None], pair[:, 0])
        np.subtract(u * (half * (sy / self.gamma + np.vecdot(y, My)))[:, None], My, pair[:, 1])
        Mg += np.vecmat(np.matvec(pair, self.g).take(PARTNERS[2], 1), pair)
        self.Mg = Mg
        if self.sweeps % self.lifetime == 0:
            self._restart(self.objective.decay < WEAK_DECAY)
        return Mg * self.gamma[:, None]

    def drop(self, departure: Departure) -> None:
        super().drop(departure)
        self.first_guess.drop(departure)

    def _restart(self, lanes: Array) -> None:
        """Forget what was learnt.

        Without decay, H keeps stretching along valleys that lead to infinite weights. Following
        them gains little, leaves better directions untried, and gives wild predictions.
        """
        if lanes.any():
            self.first_guess.write(self.rows, lanes)
            self.Mg[lanes] = np.matvec(self.rows[lanes, : self.size], self.g[lanes])

    def _times(self, g: Array) -> Array:
        """H g / gamma."""
        size, waiting = self.size, self.waiting
        rows = self.rows[:, : size + waiting]
        products = np.matvec(rows, g)
        if not waiting:
            return products
        result = np.vecmat(products[:, size:].take(PARTNERS[waiting], 1), rows[:, size:])
        return np.add(result, products[:, :size], result)

    def _empty_queue(self) -> None:
        """Add the queue to M, a few lanes at a time so as to stay in the cache."""
        lanes = max(2**15 // self.size**2, 1)
        for first in range(0, len(self.rows), lanes):
            rows = self.rows[first : first + lanes]
            queue = rows[:, self.size :]
            rows[:, : self.size] += queue.mT @ queue.take(PARTNERS[QUEUE], 1)
        self.waiting = 0
