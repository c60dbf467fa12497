"""The built-in measures that are means, each as the quantity that one run adds to it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from simstudy.analysis.intervals import covers
from simstudy.analysis.outputs import Outputs
from simstudy.analysis.slabs import Slab
from simstudy.measures import nominal_size


class PerRun:
    """What the measures share for the runs of a slab, each worked out at most once."""

    def __init__(self, outputs: Outputs, slab: Slab) -> None:
        self.outputs, self.slab = outputs, slab

    @cached_property
    def estimate(self) -> np.ndarray:
        return self.outputs.read(self.slab, "estimate")

    @cached_property
    def truth(self) -> np.ndarray:
        return self.outputs.read(self.slab, "truth")

    @cached_property
    def error(self) -> np.ndarray:
        return self.estimate - self.truth

    @cached_property
    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        return self.outputs.interval(self.slab)

    @cached_property
    def covered(self) -> np.ndarray:
        return covers(self.interval, self.truth)

    def width(self) -> np.ndarray:
        lower, upper = self.interval
        return np.where(lower == upper, 0, upper - lower)

    def covered_without_bias(self, mean: np.ndarray) -> np.ndarray:
        """Whether the interval holds the truth plus the bias, given each cell's centred `mean`."""
        return covers(self.interval, self.outputs.centre(self.slab) + self.slab.spread(mean))

    def rejected(self) -> np.ndarray:
        """By the p-value in a cell that gives one, else by whether the interval misses the null."""
        outputs, slab = self.outputs, self.slab
        has_p = outputs.given["p_value"]
        by_interval: np.ndarray | float = np.nan
        if not has_p.all():
            by_interval = 1 - covers(self.interval, slab.spread(outputs.null))
            if not has_p.any():
                return np.asarray(by_interval)
        p_value = outputs.read(slab, "p_value")
        size = nominal_size(outputs.level)
        return np.where(slab.spread(has_p), _flag(p_value <= size, p_value), by_interval)


def _flag(holds: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """1 or 0; NaN where the `basis` is."""
    return holds + 0 * basis


MEANS: dict[str, Callable[[PerRun], np.ndarray]] = {
    "mean_estimate": lambda run: run.estimate,
    "bias": lambda run: run.error,
    "relative_bias": lambda run: np.where(
        run.truth == 0, np.inf + run.error, run.error / run.truth
    ),
    "mse": lambda run: run.error**2,
    "coverage": lambda run: run.covered,
    "miss_below": lambda run: _flag(run.interval[1] < run.truth, run.covered),
    "miss_above": lambda run: _flag(run.interval[0] > run.truth, run.covered),
    "interval_width": PerRun.width,
    "power": PerRun.rejected,
}
