"""Where BFGS starts from: rough inverse Hessians, a layer at a time.

They let an optimiser move as if every layer's inputs were centred and uncorrelated, and change
neither the objective nor the start. Monotone networks, whose parameters are not their weights,
do without.
"""

import numpy as np

from simstudy.nets.data import Data
from simstudy.nets.lanes import Array, Departure
from simstudy.nets.network import Network
from simstudy.nets.objective import Objective, per_lane

# The step for a unit gradient per case. Losses on probabilities curve less.
REACH = {"linear": 10.0, "logistic": 30.0, "softmax": 30.0}
RIDGE = 0.2  # the share of a variance that is added to it, so that collinear signals stay tame
WIDEST = 300  # units in a layer; beyond, their eigenvectors cost more than they save


class FirstGuess:
    """The inverse Hessian before the network has learnt: a block for each unit."""

    def __init__(self, objective: Objective) -> None:
        self.units = objective.network.sizes[1:]
        reach = REACH[objective.settings.output] / objective.total_weight[:, None, None]
        decay = 2 * objective.decay[:, None, None]
        self.blocks = []
        for depth, moments in enumerate(_assumed_moments(objective)):
            unit = np.eye(moments.shape[-1])
            if objective.settings.monotone is None:
                pace = _pace(objective.network, objective.n_cases, depth)
                self.blocks.append(np.linalg.inv(moments / (pace * reach) + decay * unit))
            else:
                self.blocks.append(reach * unit)

    def write(self, matrices: Array, lanes: Array | slice) -> None:
        """Set those lanes of a (lanes, rows, weights) array; any further rows become zero."""
        matrices[lanes], first = 0.0, 0
        for blocks, units in zip(self.blocks, self.units, strict=True):
            block, size = blocks[lanes].astype(matrices.dtype), blocks.shape[-1]
            for _ in range(units):
                matrices[lanes, first : first + size, first : first + size] = block
                first += size

    def drop(self, departure: Departure) -> None:
        self.blocks = [departure.compact(blocks) for blocks in self.blocks]


class Kronecker:
    """Takes a layer's Hessian as the Kronecker product of two small matrices, plus the decay's.

    One says how the layer's senders covary, the other how the derivatives by its units' scores do
    (Martens and Grosse 2015). In their eigenvectors the inverse is a division.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        sizes = objective.network.sizes
        self.factors: list[list[Array]] = []
        if objective.settings.monotone is None and max(sizes) <= min(WIDEST, 2 * objective.n_cases):
            spectra = [_spectrum(moments, 1e-14) for moments in _assumed_moments(objective)]
            self.input_spectrum = spectra[0]
            for (a, U), units in zip(spectra, sizes[1:], strict=True):
                self._add_layer(U, np.eye(units)[None], a[:, None])

    @staticmethod
    def floats_per_lane(network: Network) -> int:
        return sum(6 * (1 + size) ** 2 for size in network.sizes if size <= WIDEST)

    def measure(self, x: Array) -> None:
        """Replace what was assumed by what the networks do at `x`."""
        if not self.factors:
            return
        objective, (signals, deltas) = self.objective, self.objective.moments(x)
        # The derivatives shrink with the residuals, but the curvature of a squared error does not.
        scale = objective.total_weight[:, None, None]
        if objective.settings.output == "linear":
            scale = 2 * scale / np.trace(deltas[-1], axis1=1, axis2=2)[:, None, None]
        senders = [self.input_spectrum, *(_spectrum(each, RIDGE) for each in signals)]
        self.factors = []
        for (a, U), moments in zip(senders, deltas, strict=True):
            b, V = _spectrum(moments * scale, RIDGE)
            curvature = b[:, :, None] * a[:, None] + 2 * objective.decay[:, None, None]
            self._add_layer(U, V, curvature)

    def _add_layer(self, U: Array, V: Array, curvature: Array) -> None:
        self.factors.append([each.astype(self.objective.dtype) for each in (U, V, 1 / curvature)])

    def solve(self, g: Array) -> Array:
        out, layers = g.copy(), self.objective.network.layers
        for (U, V, inverse), layer in zip(self.factors, layers(out), strict=False):
            np.matmul(V @ ((V.mT @ layer @ U) * inverse), U.mT, layer)
        return out

    def drop(self, departure: Departure) -> None:
        if self.factors:
            self.input_spectrum = [departure.compact(array) for array in self.input_spectrum]
        self.factors = [[departure.compact(array) for array in each] for each in self.factors]


def _pace(network: Network, cases: int, depth: int) -> float:
    """The share of the reach that a layer gets.

    A network with many inputs and units, and few cases a weight, finds lower minima if it moves
    slowly at first, above all in its first layer.
    The numbers are tuned on simulated regressions.
    """
    if len(network.sizes) == 2:
        return 1.0
    inputs, units = network.sizes[:2]
    reasons_for_speed = 9 / (1 + inputs) ** 2, 4 / units**2, cases / (20 * network.n_weights)
    return min(max(*reasons_for_speed, 0.5 if depth else 0.06), 1.0)


def _spectrum(moments: Array, ridge: float) -> list[Array]:
    """Eigenvalues, raised by a share of their mean, and eigenvectors."""
    values, vectors = np.linalg.eigh(np.nan_to_num(moments, posinf=0.0, neginf=0.0))
    values = np.maximum(values, 1e-30)
    return [values + ridge * values.mean(axis=1, keepdims=True), vectors]


def _assumed_moments(objective: Objective) -> list[Array]:
    """The mean products of each layer's senders, a constant first."""
    network = objective.network
    level = network.activation.function(np.zeros(1))[0]
    return [_input_moments(objective), *(_hidden_moments(n, level) for n in network.sizes[1:-1])]


def _input_moments(objective: Objective) -> Array:
    """With the ridge added, and a full one for an input that is constant."""
    moments = per_lane(objective.data, Data.moments)
    diagonal = np.arange(1, moments.shape[-1])
    squares, means = moments[:, diagonal, diagonal], moments[:, 0, 1:]
    variances = squares - means**2
    moments[:, diagonal, diagonal] += np.where(
        variances > 1e-10 * squares, RIDGE * variances, squares + 1
    )
    return moments / (1 + RIDGE)


def _hidden_moments(units: int, level: float) -> Array:
    """As if the units were independent, around the activation's value at zero."""
    means = np.array([1.0] + [level] * units)
    return (np.outer(means, means) + np.diag([0.0] + [1.0] * units))[None]
