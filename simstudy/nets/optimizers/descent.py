"""Optimisers that step along a direction of descent, within a radius that they trust."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.optimizers.base import Optimizer

FIRST_RADIUS = 0.5
SETTLED = 0.01  # of the objective per case: a smaller gain per iteration is convergence
GROW = 3.0
WIN = 0.25
SHRINK = 0.35
WILD = 100


class Step(NamedTuple):
    """A step `s` led to the gradient `g`, a change of `y`; the direction assumed s.y = `expected`.

    The lanes listed in `failed` did not keep it.
    """

    s: Array
    g: Array
    y: Array
    expected: Array
    failed: Array


class Descent(Optimizer):
    """Each lane tries the step `-d`, cut to its radius, so a sweep is one evaluation.

    A step that lowers the objective is an iteration, and the next may be twice as long. Cautious
    steps waste few evaluations, and keep units from saturating early in a poor minimum.
    """

    default_tol = None
    pace = 1.0  # scales SETTLED: a slow method gains little an iteration, yet much in all

    def prepare(self) -> None:
        self.f = super().values()
        self.d = self.first_direction()
        self.radius = np.full(len(self.x), FIRST_RADIUS)
        self.gain = self.f.copy()  # a moving average of what an iteration gains
        # An objective this small beside the variation of y is as good as zero.
        self.floor = 1e-4 * np.fmin([each.variation for each in self.objective.data], self.f)
        exact = self.settings.tol is not None or len(self.objective.network.sizes) == 2
        settled = 0.0 if exact else SETTLED * self.pace / max(self.objective.n_cases, 100)
        # Without decay the valleys are longer and flatter, so slow progress adds up to more.
        self.settled = np.where(self.objective.decay > 0, settled, settled / 10)
        self.resolution = 1e-15 if exact else 1e-10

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
        failed = (~(gain > 0)).nonzero()[0]
        tried, average = g, self.gain + WIN * (gain - self.gain)
        self.radius = stride * GROW
        self.iterations += 1
        if len(failed):
            g = g.copy()
            for lane in failed.tolist():
                x[lane], f[lane], g[lane] = self.x[lane], self.f[lane], self.g[lane]
                average[lane] = self.gain[lane]
                self.radius[lane] = stride[lane] * SHRINK
                self.iterations[lane] -= 1
                if not gain[lane] > -WILD * promised[lane]:
                    tried[lane] = g[lane]
        step = Step(s, tried, self.g - tried, promised * share, failed)
        self.x, self.f, self.g, self.gain = x, f, g, average
        size = f + self.floor
        self.stuck = ~(promised > self.resolution * size) | (average < self.settled * size)
        self.d = self.next_direction(step)

    @abstractmethod
    def first_direction(self) -> Array: ...

    @abstractmethod
    def next_direction(self, step: Step) -> Array: ...


class ConjugateGradients(Descent):
    """Polak-Ribiere directions. A second gradient close by gives the curvature along each."""

    pace = 0.02

    def first_direction(self) -> Array:
        self.search, self.norm = self.g.copy(), np.vecdot(self.g, self.g)
        return self._newton_step()

    def next_direction(self, step: Step) -> Array:
        beta = np.fmax(-np.vecdot(self.g, step.y) / self.norm, 0.0)
        beta[step.failed] = 0.0
        search = self.g + beta[:, None] * self.search
        self.search = np.where(np.vecdot(search, self.g)[:, None] > 0, search, self.g)
        self.norm = np.vecdot(self.g, self.g)
        return self._newton_step()

    def _newton_step(self) -> Array:
        unit = self.search / np.sqrt(np.vecdot(self.search, self.search))[:, None]
        nearby = self.objective.gradient(self.x - 1e-6 * unit)
        curvature = np.vecdot(self.g - nearby, unit) / 1e-6
        length = np.where(curvature > 0, np.vecdot(self.g, unit) / curvature, 1e10)
        return unit * length[:, None]
