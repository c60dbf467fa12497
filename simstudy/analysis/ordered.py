"""What needs a cell's runs in order of size: the median error, and the search for absurd runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.analysis.grouped import Grouped
from simstudy.analysis.means import Measured
from simstudy.analysis.outputs import Outputs
from simstudy.analysis.slabs import Slab

FEWEST_RUNS = 10  # With fewer, nothing says what is usual.
FAR_SIZE = 20  # Times the upper quartile of the sizes: SEs, widths or distances from the median.
FAR_ESTIMATE = 15  # Times the distance from the median to the farther of the outer deciles.
DECIDED = "Decided by "  # How such a caution begins.
ABOUT_TRUTH = ("mean_estimate", "bias", "relative_bias", "mse", "rmse", "mse_difference")
ABOUT_CENTRE = ("empirical_se", "precision_gain", "model_se_error")

Cautions = dict[str, dict[int, str]]  # By measure, then by cell.
Found = Iterator[tuple[tuple[str, ...], int, str]]  # The measures, the cell and the sentence.


class Ordered:
    """Each cell's values in ascending order, for a slab of whole cells."""

    def __init__(self, slab: Slab, values: np.ndarray) -> None:
        self._first, self._values = slab.cells.first, values.copy()
        for first, size in zip(self._first.tolist(), slab.cells.sizes.tolist(), strict=True):
            self._values[first : first + size].sort()  # NaN goes last.
        self.n = slab.cells.sizes - slab.cells.sum(np.isnan(values))

    def quantile(self, share: np.ndarray | float) -> np.ndarray:
        position = share * np.maximum(self.n - 1, 0)
        low, high = self._at(np.floor(position)), self._at(np.ceil(position))
        return low + (position % 1) * (high - low)

    def inner(self, share: float) -> np.ndarray:
        """The value next to a quantile on the median's side, which no outlier beyond it moves."""
        position = share * np.maximum(self.n - 1, 0)
        return self._at(np.ceil(position) if share < 0.5 else np.floor(position))

    def reach(self, tail: float) -> np.ndarray:
        """The distance from the median to the farther end, with the share `tail` cut off each."""
        median = self.quantile(0.5)
        return np.maximum(self.inner(1 - tail) - median, median - self.inner(tail))

    def _at(self, position: np.ndarray) -> np.ndarray:
        return self._values[self._first + position.astype(np.intp)]


def median_and_cautions(outputs: Outputs) -> tuple[Measured, Cautions]:
    """`median_error`; and a sentence for each number that a few absurd runs decide."""
    runs = outputs.runs
    median, mcse = np.full((2, len(runs.cells)), np.nan)
    used = np.zeros(len(runs.cells), np.int64)
    cautions: Cautions = defaultdict(dict)

    def of_estimates(slab: Slab) -> Found:
        error = outputs.read(slab, "estimate")  # Without a truth, it serves to find outliers.
        if (known := outputs.given["truth"]).any():
            np.subtract(error, outputs.read(slab, "truth"), error, where=slab.spread(known))
        ordered, at = Ordered(slab, error), slab.cells.labels
        median[at], mcse[at], used[at] = *_median(slab, error, ordered), ordered.n
        return _absurd_estimates(outputs, slab, error, ordered)

    for slab in runs.whole_cells():
        found = list(_absurd_sizes(outputs, slab))
        if outputs.present["estimate"]:
            found += of_estimates(slab)
        for measures, cell, sentence in found:
            for name in measures:
                cautions[name].setdefault(cell, sentence)
    return outputs.measured("median_error", median, mcse, used), cautions


def metric_cautions(runs: Grouped, metrics: Sequence[str]) -> Cautions:
    """A sentence for each cell in which a few absurd runs decide a metric's mean."""
    cautions: Cautions = {name: {} for name in metrics}
    for slab in runs.whole_cells() if metrics else ():
        for name in metrics:
            cautions[name].update(_absurd_values(runs, slab, runs.read(slab, name)))
    return cautions


def _median(slab: Slab, values: np.ndarray, ordered: Ordered) -> tuple[np.ndarray, np.ndarray]:
    """Woodruff's MCSE: that of the share below the median, times the slope of the quantiles."""
    median = ordered.quantile(0.5)
    sets, share_mcse = ordered.n, 0.5 / np.sqrt(ordered.n)
    if slab.sets is not None:  # The starts on one data set fall on the same side more often.
        present = ~np.isnan(values)
        side = np.where(values > slab.cells.spread(median), 0.5, -0.5) * present
        sets = slab.cells_of_sets.sum(slab.sets.sum(present) > 0)
        share_mcse = np.sqrt(slab.cells_of_sets.sum(slab.sets.sum(side) ** 2)) / ordered.n
        share_mcse = np.maximum(share_mcse, 0.5 / np.sqrt(ordered.n))
    reach = np.fmin(1.96 * share_mcse, 0.5)
    slope = (ordered.quantile(0.5 + reach) - ordered.quantile(0.5 - reach)) / (2 * reach)
    return median, np.where(sets > 1, slope * share_mcse, np.nan)


