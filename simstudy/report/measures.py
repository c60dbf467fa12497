"""What each measure of a summary means, and the table that it belongs in."""

from collections.abc import Sequence
from typing import NamedTuple


class Measure(NamedTuple):
    name: str
    kind: str  # "plain", "paired" with the reference method, or a "split" of the variance
    meaning: str


_STANDARD = {
    "bias": "The mean of estimate minus truth.",
    "relative_bias": "The mean of estimate minus truth, divided by the truth.",
    "empirical_se": "The standard deviation of the estimates, each less its truth if given.",
    "mse": "The mean of the squared difference between estimate and truth.",
    "rmse": "The square root of the mean squared error.",
    "model_se": "The root mean square of the standard errors that the method reports.",
    "model_se_error": "By how many per cent the model SE exceeds the empirical SE.",
    "coverage": "The share of intervals that hold the truth.",
    "bias_eliminated_coverage": "The share of intervals that hold the truth plus the bias.",
    "power": "The share of runs that reject the null value: the type I error rate if it is true.",
    "data_sets": "The number of data sets with a successful run.",
}
_GAIN = "By how many per cent the reference's variance exceeds the method's."
_DERIVED = {
    "_difference": ("paired", "The method's {} less the reference's, on the same data sets."),
    "_variance_data": ("split", "The variance of {} between data sets."),
    "_variance_starts": ("split", "The variance of {} between starts on one data set."),
    "_share_starts": ("split", "The share of the variance of {} that is due to the starts."),
}


def describe(name: str, metrics: Sequence[str]) -> Measure:
    if name in metrics:
        return Measure(name, "plain", "The mean of this metric.")
    for suffix, (kind, meaning) in _DERIVED.items():
        if name.endswith(suffix):
            return Measure(name, kind, meaning.format(name.removesuffix(suffix)))
    if name == "precision_gain":
        return Measure(name, "paired", _GAIN)
    return Measure(name, "plain", _STANDARD.get(name, ""))
