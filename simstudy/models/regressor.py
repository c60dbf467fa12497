"""Networks for a numeric response."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from simstudy.models.network import Net, describe
from simstudy.models.table import read_response
from simstudy.nets import Fit
from simstudy.nets.checks import check_choice


class NetRegressor(RegressorMixin, Net):
    __doc__ = describe(
        """A network for one or several numeric responses; `output` is "linear" or "logistic".""",
        """
        >>> X = np.linspace(-2, 2, 50)[:, None]
        >>> y = np.sin(2 * X[:, 0])
        >>> NetRegressor(hidden=4, decay=0.001).fit(X, y).score(X, y) > 0.99
        True
        """,
    )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def predict(self, X: Any) -> np.ndarray:
        """Predict the response.

        Parameters
        ----------
        X : DataFrame or array
            The inputs. A frame's columns are matched by name.

        Returns
        -------
        ndarray
            In the units of y, and a vector if y was one.
        """
        outputs = self._outputs(X)
        return outputs[:, 0] if self.vector_response_ else outputs

    def _learn_response(self, y: Any, rows: int) -> tuple[np.ndarray, None, str]:
        check_choice("output", self.output, (None, "linear", "logistic"))
        values = read_response(y, rows)
        self.vector_response_ = values.ndim == 1
        if isinstance(y, pd.DataFrame):
            self.output_names_ = list(y.columns)
        elif self.vector_response_:
            self.output_names_ = [getattr(y, "name", None) or "y"]
        else:
            self.output_names_ = [f"y{k}" for k in range(values.shape[1])]
        return values.reshape(rows, -1), None, self.output or "linear"

    def _log_likelihoods(self, X: Any, y: Any) -> np.ndarray:
        """Independent normal errors, with a variance an output."""
        outputs = self._outputs(X)
        squares = (read_response(y, len(outputs)).reshape(outputs.shape) - outputs) ** 2
        variances = squares.mean(axis=0)
        return -0.5 * (np.log(2 * np.pi * variances) + squares / variances).sum(axis=1)

    def _other_parameters(self, fit: Fit) -> int:
        return len(self.output_names_)