def _absurd_estimates(outputs: Outputs, slab: Slab, error: np.ndarray, ordered: Ordered) -> Found:
    limit = FAR_ESTIMATE * ordered.reach(0.1)
    if not (ordered.reach(0) > limit).any():
        return
    distance = abs(error - slab.cells.spread(ordered.quantile(0.5)))
    beyond = distance > slab.cells.spread(limit)
    has_truth = outputs.given["truth"]
    about_truth = error if has_truth.all() else np.where(slab.spread(has_truth), error, distance)
    for measures, size in ((ABOUT_CENTRE, distance), (ABOUT_TRUTH, about_truth)):
        # The first test is quick, and spares a large cell with heavy tails the second.
        if (
            _outweigh(slab, beyond, size**2).any()
            and (far := _far_sizes(slab, distance)) is not None
        ):
            shown = outputs.read(slab, "estimate"), "estimate"
            for cell, sentence in _deciding(outputs.runs, slab, far & beyond, size**2, *shown):
                yield measures, cell, sentence


def _absurd_values(runs: Grouped, slab: Slab, values: np.ndarray) -> Iterator[tuple[int, str]]:
    """The cells whose mean of a metric rests on absurd values, each with its sentence.

    A metric is often a square, so its distances from the median must pass the squares of the
    limits for estimates. An absurd value must also be large in itself: among fits that agree to
    five digits, one that agrees to two is far from the rest, but harmless.
    """
    values = np.where(np.isinf(values), np.nan, values)  # An infinite mean speaks for itself.
    low, high = slab.cells.extremes(values)
    are_shares = (low >= 0) & (high <= 1)  # P-values span many powers of ten, and none is absurd.
    if are_shares.all() or (large := _far_sizes(slab, abs(values))) is None or not large.any():
        return
    ordered = Ordered(slab, values)
    distance = abs(values - slab.cells.spread(ordered.quantile(0.5)))
    if (far := _far_sizes(slab, np.sqrt(distance))) is None:
        return
    limit = np.where(are_shares, np.inf, FAR_ESTIMATE**2 * ordered.reach(0.1))
    far &= large & (distance > slab.cells.spread(limit))
    yield from _deciding(runs, slab, far, distance, values, "value")


def _absurd_sizes(outputs: Outputs, slab: Slab) -> Found:
    """Standard errors and finite widths. Without stated limits, a width follows the SE."""
    runs, stated = outputs.runs, outputs.given["limit"]
    if outputs.present["se"]:
        se = outputs.read(slab, "se")
        if (far := _far_sizes(slab, se)) is not None:
            for cell, sentence in _deciding(runs, slab, far, se**2, se, "standard error"):
                yield ("model_se", "model_se_error"), cell, sentence
            far &= ~slab.spread(stated)
            for cell, sentence in _deciding(runs, slab, far, se, se, "standard error"):
                yield ("interval_width",), cell, sentence
    if stated.any():
        width = outputs.read(slab, "upper") - outputs.read(slab, "lower")
        width[np.isinf(width) | (width < 0)] = np.nan
        if (far := _far_sizes(slab, width)) is not None:
            for cell, sentence in _deciding(runs, slab, far, width, width, "interval width"):
                yield ("interval_width",), cell, sentence


def _far_sizes(slab: Slab, sizes: np.ndarray) -> np.ndarray | None:
    """Which sizes are far above the rest of their cell; None if it is plain that none is."""
    sizes = np.where(sizes > 0, sizes, np.nan)  # Many zeros, as from a lasso, set no scale.
    low, high = slab.cells.extremes(sizes)
    if not (high > FAR_SIZE * low).any():
        return None
    ordered = Ordered(slab, sizes)
    limit = FAR_SIZE * ordered.inner(0.75)
    limit[ordered.n < FEWEST_RUNS] = np.inf
    return sizes > slab.cells.spread(limit)


def _outweigh(slab: Slab, far: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """For each cell, whether its `far` runs weigh more than all its others."""
    of_far = slab.cells.sum(np.where(far, weight, 0))
    return of_far > slab.cells.sum(np.where(far | np.isnan(weight), 0, weight))


def _deciding(
    runs: Grouped, slab: Slab, far: np.ndarray, weight: np.ndarray, values: np.ndarray, noun: str
) -> Iterator[tuple[int, str]]:
    """The cells whose `far` runs outweigh all their others, each with a sentence that names one."""
    cells, count = slab.cells, slab.cells.sum(far)
    for at in np.flatnonzero(_outweigh(slab, far, weight)):
        own = slice(first := cells.first[at], first + cells.sizes[at])
        worst = first + np.where(far[own], weight[own], 0).argmax()
        example = f"{values[worst]:.4g} in {runs.name_row(slab.rows[worst])}"
        if count[at] == 1:
            yield int(cells.labels[at]), f"{DECIDED}one absurd {noun}: {example}."
        else:
            many = f"{count[at]:,} absurd {noun}s"
            yield int(cells.labels[at]), f"{DECIDED}{many}, such as {example}."
