"""The measures of spread: empirical and model standard errors, and their ratios."""

from collections.abc import Callable, Iterator

import numpy as np

from simstudy.analysis.means import Mean, Measured, root
from simstudy.analysis.outputs import Outputs
from simstudy.analysis.paired import ROUNDING_OF_SIZE, Pairing, is_rounding, log_size
from simstudy.analysis.slabs import Slab


def spread(outputs: Outputs) -> tuple[dict[str, Measured], np.ndarray]:
    """`empirical_se`, `model_se` and `model_se_error`; and each cell's mean centred estimate."""
    runs = outputs.runs
    if not outputs.present["estimate"] and not outputs.present["se"]:
        return {}, np.full(len(runs.cells), np.nan)
    found, centre = _spread(outputs, lambda s: (outputs.centred(s), outputs.read(s, "se")))
    fewer = np.minimum(found["empirical_se"].runs, found["model_se"].runs) < runs.n_ok
    if (fewer & outputs.gives("model_se_error")).any():
        alike = _spread(outputs, lambda slab: with_both(outputs, slab))[0]
        found["model_se_error"] = alike["model_se_error"]
    return found, centre


def with_both(outputs: Outputs, slab: Slab) -> tuple[np.ndarray, np.ndarray]:
    """The centred estimate and the standard error, of just the runs that have both."""
    centred, se = outputs.centred(slab), outputs.read(slab, "se")
    return centred + 0 * se, se + 0 * centred


def _spread(
    outputs: Outputs, read: Callable[[Slab], tuple[np.ndarray, np.ndarray]]
) -> tuple[dict[str, Measured], np.ndarray]:
    runs, has_se = outputs.runs, outputs.present["se"]

    def moments(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        centred, se = read(slab)
        yield "centred", centred
        if has_se:
            yield "model_variance", se**2
        if slab.sets is not None:
            yield "within", slab.within(centred)

    def influences(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        centred, se = read(slab)
        square = (centred - slab.spread(mean.value)) ** 2 / slab.spread(variance)
        yield "log_variance", square
        if has_se:
            yield "log_ratio", square - se**2 / slab.spread(model.value)

    first = runs.average(moments)
    mean, model = first["centred"], first["model_variance"]
    variance = _run_variance(mean, first["within"])
    second = runs.average(influences)
    empirical_se, (model_se, model_mcse) = np.sqrt(variance), root(model)
    ratio = model_se / empirical_se
    normal = 1 / (2 * (mean.n - 1))  # The variance of log(empirical_se) for normal errors.
    se_mcse = _calibrated(np.sqrt(normal), second["log_variance"], runs.has_starts)
    ratio_mcse = np.sqrt(normal + np.where(model_se == 0, 0, model_mcse / model_se) ** 2)
    ratio_mcse = _calibrated(ratio_mcse, second["log_ratio"], runs.has_starts)
    numbers = {
        "empirical_se": (empirical_se, empirical_se * se_mcse, mean.runs),
        "model_se": (model_se, model_mcse, model.runs),
        "model_se_error": (100 * (ratio - 1), 100 * ratio * ratio_mcse, mean.runs),
    }
    return {name: outputs.measured(name, *parts) for name, parts in numbers.items()}, mean.value


def precision_gain(outputs: Outputs, pairing: Pairing) -> Measured:
    """The reference's variance over the method's, as a gain in per cent."""

    def sides(slab: Slab) -> Iterator[tuple[str, np.ndarray, np.ndarray | float]]:
        """For both sides of each pair: the mean estimate, and the variance over the starts."""
        centred = outputs.centred(slab)
        means = pairing.sides(slab, centred)
        within = (0.0, 0.0) if slab.sets is None else pairing.sides(slab, slab.within(centred))
        return zip(("own", "other"), means, within, strict=True)

    def moments(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        own, other = sides(slab)
        yield "difference", own[1] - other[1]
        yield "size", log_size(own[1])
        for side, mean, within in (own, other):
            yield side, mean
            if isinstance(within, np.ndarray):
                yield f"{side}_within", within

    def influence(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
        own, other = (
            ((mean - slab.spread(first[side].value)) ** 2 + within) / slab.spread(variance[side])
            for side, mean, within in sides(slab)
        )
        yield "log_ratio", other - own

    runs = outputs.runs
    first = runs.average(moments)
    own, other = first["own"], first["other"]
    variance = {s: _run_variance(first[s], first[f"{s}_within"]) for s in ("own", "other")}
    covariance = (own.variance + other.variance - first["difference"].variance) / 2
    unshared = 1 - (covariance / own.variance) * (covariance / other.variance)
    unshared[unshared < ROUNDING_OF_SIZE] = 0  # One estimate is a multiple of the other.
    normal = np.sqrt(unshared / (own.n - 1))
    has_starts = runs.has_starts | runs.has_starts[pairing.reference]
    mcse = _calibrated(normal, runs.average(influence)["log_ratio"], has_starts)
    ratio = variance["other"] / variance["own"]
    # Estimates that differ by a constant, or by rounding, are equally precise.
    same = is_rounding(np.sqrt(first["difference"].variance), first["size"])
    same &= abs(ratio - 1) < 1e-6
    gain = np.where(same, 0, np.where(np.isfinite(ratio), 100 * (ratio - 1), np.nan))
    mcse = np.where(same | (ratio == 0) | (mcse < ROUNDING_OF_SIZE), 0, 200 * ratio * mcse)
    return pairing.measured(gain, mcse, own.runs, outputs.gives("precision_gain"))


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


def _run_variance(mean: Mean, within: Mean) -> np.ndarray:
    """The variance of one run, with a new data set and a new start."""
    return mean.variance + np.where(within.n > 0, within.value * within.n / mean.n, 0)
