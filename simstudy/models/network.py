"""What the network regressor and classifier share: settings, training and inspection."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from simstudy.models.folds import validation_rows
from simstudy.models.held_out import MANY_ROWS, compare_decays
from simstudy.models.settings import read_monotone, read_seed
from simstudy.models.table import (
    encode_inputs,
    learn_inputs,
    read_case_weights,
    read_inputs,
    refuse_bad_cells,
)
from simstudy.models.trainer import Recipe, Trainer
from simstudy.nets import Activation, Fit, Loss, Settings
from simstudy.nets.checks import check_choice, check_count, check_numbers


class Net(BaseEstimator, ABC):
    """A feed-forward network that minimises the summed loss plus `decay` times a penalty.

    Parameters
    ----------
    hidden : the number of hidden units, or a tuple with one a layer. 0 is linear or logistic
        regression with no penalty; () is the same with the penalty.
    decay : the strength of the penalty. None chooses it by cross-validation.
    cv : the folds that choose `decay`: a number, a scikit-learn splitter or a list of splits.
        None is five folds, of which a table of over 2,000 rows uses only the first.
    starts : how many networks to train. None is ten for an average or bagging; for the best, it
        is five where `decay` is chosen on up to 2,000 rows, and otherwise one.
    combine : "best" keeps the lowest objective, "average" averages the predictions, and
        "bagging" averages fits to bootstrap samples.
    start_weights : a vector in the order of `weight_table`, or a row for each of the first starts.
    monotone : {column: "up" or "down"}.
    early_stopping : hold out `validation_fraction` of the rows, and keep the weights that did
        best on them.
    verbose : True shows progress, False does not, and None does once a fit proves slow.
    activation, output, loss, penalty, penalize_biases, fixed, standardize, optimizer, max_iter,
    tol, learning_rate, momentum, batch_size, patience, history : see `simstudy.nets.Settings`.

    Attributes
    ----------
    objective_, n_iter_, converged_ : over several networks, the mean, the most, and whether all.
    decay_ : the decay used; `cv_results_` has the held-out loss of each that was tried, or is None.
    fits_ : the networks that predict. `starts_` tabulates every start.
    input_names_, output_names_ : the names of the input and output units.
    """

    output_names_: list

    def __init__(
        self,
        hidden: int | tuple[int, ...] = 10,
        *,
        activation: str | Activation = "logistic",
        output: str | None = None,
        loss: str | Loss | None = None,
        decay: float | None = None,
        penalty: str = "decay",
        penalize_biases: bool = True,
        cv: Any = None,
        monotone: Any = None,
        fixed: Mapping[int, float] | None = None,
        standardize: bool = True,
        starts: int | None = None,
        combine: str = "best",
        start_weights: Any = None,
        optimizer: str = "bfgs",
        max_iter: int = 1000,
        tol: float | None = None,
        learning_rate: float = 0.1,
        momentum: float = 0.0,
        batch_size: int | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.2,
        patience: int = 20,
        history: bool = False,
        verbose: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.output = output
        self.loss = loss
        self.decay = decay
        self.penalty = penalty
        self.penalize_biases = penalize_biases
        self.cv = cv
        self.monotone = monotone
        self.fixed = fixed
        self.standardize = standardize
        self.starts = starts
        self.combine = combine
        self.start_weights = start_weights
        self.optimizer = optimizer
        self.max_iter = max_iter
        self.tol = tol
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.batch_size = batch_size
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.history = history
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None) -> Self:
        """`validation` is True for each row to validate on, in place of a random fraction."""
        trainer = self.prepare(X, y, sample_weight, validation)
        self.decay_, self.cv_results_ = self.decay, None
        if np.array_equal(self.hidden, 0):
            self.decay_ = 0.0
        if self.decay_ is None:
            self.cv_results_ = compare_decays(trainer, self.hidden, self.cv)
            self.decay_ = float(self.cv_results_["decay"][self.cv_results_["loss"].idxmin()])
        (committee,) = trainer.fit([Recipe(self.hidden, self.decay_, trainer.weights)], "Fitting")
        committee.report_trouble(trainer.settings)
        self.committee_, self.fits_ = committee, committee.members
        self.objective_ = sum(fit.objective for fit in self.fits_) / len(self.fits_)
        self.n_iter_ = max(fit.iterations for fit in self.fits_)
        self.converged_ = all(fit.ending in ("converged", "early_stop") for fit in self.fits_)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "fits_")

    def prepare(self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None) -> Trainer:
        """Check and encode the data and the settings, and train nothing."""
        check_choice("combine", self.combine, ("best", "average", "bagging"))
        X = learn_inputs(self, X)
        targets, classes, output = self._learn_response(y, len(X))
        weights, seed = read_case_weights(sample_weight, len(X)), read_seed(self.random_state)
        if validation is not None:
            validation = np.asarray(validation)
            if validation.dtype != bool or validation.shape != (len(X),):
                raise ValueError(f"validation must be True or False for each of the {len(X)} rows.")
        elif self.early_stopping:
            validation = validation_rows(self.validation_fraction, weights, classes, seed)
        given = []
        if self.start_weights is not None:
            given = list(np.atleast_2d(check_numbers("start_weights", self.start_weights)))
        return Trainer(
            X=X,
            targets=targets,
            classes=classes,
            weights=weights,
            validation=validation,
            settings=self._settings(output),
            starts=self._count_starts(len(X), len(given)),
            start_weights=given,
            combine=self.combine,
            seed=seed,
            verbose=self.verbose,
        )

    @property
    def starts_(self) -> pd.DataFrame:
        """A row a start: its objective, its iterations, how it ended and whether it is kept."""
        return pd.DataFrame(
            [
                (fit.objective, fit.iterations, fit.ending, fit in self.fits_)
                for fit in self.committee_.tried
            ],
            columns=["objective", "iterations", "ending", "kept"],
        ).rename_axis("start")

    def weight_table(self, member: int = 0) -> pd.DataFrame:
        """The weights of `fits_[member]`, numbered as in `start_weights` and `fixed`."""
        check_is_fitted(self)
        names = self.unit_names()
        links = [
            (layer, sender, receiver)
            for layer in range(1, len(names))
            for receiver in names[layer]
            for sender in ["bias", *names[layer - 1]]
        ]
        table = pd.DataFrame(links, columns=["layer", "from", "to"])
        return table.assign(weight=self.fits_[member].weights)

    def unit_names(self) -> list[list[str]]:
        """A list a layer, from the inputs on. h2.1 is the first unit of the second hidden layer."""
        sizes = self.fits_[0].network.sizes[1:-1]
        prefixes = ["h"] if len(sizes) == 1 else [f"h{i + 1}." for i in range(len(sizes))]
        hidden = [
            [f"{prefix}{unit + 1}" for unit in range(size)]
            for prefix, size in zip(prefixes, sizes, strict=True)
        ]
        return [self.input_names_, *hidden, [str(name) for name in self.output_names_]]

    def generalized_weights(self, X: Any) -> pd.DataFrame:
        """d logit(output) / d input for each row; for a linear output, d output / d input.

        With several outputs the columns are (output, input).
        """
        inputs = read_inputs(self, X)
        slopes = self.committee_.generalized_weights(inputs)
        columns = pd.MultiIndex.from_product([self.output_names_, self.input_names_])
        return pd.DataFrame(
            slopes.reshape(len(slopes), -1),
            index=X.index if isinstance(X, pd.DataFrame) else None,
            columns=columns if len(self.output_names_) > 1 else self.input_names_,
        )

    def aic(self, X: Any, y: Any) -> float:
        """Akaike's criterion on the training data. Every free weight counts, whatever the decay."""
        log_likelihoods, parameters = self._likelihood(X, y)
        return float(-2 * log_likelihoods.sum() + 2 * parameters)

    def bic(self, X: Any, y: Any) -> float:
        """Schwarz's criterion on the training data."""
        log_likelihoods, parameters = self._likelihood(X, y)
        return float(-2 * log_likelihoods.sum() + np.log(len(log_likelihoods)) * parameters)

    def _likelihood(self, X: Any, y: Any) -> tuple[np.ndarray, int]:
        check_is_fitted(self)
        if len(self.fits_) > 1:
            raise ValueError("AIC and BIC need one network, not an average: use combine='best'.")
        fit = self.fits_[0]
        parameters = len(fit.weights) - len(self.fixed or ()) + self._other_parameters(fit)
        return self._log_likelihoods(X, y), parameters

    def _outputs(self, X: Any) -> np.ndarray:
        X = encode_inputs(self, X)
        try:
            return self.committee_.predict(X)
        except ValueError:
            refuse_bad_cells(X)  # only now, to spare a large table a second scan
            raise

    def _count_starts(self, rows: int, given: int) -> int:
        if self.starts is not None:
            return check_count("starts", self.starts, max(given, 1))
        if given:
            return given
        if self.combine != "best":
            return 10
        return 5 if self.decay is None and rows <= MANY_ROWS else 1

    def _settings(self, output: str) -> Settings:
        translated: dict[str, Any] = {
            "output": output,
            "monotone": read_monotone(self.monotone, self.input_names_),
            "patience": self.patience if self.early_stopping else None,
        }
        shared = vars(self).keys() & Settings.__dataclass_fields__.keys()
        return Settings(**{name: getattr(self, name) for name in shared} | translated)

    @abstractmethod
    def _learn_response(self, y: Any, rows: int) -> tuple[np.ndarray, np.ndarray | None, str]:
        """The targets with a column an output, any class codes, and the kind of output."""

    @abstractmethod
    def _log_likelihoods(self, X: Any, y: Any) -> np.ndarray:
        """One for each row."""

    @abstractmethod
    def _other_parameters(self, fit: Fit) -> int:
        """What to add to the number of weights to count the likelihood's parameters."""
