"""A trained network."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from simstudy.nets.checks import are_finite, check_inputs
from simstudy.nets.lanes import Array, lane_arithmetic, read_only
from simstudy.nets.network import Network
from simstudy.nets.outputs import OUTPUTS
from simstudy.nets.scale import Scale


@dataclass(frozen=True, eq=False)
class Fit:
    """One trained network, as `fit_grid` and `fit_many` return it. It is read-only.

    Attributes
    ----------
    hidden, decay
        As they were asked for.
    start : int
        Its number among the starts of `fit_grid`; 0 from `fit_many`.
    objective : float
        Loss plus penalty at `weights`, on the standardised scale; infinite if it diverged.
    iterations : int
        How many it took.
    ending : str
        "converged"; "max_iter"; "early_stop" (on the validation rows); "stalled" (the objective
        falls no further, yet the gradient is above `tol`); or "diverged" (the objective is not
        finite, or ended over twice as high as it began).
    weights : ndarray
        Layer by layer, by receiving unit, bias first; on the standardised scale.
    history, validation_history : ndarray or None
        With `history=True`, the objective and the summed validation loss at the start and after
        each iteration.
    input_scale, output_scale
        The `center` and `spread` by which the columns were standardised. An input that was
        constant has an infinite spread, and so no effect.

    Examples
    --------
    >>> from simstudy.nets import fit_grid
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> (fit,) = fit_grid(X, y, hidden=4, decay=0.001, starts=1)
    >>> fit.converged, fit.predict(X).shape, [layer.shape for layer in fit.layers]
    (True, (50,), [(4, 2), (1, 5)])
    """

    hidden: int | tuple[int, ...]
    decay: float
    start: int
    objective: float
    iterations: int
    ending: str
    weights: Array = field(repr=False)
    history: Array | None = field(repr=False)
    validation_history: Array | None = field(repr=False)
    network: Network = field(repr=False)
    output: str = field(repr=False)
    input_scale: Scale = field(repr=False)
    output_scale: Scale = field(repr=False)
    vector_response: bool = field(repr=False)

    def __post_init__(self) -> None:
        read_only(self.weights, self.history, self.validation_history)

    def __deepcopy__(self, memo: Any) -> Self:
        """Nothing in a fit can be changed, so it serves as its own copy."""
        return self

    @property
    def converged(self) -> bool:
        """Whether `ending` is "converged"."""
        return self.ending == "converged"

    @property
    def layers(self) -> list[Array]:
        """The weights as a (units, 1 + senders) matrix a layer, biases in the first column."""
        return [layer[0] for layer in self.network.layers(self.weights[None])]

    def predict(self, X: Any) -> Array:
        """Predict the response, or the probabilities of a logistic or softmax output.

        Parameters
        ----------
        X : array of (cases, inputs)
            In the units of the training inputs.

        Returns
        -------
        ndarray
            In the units of y, and a vector if y was one. A diverged fit predicts NaN.
        """
        X = self._check(X, finite=False)
        predictions = np.empty((len(X), self.network.sizes[-1]))
        with lane_arithmetic():
            for rows, scores in self._scores(X):
                predictions[rows] = OUTPUTS[self.output].predict(scores).T
            predictions *= np.nan if self.ending == "diverged" else self.output_scale.spread
        predictions += self.output_scale.center
        return predictions[:, 0] if self.vector_response else predictions

    def input_gradients(self, X: Any, *, logit: bool = False) -> Array:
        """Differentiate the predictions by the inputs.

        Parameters
        ----------
        X : array of (cases, inputs)
            In the units of the training inputs.
        logit : bool
            Differentiate log(p / (1 - p)) for each predicted probability p, which gives the
            generalized weights. This changes nothing for a linear output.

        Returns
        -------
        ndarray of (cases, outputs, inputs)
        """
        activation = self.network.activation
        signal, slopes = self.input_scale.rows(self._check(X)), []
        *hidden, last = self.layers
        for layer in hidden:
            z = layer[:, 1:] @ signal + layer[:, :1]
            signal = activation.function(z)
            slopes.append(activation.derivative(z))
        scores = last[:, 1:] @ signal + last[:, :1]
        gradients = []
        for k, spread in enumerate(self.output_scale.spread):
            delta = last[:, 1:].T @ self._score_gradient(scores, k, logit)
            for layer, slope in zip(hidden[::-1], slopes[::-1], strict=True):
                delta = layer[:, 1:].T @ (delta * slope)
            gradients.append(delta.T * (spread / self.input_scale.spread))
        return np.stack(gradients, axis=1)

    def _score_gradient(self, scores: Array, k: int, logit: bool) -> Array:
        """The derivative of output k, or of its logit, by the scores."""
        output, unit = OUTPUTS[self.output], np.zeros_like(scores)
        unit[k] = 1.0
        if not logit:
            return output.pull_back(output.predict(scores), unit)
        if self.output == "softmax":
            return unit - output.predict(np.where(unit, -np.inf, scores))
        return unit

    def _scores(self, X: Array) -> Iterator[tuple[slice, Array]]:
        """The scores of the output units, a block of rows at a time."""
        scale, layers = self.input_scale, self.network.layers(self.weights[None])
        if scale.foldable:
            layers[0] = scale.fold(layers[0])
        for first in range(0, len(X), size := 2 * self.network.block):  # half a Pass's buffers
            block = np.ascontiguousarray(X[first : first + size])
            if not are_finite(block):  # Checked here, it comes into the cache for the product too.
                check_inputs(X)
            inputs = block.T if scale.foldable else scale.rows(block)
            yield slice(first, first + size), self.network.scores(layers, inputs[None])[0]

    def _check(self, X: Any, finite: bool = True) -> Array:
        X = check_inputs(X, finite)
        if X.shape[1] != self.network.sizes[0]:
            raise ValueError(
                f"X has {X.shape[1]} columns, but the network has {self.network.sizes[0]} inputs"
            )
        return X
