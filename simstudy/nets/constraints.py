"""Fixed weights and monotone inputs, as a map from free parameters to weights."""

import numpy as np

from simstudy.nets.checks import check_count, check_numbers, check_vector
from simstudy.nets.lanes import Array
from simstudy.nets.network import Network
from simstudy.nets.settings import Settings


class Constraints:
    """A weight with a sign is sign * exp(theta); a fixed one ignores its parameter."""

    def __init__(self, network: Network, settings: Settings) -> None:
        signs = _signs(network, settings)
        fixed = settings.fixed or {}
        self.fixed = np.array([check_count("a position in fixed", i, 0) for i in fixed], int)
        self.values = check_numbers("fixed", list(fixed.values()))
        if (self.fixed >= len(signs)).any():
            raise ValueError(
                f"fixed names weight {self.fixed.max()}, but there are {len(signs)}, counted from 0"
            )
        if (signs[self.fixed] * self.values < 0).any():
            raise ValueError("a fixed weight has the opposite sign to the one that monotone needs")
        self.signed = signs.nonzero()[0]
        self.signs = signs[self.signed]

    def __bool__(self) -> bool:
        return bool(len(self.fixed) or len(self.signed))

    def parameters(self, weights: Array) -> Array:
        """The start's parameters. A signed weight keeps its size and takes the required sign."""
        theta = weights.copy()
        sizes = np.abs(weights[:, self.signed])
        theta[:, self.signed] = np.log(np.maximum(sizes, 1e-8))
        return theta

    def weights(self, theta: Array) -> Array:
        weights = theta.copy()
        weights[:, self.signed] = self.signs * np.exp(theta.take(self.signed, axis=1))
        weights[:, self.fixed] = self.values
        return weights

    def pull_back(self, weights: Array, gradient: Array) -> None:
        """Turn the gradient by the weights into that by the parameters, in place."""
        gradient[:, self.signed] *= weights[:, self.signed]
        gradient[:, self.fixed] = 0.0


def _signs(network: Network, settings: Settings) -> Array:
    signs = np.zeros(network.n_weights)
    if settings.monotone is None:
        return signs
    directions = check_vector("monotone", settings.monotone, network.sizes[0], "column of X")
    if not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError("each entry of monotone must be 1 (up), -1 (down) or 0 (free)")
    if directions.any():
        first, *later = network.layers(signs[None])
        first[..., 1:] = directions
        for layer in later:
            layer[..., 1:] = 1.0
    return signs
