"""What a hidden unit does to its score."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log

import numpy as np

from simstudy.nets.lanes import Array

HALF = np.array(0.5, np.float32)  # NumPy converts a Python number anew at every call


@dataclass(frozen=True)
class Activation:
    """Your own activation for the hidden units.

    Parameters
    ----------
    function, derivative : callable
        Each takes an array of scores, and works elementwise.

    Examples
    --------
    >>> from simstudy.nets import fit_grid
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> sine = Activation(np.sin, np.cos)
    >>> fit_grid(X, y, 2, 0.01, starts=1, activation=sine)[0].objective < 1
    True
    """

    function: Callable[[Array], Array]
    derivative: Callable[[Array], Array]

    def gain(self, weights: Array) -> Array:
        """`apply` may want the scores times a factor, which costs less to put on the weights."""
        return weights

    def apply(self, z: Array, out: Array) -> None:
        """Write the activations to `out`. It may overwrite `z`, if `slope` does not need it."""
        out[...] = self.function(z)

    def slope(self, z: Array, a: Array) -> Array:
        """The derivative, from the arrays that `apply` left. It may overwrite `z`."""
        z[...] = self.derivative(z)
        return z


class _Logistic(Activation):
    """(1 + tanh(z / 2)) / 2 in float32 and 1 / (1 + 2^(-z / log 2)) in float64: the quickest."""

    def gain(self, weights: Array) -> Array:
        return weights * (HALF if weights.itemsize == 4 else -1 / log(2))

    def apply(self, z: Array, out: Array) -> None:
        if z.itemsize == 4:
            np.add(np.multiply(np.tanh(z, z), HALF, z), HALF, out)
        else:
            np.divide(1.0, np.add(np.exp2(z, z), 1.0, z), out)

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


#: The built-in activations, by the name that the setting `activation` takes.
ACTIVATIONS = {
    "logistic": _Logistic(logistic, _logistic_derivative),
    "tanh": _Tanh(np.tanh, _tanh_derivative),
    "relu": Activation(_relu, _relu_derivative),
    "identity": Activation(np.positive, np.ones_like),
}
