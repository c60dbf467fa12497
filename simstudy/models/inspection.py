"""What a fitted network estimator can tell about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from simstudy.models.committee import Committee
from simstudy.models.table import read_inputs
from simstudy.nets import Fit


class InspectableNet(BaseEstimator, ABC):
    """The tables and criteria of a network, read from the attributes that `Net.fit` sets."""

    fixed: Mapping[int, float] | None
    committee_: Committee
    fits_: list[Fit]
    input_names_: list[str]
    output_names_: list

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
        """List a network's weights, numbered as in `start_weights` and `fixed`.

        Parameters
        ----------
        member : int
            Which of `fits_`.

        Returns
        -------
        DataFrame
            The columns `layer`, `from`, `to` and `weight`, on the standardised scale.
        """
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
        """The units' names, in a list for each layer. h2.1 is unit 1 of the second hidden layer."""
        sizes = self.fits_[0].network.sizes[1:-1]
        prefixes = ["h"] if len(sizes) == 1 else [f"h{i + 1}." for i in range(len(sizes))]
        hidden = [
            [f"{prefix}{unit + 1}" for unit in range(size)]
            for prefix, size in zip(prefixes, sizes, strict=True)
        ]
        return [self.input_names_, *hidden, [str(name) for name in self.output_names_]]

    def generalized_weights(self, X: Any) -> pd.DataFrame:
        """Differentiate each output's logit by each input; for a linear output, the output itself.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        DataFrame
            A row a case and a column an input; with several outputs, a column an (output, input).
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
        """Compute Akaike's criterion. Every free weight counts, whatever the decay.

        Parameters
        ----------
        X, y
            The training data.

        Returns
        -------
        float
        """
        log_likelihoods, parameters = self._likelihood(X, y)
        return float(-2 * log_likelihoods.sum() + 2 * parameters)

    def bic(self, X: Any, y: Any) -> float:
        """Compute Schwarz's criterion. Every free weight counts, whatever the decay.

        Parameters
        ----------
        X, y
            The training data.

        Returns
        -------
        float
        """
        log_likelihoods, parameters = self._likelihood(X, y)
        return float(-2 * log_likelihoods.sum() + np.log(len(log_likelihoods)) * parameters)

    def _likelihood(self, X: Any, y: Any) -> tuple[np.ndarray, int]:
        check_is_fitted(self)
        if len(self.fits_) > 1:
            raise ValueError("AIC and BIC need one network, not an average: use combine='best'.")
        fit = self.fits_[0]
        parameters = len(fit.weights) - len(self.fixed or ()) + self._other_parameters(fit)
        return self._log_likelihoods(X, y), parameters

    @abstractmethod
    def _log_likelihoods(self, X: Any, y: Any) -> np.ndarray:
        """One for each row."""

    @abstractmethod
    def _other_parameters(self, fit: Fit) -> int:
        """What to add to the number of weights to count the likelihood's parameters."""
