"""The registry of built-in measures: what each is called, what it means and what it needs.

This module imports only the standard library, so that any part of simstudy can read it cheaply.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple


class Measure(NamedTuple):
    """What a measure is, apart from its numbers.

    Parameters
    ----------
    label : str
        Its name in a heading or on an axis.
    meaning : str
        One sentence that defines it.
    inputs : tuple of str
        What a run must have: standard outputs, "interval" (a limit, or `estimate` with `se`)
        or "test" (a `p_value` or an interval).
    ideal : float, "level", "size" or None
        The value that a faultless method has. "level" is the study's, and "size" is 1 less that.
    better : {"lower", "higher", None}
        Which way is better, for a measure on which methods are ranked.
    proportion : bool
        Whether it is a share of the runs.
    percent : bool
        Whether its value is in per cent.
    kind : {"plain", "paired", "split"}
        Whether it describes one cell, compares it with the reference, or is a part of a variance.

    Examples
    --------
    >>> MEASURES["empirical_se"].label
    'Empirical SE'
    >>> MEASURES["type_1_error"].target(level=0.95)
    0.05
    """

    label: str
    meaning: str
    inputs: tuple[str, ...] = ()
    ideal: float | Literal["level", "size"] | None = None
    better: Literal["lower", "higher"] | None = None
    proportion: bool = False
    percent: bool = False
    kind: Literal["plain", "paired", "split"] = "plain"

    @property
    def in_a_sentence(self) -> str:
        """The label as it stands inside a sentence: "empirical SE", but "MSE"."""
        has_capital = self.inputs and self.label[1].islower()
        return self.label[0].lower() + self.label[1:] if has_capital else self.label

    def target(self, level: float) -> float | None:
        """The ideal value as a number, in a study with this confidence level."""
        if isinstance(self.ideal, str):
            return level if self.ideal == "level" else nominal_size(level)
        return self.ideal


def nominal_size(level: float) -> float:
    """The size of the test that goes with a confidence level: 0.1 for 0.9, not a hair under."""
    return round(1 - level, 12)


_ERROR = ("estimate", "truth")
_HIT = ("interval", "truth")

MEASURES: dict[str, Measure] = {
    "mean_estimate": Measure("Mean estimate", "The mean of the estimates.", ("estimate",)),
    "bias": Measure("Bias", "The mean of estimate minus truth.", _ERROR, ideal=0.0),
    "relative_bias": Measure(
        "Relative bias",
        "The mean of estimate minus truth, divided by the truth.",
        _ERROR,
        ideal=0.0,
    ),
    "median_error": Measure(
        "Median error", "The median of estimate minus truth.", _ERROR, ideal=0.0
    ),
    "empirical_se": Measure(
        "Empirical SE",
        "The standard deviation of the estimates, each less its truth if given.",
        ("estimate",),
        better="lower",
    ),
    "mse": Measure(
        "MSE",
        "The mean of the squared difference between estimate and truth.",
        _ERROR,
        better="lower",
    ),
    "rmse": Measure("RMSE", "The square root of the mean squared error.", _ERROR, better="lower"),
    "model_se": Measure(
        "Model SE", "The root mean square of the standard errors that the method reports.", ("se",)
    ),
    "model_se_error": Measure(
        "Error in model SE (%)",
        "By how many per cent the model SE exceeds the empirical SE.",
        ("estimate", "se"),
        ideal=0.0,
        percent=True,
    ),
    "precision_gain": Measure(
        "Precision gain (%)",
        "By how many per cent the reference's variance exceeds the method's.",
        ("estimate",),
        better="higher",
        percent=True,
        kind="paired",
    ),
    "coverage": Measure(
        "Coverage",
        "The share of intervals that hold the truth.",
        _HIT,
        ideal="level",
        proportion=True,
    ),
    "bias_eliminated_coverage": Measure(
        "Bias-eliminated coverage",
        "The share of intervals that hold the truth plus the bias.",
        ("interval", "estimate"),
        ideal="level",
        proportion=True,
    ),
    "miss_below": Measure(
        "Misses below", "The share of intervals wholly below the truth.", _HIT, proportion=True
    ),
    "miss_above": Measure(
        "Misses above", "The share of intervals wholly above the truth.", _HIT, proportion=True
    ),
    "interval_width": Measure(
        "Interval width", "The mean width of the intervals.", ("interval",), better="lower"
    ),
    "power": Measure(
        "Power",
        "The share of runs that reject the null value.",
        ("test",),
        better="higher",
        proportion=True,
    ),
    "type_1_error": Measure(
        "Type I error",
        "The share of runs that reject the null value, in a cell where it is true.",
        ("test", "truth"),
        ideal="size",
        proportion=True,
    ),
}

_DATA_SETS = Measure("Data sets", "The number of data sets with a successful run.")
_DERIVED = {
    "_difference": Measure(
        "Difference in {}",
        "The method's {} less the reference's, on the same data sets.",
        kind="paired",
    ),
    "_variance_data": Measure(
        "Variance of {} between data sets", "The variance of {} between data sets.", kind="split"
    ),
    "_variance_starts": Measure(
        "Variance of {} between starts",
        "The variance of {} between starts on one data set.",
        kind="split",
    ),
    "_share_starts": Measure(
        "Starts' share of the variance of {}",
        "The share of the variance of {} that is due to the starts.",
        kind="split",
    ),
}


def describe(name: str, metrics: Collection[str] = (), own: Collection[str] = ()) -> Measure:
    """The record of any name in a summary's `measure` column.

    Parameters
    ----------
    name : str
        A built-in measure, a metric, a study's own measure, or one derived from these.
    metrics, own : collection of str
        The names of the study's metrics and of its own measures, which win over built-in names.

    Returns
    -------
    Measure
        An unknown name is its own label, and has no meaning.

    Examples
    --------
    >>> describe("mse_difference").label
    'Difference in MSE'
    >>> describe("mse", metrics=["mse"]).meaning
    'The mean of this metric.'
    """
    function = name.partition("[")[0] if name.endswith("]") else name
    if name in metrics or function in metrics:
        return Measure(name, "The mean of this metric.")
    if name in own or function in own:
        return Measure(name, "A measure that the study defines.")
    if name == "data_sets":
        return _DATA_SETS
    if built_in := MEASURES.get(name) or MEASURES.get(name.removeprefix("estimate_")):
        return built_in
    for suffix, derived in _DERIVED.items():
        if name.endswith(suffix):
            word = describe(name.removesuffix(suffix), metrics, own).in_a_sentence
            return derived._replace(
                label=derived.label.format(word), meaning=derived.meaning.format(word)
            )
    return Measure(name, "")
