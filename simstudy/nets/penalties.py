"""Penalties on the weights: (lanes, weights) in, a total a lane and its gradient out."""

import numpy as np

from simstudy.nets.lanes import Array


def decay(w: Array, strength: Array) -> tuple[Array, Array]:
    """The sum of w^2."""
    pull = strength * w
    return np.vecdot(pull, w), pull + pull


def elimination(w: Array, strength: Array) -> tuple[Array, Array]:
    """The sum of w^2 / (1 + w^2), which spares large weights."""
    spread = 1 + w * w
    pull = strength * w / spread
    return np.vecdot(pull, w), 2 * pull / spread


PENALTIES = {"decay": decay, "elimination": elimination}
