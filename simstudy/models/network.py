"""What the network regressor and classifier share: their settings and training."""

from abc import abstractmethod
from collections.abc import Mapping
from inspect import cleandoc
from typing import Any, Self

import numpy as np

from simstudy.models.folds import validation_rows
from simstudy.models.held_out import MANY_ROWS, best_decay, compare_decays
from simstudy.models.inspection import InspectableNet
from simstudy.models.settings import read_monotone, read_seed
from simstudy.models.table import (
    encode_inputs,
    learn_inputs,
    read_case_weights,
    refuse_bad_cells,
)
from simstudy.models.trainer import Recipe, Trainer
from simstudy.nets import Activation, Loss, Settings
from simstudy.nets.checks import check_choice, check_count, check_numbers


class Net(InspectableNet):
    """The network minimises the summed loss plus `decay` times a penalty.

    Parameters
    ----------
    hidden : int or tuple of int
        The number of hidden units, or one number a layer. 0 is linear or logistic regression with
        no penalty; () is the same with the penalty.
    decay : float, optional
        The strength of the penalty. None chooses it by cross-validation.
    cv : int, splitter or list of splits, optional
        The folds that choose `decay`. None is five, of which a table of over 2,000 rows uses only
        the first.
    starts : int, optional
        How many networks to train. None is ten for an average or bagging; for the best, it is five
        where `decay` is chosen on up to 2,000 rows, and otherwise one.
    combine : {"best", "average", "bagging"}
        Keep the lowest objective, average the predictions, or average fits to bootstrap samples.
    start_weights : array, optional
        A vector in the order of `weight_table`, or a row for each of the first starts.
    monotone : dict, optional
        {column: "up" or "down"}, for columns with which the prediction must rise or fall.
    early_stopping : bool
        Whether to hold out some rows, and keep the weights that did best on them.
    validation_fraction : float
        The share of the rows that early stopping holds out.
    verbose : bool, optional
        True shows progress, False does not, and None does once a fit proves slow.
    random_state : int, Generator or RandomState, optional
        Seeds the starts and folds. None is 0 or, in a study's run, a draw from its stream.
    activation, output, loss, penalty, penalize_biases, fixed, standardize
        The model: see `simstudy.nets.Settings`.
    optimizer, max_iter, tol, learning_rate, momentum, batch_size, patience, history
        The training: see `simstudy.nets.Settings`.

    Attributes
    ----------
    objective_, n_iter_, converged_
        Over several networks: the mean, the most, and whether all did.
    decay_ : float
        The decay that was used.
    cv_results_ : DataFrame or None
        The held-out loss of each decay that was tried.
    fits_ : list of simstudy.nets.Fit
        The networks that predict. `starts_` tabulates every start.
    input_names_, output_names_ : list
        The names of the input and output units.
    """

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
        """Choose the decay if none is given, and train the networks.

        Parameters
        ----------
        X : DataFrame or array
            The inputs, a row a case. Text and categorical columns become indicators.
        y : array
            The response.
        sample_weight : array, optional
            A weight a row: 2 counts the row twice, and 0 leaves it out.
        validation : array of bool, optional
            True for each row to validate on, in place of a random fraction.

        Returns
        -------
        self
        """
        trainer = self.prepare(X, y, sample_weight, validation)
        self.decay_, self.cv_results_ = self.decay, None
        if np.array_equal(self.hidden, 0):
            self.decay_ = 0.0
        if self.decay_ is None:
            self.cv_results_ = compare_decays(trainer, self.hidden, self.cv)
            self.decay_ = best_decay(self.cv_results_)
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


def describe(summary: str, example: str) -> str:
    """A network estimator's docstring: its own summary and example, around what all share."""
    parts = summary, Net.__doc__ or "", f"Examples\n--------\n{cleandoc(example)}"
    return "\n\n".join(map(cleandoc, parts))
