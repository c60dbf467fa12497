"""The performance measures of Morris, White and Crowther (2019)."""

from collections.abc import Iterator

import numpy as np

from simstudy.analysis.means import Mean, Measure
from simstudy.analysis.outputs import Outputs, covers
from simstudy.analysis.paired import Pairing
from simstudy.analysis.table import Block

MEASURES = (
    "bias",
    "relative_bias",
    "empirical_se",
    "mse",
    "rmse",
    "model_se",
    "model_se_error",
    "precision_gain",
    "coverage",
    "bias_eliminated_coverage",
    "power",
)
PROPORTIONS = ("coverage", "bias_eliminated_coverage", "power")


def performance(outputs: Outputs, pairing: Pairing | None) -> dict[str, Measure]:
    """Every measure whose inputs are among the table's columns."""
    table = outputs.table
    first = table.average(lambda block: _per_run(outputs, block))
    measures = _accuracy(outputs, first) | _spread(outputs, first)
    measures["coverage"] = _proportion(outputs, first["covered"])
    measures["power"] = _proportion(outputs, first["rejected"])
    possible = _possible(set(table.frame.columns))
    if pairing and "precision_gain" in possible:
        measures["precision_gain"] = _precision_gain(outputs, pairing)
    measures = {name: measures[name] for name in MEASURES if name in possible & measures.keys()}
    if pairing and "mse" in possible:
        measures["mse_difference"] = pairing.difference(
            lambda block: (table.read(block, "estimate") - table.read(block, "truth")) ** 2
        )
    for measure in measures.values():
        measure.value = np.where(np.isfinite(measure.value), measure.value, np.nan)
    return measures


def _possible(columns: set[str]) -> set[str]:
    if {"lower", "upper"} <= columns or {"estimate", "se"} <= columns:
        columns = columns | {"interval", "test"}
    if "p_value" in columns:
        columns = columns | {"test"}
    needs = {
        **dict.fromkeys(["bias", "relative_bias", "mse", "rmse"], ("estimate", "truth")),
        **dict.fromkeys(["empirical_se", "precision_gain"], ("estimate",)),
        "model_se": ("se",),
        "model_se_error": ("estimate", "se"),
        "coverage": ("interval", "truth"),
        "bias_eliminated_coverage": ("interval", "estimate"),
        "power": ("test",),
    }
    return {name for name, inputs in needs.items() if columns.issuperset(inputs)}


def _per_run(outputs: Outputs, block: Block) -> Iterator[tuple[str, np.ndarray]]:
    error, truth = outputs.error(block), outputs.table.read(block, "truth")
    yield "error", error
    yield "squared_error", error**2
    yield "relative_error", np.where(truth == 0, np.inf + error, error / truth)
    yield "model_variance", outputs.table.read(block, "se") ** 2
    interval = outputs.interval(block)
    yield "covered", covers(interval, truth)
    yield "rejected", outputs.rejects(block, interval)
    if block.sets is not None:
        yield "within", _within(block, error)


def _accuracy(outputs: Outputs, means: dict[str, Mean]) -> dict[str, Measure]:
    def measure(value: np.ndarray, mcse: np.ndarray) -> Measure:
        value = np.where(outputs.given["truth"], value, np.nan)
        return outputs.table.measure(value, mcse, bias)

    bias, relative, mse = means["error"], means["relative_error"], means["squared_error"]
    return {
        "bias": measure(bias.value, bias.mcse),
        "relative_bias": measure(relative.value, relative.mcse),
        "mse": measure(mse.value, mse.mcse),
        "rmse": measure(*_root(mse)),
    }


def _spread(outputs: Outputs, means: dict[str, Mean]) -> dict[str, Measure]:
    """The measures that need the mean error first."""
    table, error, model = outputs.table, means["error"], means["model_variance"]
    variance = _run_variance(error, means["within"])

    def centred(block: Block) -> Iterator[tuple[str, np.ndarray]]:
        bias = block.spread(error.value)
        square = (outputs.error(block) - bias) ** 2 / block.spread(variance)
        yield "log_variance", square
        yield "log_ratio", square - table.read(block, "se") ** 2 / block.spread(model.value)
        yield "covered", covers(outputs.interval(block), outputs.centre(block) + bias)

    second = table.average(centred)
    empirical_se, (model_se, model_mcse) = np.sqrt(variance), _root(model)
    ratio = model_se / empirical_se
    normal = 1 / (2 * (error.n - 1))  # The variance of log(empirical_se) for normal errors.
    se_mcse = _calibrated(np.sqrt(normal), second["log_variance"], table.has_starts)
    ratio_mcse = np.sqrt(normal + np.where(model_se == 0, 0, model_mcse / model_se) ** 2)
    ratio_mcse = _calibrated(ratio_mcse, second["log_ratio"], table.has_starts)
    return {
        "empirical_se": table.measure(empirical_se, empirical_se * se_mcse, error),
        "model_se": table.measure(model_se, model_mcse, model),
        "model_se_error": table.measure(100 * (ratio - 1), 100 * ratio * ratio_mcse, error),
        "bias_eliminated_coverage": _proportion(outputs, second["covered"]),
    }


