"""A network's shape, and its forward and backward passes over a batch of lanes.

Signals are (lanes, units, cases). Every product is a stacked `matmul`, one small product a lane:
a single large product would round differently as the batch changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from simstudy.nets.activations import Activation
from simstudy.nets.checks import check_hidden
from simstudy.nets.lanes import Array


def count_weights(inputs: int, hidden: int | Sequence[int], outputs: int = 1) -> int:
    """The number of weights in a network, biases included."""
    return _count((inputs, *check_hidden(hidden), outputs))


def _count(sizes: Sequence[int]) -> int:
    return sum((senders + 1) * units for senders, units in pairwise(sizes))


@dataclass(frozen=True)
class Network:
    """`sizes` counts the units of each layer, from the inputs to the outputs."""

    sizes: tuple[int, ...]
    activation: Activation

    @property
    def n_weights(self) -> int:
        return _count(self.sizes)

    def layers(self, weights: Array) -> list[Array]:
        """Views of the last axis of `weights` as a (units, 1 + senders) matrix a layer."""
        views, end = [], 0
        for senders, units in pairwise(self.sizes):
            start, end = end, end + units * (senders + 1)
            views.append(weights[..., start:end].reshape(*weights.shape[:-1], units, senders + 1))
        return views

    def biases(self) -> Array:
        """True for each weight that is a bias."""
        mask = np.zeros(self.n_weights, bool)
        for layer in self.layers(mask):
            layer[:, 0] = True
        return mask


class Pass:
    """The signals of a network on a block of cases, in buffers that each evaluation reuses."""

    def __init__(self, network: Network, lanes: int, cases: int) -> None:
        self.activation = network.activation
        self.scores = [np.empty((lanes, units, cases)) for units in network.sizes[1:-1]]
        self.signals = [np.ones((lanes, 1 + units, cases)) for units in network.sizes[1:-1]]

    def forward(self, layers: list[Array], inputs: Array) -> Array:
        """The output scores. The first row of `inputs` is all ones."""
        lanes, signal = len(layers[0]), inputs
        for layer, z, a in zip(layers, self.scores, self.signals, strict=False):
            z = np.matmul(layer, signal, z[:lanes])
            signal = a[:lanes]
            self.activation.apply(z, signal[:, 1:])
        return layers[-1] @ signal

    def backward(self, layers: list[Array], inputs: Array, delta: Array, out: list[Array]) -> None:
        """Write the gradient to `out`, given its value `delta` at the scores of `forward`."""
        lanes = len(delta)
        for depth in range(len(layers) - 1, 0, -1):
            signal = self.signals[depth - 1][:lanes]
            np.matmul(delta, signal.mT, out[depth])
            slope = self.activation.slope(self.scores[depth - 1][:lanes], signal[:, 1:])
            outgoing = layers[depth][:, :, 1:].mT
            slope *= outgoing * delta if delta.shape[1] == 1 else outgoing @ delta
            delta = slope
        np.matmul(delta, inputs.mT, out[0])
