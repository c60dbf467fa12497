"""What a hidden unit does to its score."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from simstudy.nets.lanes import Array


@dataclass(frozen=True)
class Activation:
    """Your own activation: `function(z)` and its `derivative(z)`, both elementwise."""

    function: Callable[[Array], Array]
    derivative: Callable[[Array], Array]

    # `apply` wants the scores times this, which costs less to put on the weights.
    gain: ClassVar[float] = 1.0

    def apply(self, z: Array, out: Array) -> None:
        """Write the activations to `out`. `z` is left in whatever state `slope` needs."""
        out[...] = self.function(z)

    def slope(self, z: Array, a: Array) -> Array:
        """The derivative, from the arrays that `apply` left. It may overwrite `z`."""
        z[...] = self.derivative(z)
        return z


class _Logistic(Activation):
    gain = -1 / np.log(2)

    def apply(self, z: Array, out: Array) -> None:
        np.exp2(z, z)
        np.add(z, 1.0, z)
        np.divide(1.0, z, out)

    def slope(self, z: Array, a: Array) -> Array:
        return np.subtract(a, np.square(a, z), z)


class _Tanh(Activation):
    def slope(self, z: Array, a: Array) -> Array:
        return np.subtract(1.0, np.square(a, z), z)


def logistic(z: Array) -> Array:
    return 1 / (1 + np.exp(np.minimum(-z, 700.0)))


def _logistic_derivative(z: Array) -> Array:
    a = logistic(z)
    return a * (1 - a)


def _tanh_derivative(z: Array) -> Array:
    return 1 - np.tanh(z) ** 2


def _relu(z: Array) -> Array:
    return np.maximum(z, 0.0)


def _relu_derivative(z: Array) -> Array:
    return (z > 0).astype(float)


ACTIVATIONS = {
    "logistic": _Logistic(logistic, _logistic_derivative),
    "tanh": _Tanh(np.tanh, _tanh_derivative),
    "relu": Activation(_relu, _relu_derivative),
    "identity": Activation(np.positive, np.ones_like),
}