def _precision_gain(outputs: Outputs, pairing: Pairing) -> Measure:
    """The reference's variance over the method's, as a gain in per cent."""

    def sides(block: Block) -> Iterator[tuple[str, np.ndarray, np.ndarray | float]]:
        """For both sides of each pair: the mean error, and the variance over the starts."""
        error = outputs.error(block)
        other = pairing.other(block, error)
        own = np.where(np.isnan(other), np.nan, block.over_starts(error))
        if block.sets is None:
            yield from [("own", own, 0.0), ("other", other, 0.0)]
        else:
            within = _within(block, error)
            yield "own", own, np.where(np.isnan(own), np.nan, within)
            yield "other", other, pairing.other(block, within)

    def moments(block: Block) -> Iterator[tuple[str, np.ndarray]]:
        own, other = sides(block)
        yield "difference", own[1] - other[1]
        for side, error, within in (own, other):
            yield side, error
            if isinstance(within, np.ndarray):
                yield f"{side}_within", within

    def influence(block: Block) -> Iterator[tuple[str, np.ndarray]]:
        own, other = (
            ((error - block.spread(first[side].value)) ** 2 + within) / block.spread(variance[side])
            for side, error, within in sides(block)
        )
        yield "log_ratio", other - own

    first = outputs.table.average(moments)
    own, other = first["own"], first["other"]
    variance = {s: _run_variance(first[s], first[f"{s}_within"]) for s in ("own", "other")}
    covariance = (own.variance + other.variance - first["difference"].variance) / 2
    unshared = 1 - (covariance / own.variance) * (covariance / other.variance)
    normal = np.sqrt(np.maximum(unshared, 0) / (own.n - 1))
    has_starts = outputs.table.has_starts | outputs.table.has_starts[pairing.reference]
    mcse = _calibrated(normal, outputs.table.average(influence)["log_ratio"], has_starts)
    ratio = variance["other"] / variance["own"]
    return pairing.measure(100 * (ratio - 1), 200 * ratio * np.where(ratio == 0, 0, mcse), own)


def _calibrated(published: np.ndarray, influence: Mean, has_starts: np.ndarray) -> np.ndarray:
    """The MCSE of the log of a standard deviation, or of a ratio of two.

    The published formulas assume normal errors and one start. The delta method, from each data
    set's `influence` on the log variance, assumes neither. It takes over with several starts, and
    where it is larger by over a quarter and by more than chance: for normal errors, the ratio of
    the two has a standard deviation of about 1.2 / sqrt(n).
    """
    observed = influence.mcse / 2
    too_small = observed > published * np.maximum(1.25, 1 + 4 / np.sqrt(influence.n))
    with_starts = has_starts & (influence.n > 2)
    return np.where(too_small | with_starts | np.isnan(published), observed, published)


def _within(block: Block, error: np.ndarray) -> np.ndarray:
    """For each successful run, the mean square of its data set's starts about their mean."""
    squares = block.over_starts((error - block.over_starts(error)) ** 2)
    return np.where(np.isnan(error), np.nan, squares)


def _run_variance(mean: Mean, within: Mean) -> np.ndarray:
    """The variance of one run, with a new data set and a new start."""
    return mean.variance + np.where(within.n > 0, within.value * within.n / mean.n, 0)


def _root(square: Mean) -> tuple[np.ndarray, np.ndarray]:
    root = np.sqrt(square.value)
    return root, np.where(root > 0, square.mcse / (2 * root), square.mcse)


def _proportion(outputs: Outputs, mean: Mean) -> Measure:
    """With one start, the MCSE is the binomial sqrt(p (1 - p) / n)."""
    return outputs.table.measure(mean.value, mean.mcse * np.sqrt(1 - 1 / mean.n), mean)
