"""One fit to make: its checked data, network, decay and start."""

from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from simstudy.nets.checks import check_amount, check_hidden, check_vector
from simstudy.nets.data import Data
from simstudy.nets.lanes import Array
from simstudy.nets.network import Network
from simstudy.nets.precision import search_precision
from simstudy.nets.settings import Settings


@dataclass
class FitRequest:
    """`hidden` is as the user gave it, and `start` numbers the starts of a grid."""

    data: Data
    network: Network
    hidden: int | tuple[int, ...]
    decay: float
    rng: np.random.Generator
    weights: Array
    precision: type
    start: int

    def in_double(self) -> FitRequest:
        return replace(self, precision=np.float64)


class RequestReader:
    """Checks a call's arguments a fit at a time, and prepares each data set and shape once."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.prepared: dict[tuple[int, ...], Data] = {}
        self.tables: dict[int, Array] = {}  # so that folds share any converted copy of X
        self.shaped = cache(partial(Network, activation=settings.chosen_activation))

    def data(self, X: Any, y: Any, case_weights: Any = None, validation: Any = None) -> Data:
        key = id(X), id(y), id(case_weights), id(validation)
        if key not in self.prepared:
            table = self.tables.get(id(X), X)
            self.prepared[key] = Data(table, y, case_weights, validation, self.settings)
            self.tables[id(X)] = self.prepared[key].X
        return self.prepared[key]

    def request(
        self, data: Data, hidden: Any, decay: Any, rng: Any, weights: Any = None, start: int = 0
    ) -> FitRequest:
        layers, decay = check_hidden(hidden), check_amount("decay", decay)
        hidden = layers if np.iterable(hidden) else int(hidden)
        network = self.shaped((data.inputs, *layers, data.outputs))
        if not isinstance(rng, np.random.Generator):
            raise ValueError(f"each rng must be a numpy.random.Generator; got {rng!r}")
        if weights is None:
            weights = self._start_weights(data, network, hidden, rng)
            precision = search_precision(network, data, decay, self.settings)
        else:  # they may be of any size, or already right to more digits than float32 has
            weights = check_vector("start_weights", weights, network.n_weights, "weight")
            precision = np.float64
        return FitRequest(data, network, hidden, decay, rng, weights, precision, start)

    def _start_weights(
        self, data: Data, network: Network, hidden: Any, rng: np.random.Generator
    ) -> Array:
        settings = self.settings
        model = settings.output, settings.chosen_loss, settings.optimizer
        if hidden == 0 and model == ("linear", "squared_error", "bfgs"):
            return data.least_squares
        weights = network.draw(rng)
        if settings.standardize and len(constant := data.constant_inputs):
            # Such an input is read as 0, so training would never move its weights.
            network.layers(weights[None])[0][..., 1 + constant] = 0.0
        return weights
