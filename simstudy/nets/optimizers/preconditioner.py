"""A first guess at the inverse Hessian, from how the senders of each layer covary.

It lets an optimiser move as if every layer's inputs were centred and uncorrelated, and changes
neither the objective nor the start.
"""

import numpy as np

from simstudy.nets.data import Data
from simstudy.nets.lanes import Array, Departure
from simstudy.nets.network import Network
from simstudy.nets.objective import Objective, per_lane

# The step for a unit gradient per case. Losses on probabilities curve less.
REACH = {"linear": 10.0, "logistic": 30.0, "softmax": 30.0}
RIDGE = 0.2  # the share of its variance added to each input's, so that collinear ones stay tame
MOST_SENDERS = 400  # beyond, their covariance costs more than it saves


class Preconditioner:
    """One (lanes, 1 + senders, 1 + senders) matrix a layer, shared by the layer's units.

    Monotone networks, whose parameters are not their weights, and very wide ones do without.
    """

    def __init__(self, objective: Objective) -> None:
        self.network = network = objective.network
        self.reach = REACH[objective.settings.output] / objective.total_weight[:, None]
        self.blocks: list[Array] = []
        if objective.settings.monotone is None and max(network.sizes[:-1]) <= MOST_SENDERS:
            level = network.activation.function(np.zeros(1))[0]
            moments = [_input_moments(objective)]
            moments += [_hidden_moments(units, level) for units in network.sizes[1:-1]]
            reach, decay = self.reach[:, None], objective.decay[:, None, None]
            self.blocks = [
                np.linalg.inv(each / reach + 2 * decay * np.eye(each.shape[-1])) for each in moments
            ]

    @staticmethod
    def floats_per_lane(network: Network) -> int:
        return sum(3 * (1 + senders) ** 2 for senders in network.sizes if senders <= MOST_SENDERS)

    def __call__(self, g: Array) -> Array:
        out = self.reach * g
        layers = self.network.layers
        for block, layer, result in zip(self.blocks, layers(g), layers(out), strict=False):
            np.matmul(layer, block, result)
        return out

    def matrix(self) -> Array:
        out = self.reach[:, None] * np.eye(self.network.n_weights)
        first = 0
        for block, units in zip(self.blocks, self.network.sizes[1:], strict=False):
            for _ in range(units):
                span = slice(first, first := first + block.shape[-1])
                out[:, span, span] = block
        return out

    def drop(self, departure: Departure) -> None:
        departure.compact_attributes(self)
        self.blocks = [departure.compact(block) for block in self.blocks]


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
    means = np.r_[1.0, np.full(units, level)]
    return np.outer(means, means) + np.diag(np.r_[0.0, np.ones(units)])
