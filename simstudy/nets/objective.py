"""What an optimiser sees of the networks: a value and a gradient for each lane's parameters."""

from collections.abc import Callable, Sequence
from math import ceil
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import numpy as np

from simstudy.nets.constraints import Constraints
from simstudy.nets.data import Data
from simstudy.nets.lanes import Array, Departure
from simstudy.nets.losses import Criterion, criterion
from simstudy.nets.network import Network, Pass
from simstudy.nets.penalties import PENALTIES
from simstudy.nets.settings import Settings


class Cases(NamedTuple):
    """Each part is (lanes, rows, cases), with a single lane where all lanes share it."""

    inputs: Array
    targets: Array
    weights: Array | None
    held_out: Array | None

    def each(self, change: Callable[[Array], Array]) -> Cases:
        return Cases._make(None if part is None else change(part) for part in self)


class Objective:
    """Loss plus penalty for networks of one shape, each with its own data and decay."""

    def __init__(
        self,
        network: Network,
        data: Sequence[Data],
        decay: Array,
        settings: Settings,
        dtype: type = np.float64,
    ) -> None:
        self.network, self.data, self.decay = network, np.array(data), decay
        self.settings, self.dtype = settings, dtype
        self.constraints = Constraints(network, settings)
        self.constrained = bool(self.constraints)
        self.loss = criterion(settings.chosen_loss, settings.output)
        self.slope = criterion(settings.chosen_loss, settings.output, valued=False)
        self.penalty = PENALTIES[settings.penalty]
        penalised = ~network.biases() | bool(settings.penalize_biases)
        self.strength: Array = np.outer(decay, penalised).astype(dtype, copy=False)
        self.total_weight = np.array([each.total_weight for each in data])
        self.variation = np.array([each.variation for each in data])
        self.raw_scale = data[0].input_scale if data[0].raw else None
        self.n_cases = data[0].cases
        self.block = block_size(network, data[0], settings)
        self.cases = _gather(data).each(lambda part: part.astype(dtype, copy=False))
        self.blocks = self._split(self.cases)
        self.passes: dict[int, Pass] = {}
        self.share = np.empty_like(self.strength)  # one block's part of the gradient
        self.shares = network.layers(self.share)

    def __call__(self, theta: Array) -> tuple[Array, Array]:
        return self._evaluate(theta, self.loss, self.blocks, self.strength)

    def in_double(self) -> Objective:
        """The same objective in float64, for the lanes that remain."""
        return Objective(self.network, list(self.data), self.decay.copy(), self.settings)

    def gradient(self, theta: Array, rows: Array | None = None) -> Array:
        """With `rows` (lanes, cases), the gradient of their loss and their share of the penalty."""
        blocks, strength = self.blocks, self.strength
        if rows is not None:
            blocks = self._split(self.cases.each(lambda part: _take(part, rows)))
            strength = strength * (rows.shape[1] / self.n_cases)
        return self._evaluate(theta, self.slope, blocks, strength)[1]

    def validation_loss(self, theta: Array) -> Array:
        layers, value = self._layers(self.weights(theta)), np.zeros(len(theta))
        for inputs, targets, _, held_out in self.blocks:
            value += self.loss(self._pass(inputs).forward(layers, inputs), targets, held_out)[0]
        return value

    def moments(self, theta: Array) -> tuple[list[Array], list[Array]]:
        """Mean products, for each hidden layer's signals and each layer's score derivatives."""
        layers = self._layers(self.weights(theta))
        sums: list[Any] = [0.0] * (2 * len(layers) - 1)
        for inputs, targets, weights, _ in self.blocks:
            signals = self._pass(inputs)
            _, delta = self.slope(signals.forward(layers, inputs), targets, None)
            signals.backward(layers, inputs, delta, self.shares)
            for i, rows in enumerate([*signals.signals, *signals.deltas(layers), delta]):
                sums[i] += (rows if weights is None else rows * weights) @ rows.mT
        means = [each / self.total_weight[:, None, None] for each in sums]
        return means[: len(layers) - 1], means[len(layers) - 1 :]

    def weights(self, theta: Array) -> Array:
        return self.constraints.weights(theta) if self.constrained else theta

    def drop(self, departure: Departure) -> None:
        departure.compact_attributes(self)
        self.shares = self.network.layers(self.share)
        self.cases = self.cases.each(departure.compact)
        self.blocks = self._split(self.cases)
        for signals in self.passes.values():
            signals.keep(departure.remaining)

    def _evaluate(
        self, theta: Array, loss: Criterion, blocks: list[Cases], strength: Array
    ) -> tuple[Array, Array]:
        weights = self.weights(theta)
        value, gradient = self.penalty(weights, strength)
        layers = self._layers(weights)
        for inputs, targets, case_weights, _ in blocks:
            signals = self._pass(inputs)
            total, delta = loss(signals.forward(layers, inputs), targets, case_weights)
            signals.backward(layers, inputs, delta, self.shares)
            if self.raw_scale:
                self.raw_scale.unfold(self.shares[0])
            value += total
            gradient += self.share
        if self.constrained:
            self.constraints.pull_back(weights, gradient)
        return value, gradient

    def _layers(self, weights: Array) -> list[Array]:
        layers = self.network.layers(weights)
        if self.raw_scale:
            layers[0] = self.raw_scale.fold(layers[0])
        return layers

    def _pass(self, inputs: Array) -> Pass:
        cases = inputs.shape[2]
        if cases not in self.passes:
            self.passes[cases] = Pass(self.network, len(self.data), cases, self.dtype)
        return self.passes[cases]

    def _split(self, cases: Cases) -> list[Cases]:
        if (n := cases.targets.shape[2]) <= self.block:
            return [cases]
        spans = (np.s_[..., first : first + self.block] for first in range(0, n, self.block))
        return [cases.each(itemgetter(span)) for span in spans]


def block_size(network: Network, data: Data, settings: Settings) -> int:
    """The cases in each block of an evaluation. The TAO loss is no sum over cases."""
    if settings.loss == "tao":
        return data.cases
    return ceil(data.cases / ceil(data.cases / network.block))


def per_lane(data: Sequence[Data] | Array, part: Callable[[Data], Any]) -> Array:
    """A matrix from each lane's data set, or a single one to broadcast if they share theirs."""
    parts = {each: np.atleast_2d(part(each)) for each in set(data)}
    return parts[data[0]][None] if len(parts) == 1 else np.stack([parts[each] for each in data])


def _gather(data: Sequence[Data]) -> Cases:
    return Cases(
        per_lane(data, Data.design),
        per_lane(data, Data.targets),
        None if data[0].weights is None else per_lane(data, attrgetter("weights")),
        None if data[0].held_out is None else per_lane(data, attrgetter("held_out")),
    )


def _take(part: Array, rows: Array) -> Array:
    return np.ascontiguousarray(np.take_along_axis(part, rows[:, None], axis=2))
