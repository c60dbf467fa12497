"""Optimisers that search along a direction of descent."""

from abc import abstractmethod

import numpy as np

from simstudy.nets.lanes import Array
from simstudy.nets.optimizers.base import Optimizer


class Descent(Optimizer):
    default_tol = None

    def prepare(self) -> None:
        self.d = -self.g
        self.t = 1 / np.maximum(np.sqrt(np.vecdot(self.g, self.g)), 1e-100)

    def sweep(self) -> None:
        s = self.t[:, None] * self.d
        x = self.x + s
        f, g = self.objective(x)
        slope = np.vecdot(s, self.g)
        ok = f <= self.f + 1e-4 * slope
        y = np.where(ok[:, None], g - self.g, 0.0)
        shrink = np.fmin(np.fmax(-slope / (2 * (f - self.f - slope)), 0.1), 0.5)
        self.stuck = ~(-slope > (1e-9 if self.settings.tol is None else 1e-16) * (self.f + 1e-4))
        np.copyto(self.x, x, where=ok[:, None])
        np.copyto(self.g, g, where=ok[:, None])
        np.copyto(self.f, f, where=ok)
        self.iterations += ok
        sy = np.vecdot(s, y)
        d = self.direction(s, y, np.where(sy > 0, 1 / sy, 0.0))
        np.copyto(self.d, d, where=ok[:, None])
        self.t = np.where(ok, 1.0, self.t * shrink)

    @abstractmethod
    def direction(self, s: Array, y: Array, rho: Array) -> Array: ...


class BFGS(Descent):
    @staticmethod
    def floats_per_lane(n_weights: int) -> int:
        return 2 * n_weights**2

    def prepare(self) -> None:
        super().prepare()
        self.H = np.tile(np.eye(self.x.shape[1]), (len(self.x), 1, 1))

    def direction(self, s: Array, y: Array, rho: Array) -> Array:
        u = np.matvec(self.H, y)
        v = rho[:, None] * (((1 + rho * np.vecdot(y, u)) / 2)[:, None] * s - u)
        self.H += np.stack([s, v], 2) @ np.stack([v, s], 1)
        return -np.matvec(self.H, self.g)


class LimitedBFGS(Descent):
    memory = 10

    def prepare(self) -> None:
        super().prepare()
        self.S = np.zeros((len(self.x), self.memory, self.x.shape[1]))
        self.Y = self.S.copy()
        self.rho = np.zeros((len(self.x), self.memory))
        self.gamma = self.t.copy()
        self.sweeps = 0

    def direction(self, s: Array, y: Array, rho: Array) -> Array:
        k = self.sweeps % self.memory
        self.sweeps += 1
        self.S[:, k], self.Y[:, k], self.rho[:, k] = s, y, rho
        self.gamma = np.where(rho > 0, 1 / (rho * np.vecdot(y, y)), self.gamma)
        d, alpha = -self.g, {}
        for i in range(k, k - self.memory, -1):
            alpha[i] = self.rho[:, i] * np.vecdot(self.S[:, i], d)
            d -= alpha[i][:, None] * self.Y[:, i]
        d *= self.gamma[:, None]
        for i in reversed(alpha):
            d += (alpha[i] - self.rho[:, i] * np.vecdot(self.Y[:, i], d))[:, None] * self.S[:, i]
        return d


class ConjugateGradients(LimitedBFGS):
    memory = 1
