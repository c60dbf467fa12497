"""What all the fits of one call share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from simstudy.nets.activations import ACTIVATIONS, Activation
from simstudy.nets.checks import check_amount, check_choice, check_count
from simstudy.nets.losses import LOSSES, Loss
from simstudy.nets.outputs import OUTPUTS
from simstudy.nets.penalties import PENALTIES

OPTIMIZERS = ("bfgs", "cg", "backprop", "rprop+", "rprop-", "sag", "slr")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What all the fits of a call share: the further keywords of `fit_grid` and `fit_many`.

    Parameters
    ----------
    standardize : bool or "inputs"
        True centres and scales the inputs and, for a linear output, the response, by their
        (case-weighted) means and SDs; "inputs" leaves the response raw; False leaves both.
    activation : {"logistic", "tanh", "relu", "identity"} or Activation
        What a hidden unit does to its score.
    output : {"linear", "logistic", "softmax"}
        For "logistic" each column of y lies in [0, 1]; for "softmax" each row of y sums to 1.
    loss : {"squared_error", "cross_entropy", "tao"} or Loss, optional
        None is squared error for a linear output and cross-entropy for the others.
    penalty : {"decay", "elimination"}
        The sum of w^2, or of w^2 / (1 + w^2).
    penalize_biases : bool
        Whether the penalty covers the biases.
    monotone : sequence of int, optional
        For each input: 1 if the outputs must rise with it, -1 if they must fall, 0 if it is free.
    fixed : dict, optional
        {position among the weights: value} for weights that are not trained; 0 excludes one.
    optimizer : {"bfgs", "cg", "backprop", "rprop+", "rprop-", "sag", "slr"}
        Beyond 400 weights, "bfgs" has limited memory.
    max_iter : int
        The most iterations; for backprop, passes over the data. 0 evaluates the start.
    tol : float, optional
        A fit has converged when no entry of the gradient is larger. With None, bfgs and cg go on
        until the objective stops falling, and the others use 0.01.
    learning_rate, momentum : float
        For backprop. The rate multiplies the gradient per case.
    batch_size : int, optional
        For backprop. None is the full batch, and 1 is online learning.
    patience : int or None
        A fit with validation rows stops after this many iterations without a new lowest validation
        loss, and keeps the weights of the lowest. None only watches the loss.
    history : bool
        Whether to keep the objective, and any validation loss, of each iteration.

    Examples
    --------
    >>> Settings(output="softmax").chosen_loss
    'cross_entropy'
    """

    standardize: bool | Literal["inputs"] = True
    activation: str | Activation = "logistic"
    output: str = "linear"
    loss: str | Loss | None = None
    penalty: str = "decay"
    penalize_biases: bool = True
    monotone: Sequence[int] | None = None
    fixed: Mapping[int, float] | None = None
    optimizer: str = "bfgs"
    max_iter: int = 1000
    tol: float | None = None
    learning_rate: float = 0.1
    momentum: float = 0.0
    batch_size: int | None = None
    patience: int | None = 20
    history: bool = False

    def __post_init__(self) -> None:
        self._check_model()
        self._check_training()

    @classmethod
    def from_keywords(cls, keywords: Mapping[str, Any]) -> Settings:
        for keyword in keywords:
            check_choice("a setting", keyword, [field.name for field in fields(cls)])
        return cls(**keywords)

    @property
    def chosen_activation(self) -> Activation:
        return ACTIVATIONS[self.activation] if isinstance(self.activation, str) else self.activation

    @property
    def chosen_loss(self) -> str | Loss:
        return self.loss or ("squared_error" if self.output == "linear" else "cross_entropy")

    def _check_model(self) -> None:
        check_choice("standardize", self.standardize, (True, False, "inputs"))
        check_choice("output", self.output, OUTPUTS)
        check_choice("penalty", self.penalty, PENALTIES)
        if not isinstance(self.activation, Activation):
            check_choice("activation, unless an Activation,", self.activation, ACTIVATIONS)
        if not isinstance(self.chosen_loss, Loss):
            check_choice("loss, unless a Loss,", self.chosen_loss, LOSSES)
        if self.loss == "cross_entropy" and self.output == "linear":
            raise ValueError("cross_entropy needs a logistic or softmax output")
        if self.monotone is not None and self.output == "softmax":
            raise ValueError("softmax outputs sum to one, so they cannot all be monotone")
        if self.fixed is not None and not isinstance(self.fixed, Mapping):
            raise ValueError(f"fixed must map positions of weights to values; got {self.fixed!r}")

    def _check_training(self) -> None:
        check_choice("optimizer", self.optimizer, OPTIMIZERS)
        check_count("max_iter", self.max_iter, 0)
        if self.tol is not None:
            check_amount("tol", self.tol)
        if check_amount("learning_rate", self.learning_rate) == 0:
            raise ValueError("learning_rate must be above 0")
        if check_amount("momentum", self.momentum) >= 1:
            raise ValueError(f"momentum must be below 1; got {self.momentum!r}")
        if self.patience is not None:
            check_count("patience", self.patience, 1)
        if self.batch_size is not None:
            check_count("batch_size", self.batch_size, 1)
            if self.optimizer != "backprop":
                raise ValueError(f"batch_size is for backprop; {self.optimizer} uses all cases")
            if self.loss == "tao":
                raise ValueError("the tao loss needs all cases at once: leave batch_size out")
