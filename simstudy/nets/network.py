"""A network's shape, and its forward and backward passes over a batch of lanes.

Signals are (lanes, units, cases). Every product is a stacked `matmul`, one small product a lane:
a single large product would round differently as the batch changes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from simstudy.nets.activations import Activation
from simstudy.nets.checks import check_hidden
from simstudy.nets.lanes import Array

BLOCK_SIGNALS = 2**15
LARGE = 400  # weights; beyond, a full inverse Hessian costs more than it saves
MOST_WEIGHTS = 5_000_000  # about 2 GB while training
START_RANGE = 0.7


def count_weights(inputs: int, hidden: int | Sequence[int], outputs: int = 1) -> int:
    """Count a network's weights, biases included.

    Parameters
    ----------
    inputs : int
        The number of inputs.
    hidden : int or tuple of int
        The number of hidden units, or one number a layer.
    outputs : int
        The number of outputs.

    Returns
    -------
    int
        The length of `Fit.weights`, and of a vector of start weights.

    Examples
    --------
    >>> count_weights(4, (5, 3), outputs=2)
    51
    """
    return _count((inputs, *check_hidden(hidden), outputs))


def _count(sizes: Sequence[int]) -> int:
    return sum((senders + 1) * units for senders, units in pairwise(sizes))


@dataclass(frozen=True)
class Network:
    """`sizes` counts the units of each layer, from the inputs to the outputs."""

    sizes: tuple[int, ...]
    activation: Activation

    def __post_init__(self) -> None:
        if self.n_weights > MOST_WEIGHTS:
            raise ValueError(
                f"layers of {self.sizes} units have {self.n_weights:,} weights; "
                f"the limit is {MOST_WEIGHTS:,}"
            )

    @cached_property
    def n_weights(self) -> int:
        return _count(self.sizes)

    @cached_property
    def _spans(self) -> list[tuple[slice, tuple[int, int, int]]]:
        return [
            (slice(_count(self.sizes[:i]), _count(self.sizes[: i + 1])), (-1, units, 1 + senders))
            for i, (senders, units) in enumerate(pairwise(self.sizes), 1)
        ]

    @property
    def large(self) -> bool:
        return self.n_weights > LARGE

    @property
    def block(self) -> int:
        """How many cases to pass at once, so that a lane's signals stay in the cache."""
        return max(BLOCK_SIGNALS // sum(self.sizes[1:]), 256)

    def layers(self, weights: Array) -> list[Array]:
        """Views of (lanes, weights) as (lanes, units, 1 + senders), one a layer."""
        return [weights[:, span].reshape(shape) for span, shape in self._spans]

    def scores(self, layers: list[Array], signal: Array) -> Array:
        """The scores of the output units. Unlike a `Pass`, this keeps nothing for a gradient."""
        for layer in layers[:-1]:
            signal = _affine(self.activation.gain(layer), signal, None)
            self.activation.apply(signal, signal)
        return _affine(layers[-1], signal, None)

    def draw(self, rng: np.random.Generator) -> Array:
        """Start weights. A large network's are smaller, or its units would begin saturated."""
        weights = rng.uniform(-START_RANGE, START_RANGE, self.n_weights)
        if self.large:
            for layer in self.layers(weights[None]):
                layer /= START_RANGE * np.sqrt(layer.shape[2])
        return weights

    def biases(self) -> Array:
        """True for each weight that is a bias."""
        mask = np.zeros(self.n_weights, bool)
        for layer in self.layers(mask[None]):
            layer[..., 0] = True
        return mask


class Pass:
    """The signals of a network on a block of cases, in buffers that each evaluation reuses.

    A signal's first row is all ones, so that the product adds the biases. The inputs may do
    without that row, which saves copying a large table.
    """

    def __init__(self, network: Network, lanes: int, cases: int, dtype: type) -> None:
        self.activation, sizes = network.activation, network.sizes[1:-1]
        self.scores: list[Array] = [np.empty((lanes, units, cases), dtype) for units in sizes]
        self.signals: list[Array] = [np.ones((lanes, 1 + units, cases), dtype) for units in sizes]
        self.keep(lanes)

    def keep(self, lanes: int) -> None:
        self.scores = [z[:lanes] for z in self.scores]
        self.signals = [signal[:lanes] for signal in self.signals]
        self.activations = [signal[:, 1:] for signal in self.signals]

    def forward(self, layers: list[Array], inputs: Array) -> Array:
        """The scores of the output units."""
        signal = inputs
        for depth, z in enumerate(self.scores):
            _affine(self.activation.gain(layers[depth]), signal, z)
            self.activation.apply(z, self.activations[depth])
            signal = self.signals[depth]
        return _affine(layers[-1], signal, None)

    def backward(self, layers: list[Array], inputs: Array, delta: Array, out: list[Array]) -> None:
        """Write the gradient to `out`, given its value `delta` at the scores of `forward`."""
        postponed = None
        for depth in reversed(range(len(self.scores))):
            np.matmul(delta, self.signals[depth].mT, out[depth + 1])
            slope = self.activation.slope(self.scores[depth], self.activations[depth])
            outgoing = layers[depth + 1][:, :, 1:].mT
            if delta.shape[1] > 1:
                delta = outgoing @ delta
            elif depth:
                delta = outgoing * delta
            else:  # A factor for each unit: fewer products on its weights than on its cases.
                postponed = outgoing
            delta = np.multiply(slope, delta, slope)
        if inputs.shape[1] == out[0].shape[2]:
            np.matmul(delta, inputs.mT, out[0])
        else:
            out[0][:, :, 0], out[0][:, :, 1:] = delta.sum(axis=2), delta @ inputs.mT
        if postponed is not None:
            out[0] *= postponed

    def deltas(self, layers: list[Array]) -> list[Array]:
        """After `backward`, the derivatives by the scores of each hidden layer."""
        if self.scores and layers[1].shape[1] == 1:
            return [self.scores[0] * layers[1][:, :, 1:].mT, *self.scores[1:]]
        return self.scores


def _affine(layer: Array, signal: Array, out: Array | None) -> Array:
    if signal.shape[1] == layer.shape[2]:
        return np.matmul(layer, signal, out=out)
    out = np.matmul(layer[:, :, 1:], signal, out=out)
    out += layer[:, :, :1]
    return out
