"""From the last layer's scores to predictions. Arrays are (lanes, outputs, cases)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.nets.activations import logistic
from simstudy.nets.lanes import Array


class Output(NamedTuple):
    """`pull_back(prediction, d)` turns a derivative by the predictions into one by the scores."""

    predict: Callable[[Array], Array]
    pull_back: Callable[[Array, Array], Array]


def softmax(scores: Array) -> Array:
    odds = np.exp(scores - scores.max(axis=-2, keepdims=True))
    odds /= odds.sum(axis=-2, keepdims=True)
    return odds


OUTPUTS = {
    "linear": Output(lambda scores: scores, lambda p, d: d),
    "logistic": Output(logistic, lambda p, d: d * p * (1 - p)),
    "softmax": Output(softmax, lambda p, d: p * (d - (d * p).sum(axis=-2, keepdims=True))),
}
