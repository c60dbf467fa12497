"""The confusion matrix and the rates that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix
from sklearn.utils.multiclass import unique_labels

from simstudy.models.table import read_labels


@dataclass(frozen=True, repr=False, eq=False)
class Confusion:
    """A confusion matrix and the rates that follow from it, as `confusion` returns them.

    Parameters
    ----------
    table : DataFrame
        The counts, with a row a predicted class and a column an actual one.

    Examples
    --------
    >>> Confusion(pd.DataFrame([[8, 1], [2, 9]])).rates["sensitivity"].tolist()
    [0.8, 0.9]
    """

    table: pd.DataFrame

    @property
    def accuracy(self) -> float:
        """The share of the cases that were predicted rightly."""
        counts = self.table.to_numpy()
        return float(counts.trace() / counts.sum())

    @property
    def rates(self) -> pd.DataFrame:
        """A row for each class, taken as the positive one against the rest. 0/0 is missing."""
        tp = pd.Series(np.diag(self.table), index=self.table.index.rename("positive"))
        fp = self.table.sum(axis=1) - tp
        fn = self.table.sum(axis=0) - tp
        tn = self.table.to_numpy().sum() - tp - fp - fn
        sensitivity, specificity = tp / (tp + fn), tn / (tn + fp)
        return pd.DataFrame(
            {
                "sensitivity": sensitivity,
                "specificity": specificity,
                "LR+": sensitivity / (1 - specificity),
                "LR-": (1 - sensitivity) / specificity,
                "DOR": tp * tn / (fp * fn),
                "PPV": tp / (tp + fp),
                "NPV": tn / (tn + fn),
                "FDR": fp / (tp + fp),
                "FOR": fn / (tn + fn),
                "Jaccard": tp / (tp + fp + fn),
            },
            index=tp.index,
        )

    def __repr__(self) -> str:
        rates = self.rates.to_string(float_format="{:.3f}".format)
        return f"{self.table.to_string()}\n\naccuracy {self.accuracy:.3f}\n\n{rates}"


def confusion(actual: Any, predicted: Any, sample_weight: Any = None) -> Confusion:
    """Tabulate predicted against actual classes.

    Parameters
    ----------
    actual, predicted : array
        A label a case.
    sample_weight : array, optional
        A weight a case.

    Returns
    -------
    Confusion
        Print it to see the counts, the accuracy and each class's rates.

    Examples
    --------
    >>> confusion(["ill", "ill", "well", "well"], ["ill", "well", "well", "well"]).accuracy
    0.75
    """
    if len(actual) != len(predicted):
        raise ValueError(f"There are {len(actual)} actual classes but {len(predicted)} predicted.")
    actual, predicted = read_labels(actual, len(actual)), read_labels(predicted, len(actual))
    classes = pd.Index(unique_labels(actual, predicted))
    counts = confusion_matrix(actual, predicted, labels=classes, sample_weight=sample_weight)
    return Confusion(pd.DataFrame(counts.T, classes.rename("predicted"), classes.rename("actual")))
