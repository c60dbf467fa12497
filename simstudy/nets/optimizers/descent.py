"""Optimisers that step along a direction of descent, within a radius that they trust."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.objective import Objective
from simstudy.nets.optimizers.base import Optimizer

FIRST_RADIUS, GROWTH, SHRINKAGE = 2.0, 2.5, 0.35
SETTLED = 0.02  # of the objective per case: recent gains all below this are convergence
# A slow descent lasts about as many iterations as there are weights. So gains must also be below
# STILL_TO_GAIN over that number, as a share of the objective plus SLACK times the variation of y.
STILL_TO_GAIN, SLACK = 0.003, 0.03
FADING = 0.6  # what is left of a gain an iteration later
REVIEW = 4  # sweeps between two looks at which lanes have settled, so that they leave in groups


class Move(NamedTuple):
    """Moving by `-s` changed the gradient by `-y`, to `g`. The direction assumed s.y = `expected`.

    `share` is how much of the direction the radius allowed. The lanes in `failed`
    went back to where they were.
    """

    s: Array
    y: Array
    g: Array
    expected: Array
    share: Array
    failed: list[int]


class Descent(Optimizer):
    """In a sweep each lane tries one step: `-d`, cut to its radius. There is no line search.

    A step that lowers the objective `f` is an iteration, and the next may be longer. Cautious
    steps waste few evaluations, and keep units from saturating early in a poor minimum.
    """

    default_tol = None
    pace = 1.0  # scales SETTLED for this optimiser

    def prepare(self) -> None:
        objective, network = self.objective, self.objective.network
        self.f, self.d = self.start_value.copy(), self.first_direction()
        self.radius, self.sweeps = np.full_like(self.f, FIRST_RADIUS), 0
        self.recent_gain = np.abs(self.f)
        self.fading, self.growth = self.constant(FADING), self.constant(GROWTH)
        # An objective this small beside the variation of y is as good as zero.
        self.floor = 1e-4 * np.fmin(objective.variation, np.abs(self.f))
        # Without hidden units there are no long valleys, and full precision is cheap.
        exact = self.tol is not None or len(network.sizes) == 2
        self.resolution = 1e-15 if exact else max(1e-9, float(np.finfo(self.f.dtype).eps))
        self.settled = np.fmax((not exact) * self.pace * _settled(objective), self.resolution)
        self.settled_by_size = np.inf if network.large else STILL_TO_GAIN / network.n_weights
        self.slack = SLACK * objective.variation

    def values(self) -> Array:
        return self.f

    def sweep(self) -> None:
        length = np.sqrt(np.vecdot(self.d, self.d))
        stride = np.minimum(length, self.radius)
        share = stride / length
        s = self.d * share[:, None]
        x = self.x - s
        f, g = self.objective(x)
        promised, gain = np.vecdot(s, self.g), self.f - f
        recent = np.maximum(gain, self.recent_gain * self.fading)
        radius, lowered = self.widen(stride), f < self.f
        move = Move(s, self.g - g, g, promised * share, share, (~lowered).nonzero()[0].tolist())
        if move.failed:
            f, g = np.where(lowered, f, self.f), g.copy()
            for i in move.failed:
                x[i], g[i] = self.x[i], self.g[i]
                radius[i], hope = stride.item(i) * SHRINKAGE, promised.item(i)
                hopeful = hope > self.resolution * (abs(f.item(i)) + self.floor.item(i))
                recent[i] = self.recent_gain.item(i) if hopeful else -np.inf
                if hope < 0:
                    self.misled[i] = True
                if not gain.item(i) > -100 * hope:  # too wild to learn from
                    move.g[i], move.y[i] = g[i], 0.0
        self.x, self.f, self.g, self.recent_gain, self.radius = x, f, g, recent, radius
        self.iterations += lowered
        self.sweeps += 1
        if self.sweeps % REVIEW == 0:
            size = np.abs(f) + self.floor
            self.stuck = recent < np.minimum(
                self.settled * size, self.settled_by_size * (size + self.slack)
            )
        self.d = self.next_direction(move)

    def widen(self, stride: Array) -> Array:
        """The radius after a step of this length has lowered the objective."""
        return stride * self.growth

    @abstractmethod
    def first_direction(self) -> Array: ...

    @abstractmethod
    def next_direction(self, move: Move) -> Array: ...


def _settled(objective: Objective) -> Array:
    """For each lane, the share of its objective below which gains no longer matter."""
    share = SETTLED / max(objective.n_cases, 100)
    # Without decay the valleys are longest, so slow progress adds up to more.
    shares = np.where(objective.decay > 0, share, share / 3)
    # On raw inputs of an extreme size, a fit may crawl for long before it falls.
    return shares * [data.moderate for data in objective.data]
