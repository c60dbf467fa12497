"""Networks for classes."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.preprocessing import LabelEncoder

from simstudy.models.columns import MAX_LEVELS, listing
from simstudy.models.network import Net, describe
from simstudy.models.table import read_labels
from simstudy.models.trainer import probabilities
from simstudy.nets import Fit
from simstudy.nets.checks import check_choice


class NetClassifier(ClassifierMixin, Net):
    __doc__ = describe(
        """A network for classes; `output` is "logistic" (the default for two) or "softmax".

        One logistic output gives the probability of the second of `classes_`. With more classes
        each has its own, and `predict_proba` rescales them to sum to one.
        """,
        """
        >>> X = pd.DataFrame({"dose": range(20)})
        >>> y = np.where(X["dose"].between(5, 14), "helps", "fails")
        >>> NetClassifier(hidden=3, decay=0.01).fit(X, y).predict({"dose": [1, 10]}).tolist()
        ['fails', 'helps']
        """,
    )

    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            A row a case, and a column for each of `classes_`.
        """
        outputs = self._outputs(X)
        return outputs if self.fits_[0].output == "softmax" else probabilities(outputs)

    def predict(self, X: Any) -> np.ndarray:
        """Predict the likeliest class.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            Labels from `classes_`.
        """
        outputs = self._outputs(X)
        codes = outputs.argmax(axis=1) if outputs.shape[1] > 1 else outputs[:, 0] > 0.5
        return self.classes_.take(codes)

    def _learn_response(self, y: Any, rows: int) -> tuple[np.ndarray, np.ndarray, str]:
        check_choice("output", self.output, (None, "logistic", "softmax"))
        encoder = LabelEncoder()
        codes = encoder.fit_transform(read_labels(y, rows))
        self.classes_ = encoder.classes_
        count = len(self.classes_)
        if count == 1:
            raise ValueError(f"y has only one class, {listing(self.classes_)}: two are needed.")
        if count > MAX_LEVELS:
            raise ValueError(
                f"y has {count:,} classes, and the limit is {MAX_LEVELS:,}. "
                "For a numeric response, use NetRegressor."
            )
        output = self.output or ("logistic" if count == 2 else "softmax")
        first = 1 if count == 2 and output == "logistic" else 0
        self.output_names_ = self.classes_[first:].tolist()
        return (codes[:, None] == np.arange(first, count)).astype(float), codes, output

    def _log_likelihoods(self, X: Any, y: Any) -> np.ndarray:
        chances = self.predict_proba(X)
        labels = read_labels(y, len(chances))
        codes = pd.Index(self.classes_).get_indexer(labels)
        if (codes < 0).any():
            raise ValueError(f"y has unseen classes: {listing(np.unique(labels[codes < 0]))}.")
        return np.log(chances[np.arange(len(codes)), codes])

    def _other_parameters(self, fit: Fit) -> int:
        """Softmax depends only on differences of scores, so one output's weights are redundant."""
        return -fit.layers[-1].shape[1] if fit.output == "softmax" else 0
