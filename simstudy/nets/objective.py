"""Where networks meet optimisers: parameters in, value and gradient out, a row a lane."""

from collections.abc import Callable, Sequence

import numpy as np

from simstudy.nets.constraints import Constraints
from simstudy.nets.data import Data
from simstudy.nets.lanes import Array, Departure
from simstudy.nets.losses import criterion
from simstudy.nets.network import Network, Pass
from simstudy.nets.penalties import PENALTIES
from simstudy.nets.settings import Settings


class Objective:
    """Loss plus penalty for networks of one shape, each with its own data and decay."""

    def __init__(
        self, network: Network, data: Sequence[Data], decay: Array, settings: Settings
    ) -> None:
        self.network = network
        self.cases = data[0].cases
        self.constraints = Constraints(network, settings)
        self.loss = criterion(settings.chosen_loss, settings.output)
        self.penalty = PENALTIES[settings.penalty]
        self.strength = np.outer(decay, ~network.biases() | bool(settings.penalize_biases))
        self.design = _stack(data, Data.design)
        self.targets = _stack(data, Data.targets)
        self.case_weights = self.held_out = None
        if data[0].weights is not None:
            self.case_weights = np.stack([np.asarray(each.weights)[None] for each in data])
        if data[0].held_out is not None:
            self.held_out = np.stack([np.asarray(each.held_out)[None] for each in data])
        self.passes = {self.cases: Pass(network, len(data), self.cases)}

    def __call__(self, theta: Array, rows: Array | None = None) -> tuple[Array, Array]:
        """With `rows` (lanes, cases), the share of those cases, and of the penalty pro rata."""
        design, targets, case_weights = self.design, self.targets, self.case_weights
        strength = self.strength
        if rows is not None:
            design, targets = _take(design, rows), _take(targets, rows)
            case_weights = None if case_weights is None else _take(case_weights, rows)
            strength = strength * (rows.shape[1] / self.cases)
        cases = design.shape[-1]
        if cases not in self.passes:
            self.passes[cases] = Pass(self.network, len(theta), cases)
        signals = self.passes[cases]
        weights = self.weights(theta)
        layers, gradient = self.network.layers(weights), np.empty_like(weights)
        loss, delta = self.loss(signals.forward(layers, design), targets, case_weights)
        signals.backward(layers, design, delta, self.network.layers(gradient))
        penalty, pull = self.penalty(weights, strength)
        gradient += pull
        if self.constraints:
            self.constraints.pull_back(weights, gradient)
        return loss + penalty, gradient

    def weights(self, theta: Array) -> Array:
        return self.constraints.weights(theta) if self.constraints else theta

    def total_weight(self) -> Array:
        if self.case_weights is None:
            return np.full((len(self.strength), 1), self.cases)
        return self.case_weights.sum(axis=2)

    def validation_loss(self, theta: Array) -> Array:
        layers = self.network.layers(self.weights(theta))
        scores = self.passes[self.cases].forward(layers, self.design)
        return self.loss(scores, self.targets, self.held_out)[0]

    def drop(self, departure: Departure) -> None:
        for name, array in vars(self).items():
            if isinstance(array, np.ndarray) and len(array) > 1:
                setattr(self, name, departure.compact(array))


def _stack(data: Sequence[Data], part: Callable[[Data], Array]) -> Array:
    """A lane for each data set, or a single one to broadcast if they are all the same."""
    parts = {each: part(each) for each in set(data)}
    return parts[data[0]][None] if len(parts) == 1 else np.stack([parts[each] for each in data])


def _take(array: Array, rows: Array) -> Array:
    return np.ascontiguousarray(np.take_along_axis(array, rows[:, None], axis=2))
