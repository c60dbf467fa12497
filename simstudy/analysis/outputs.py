"""What the standard outputs say of each run: its error, its interval, whether it rejects."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from simstudy.analysis.grouped import Grouped
from simstudy.analysis.intervals import limits, needed_inputs
from simstudy.analysis.means import Measured
from simstudy.analysis.slabs import Slab
from simstudy.measures import MEASURES

METHOD_OUTPUTS = ("estimate", "se", "se_df", "lower", "upper", "p_value")
STANDARD = ("truth", *METHOD_OUTPUTS)


def outputs_in(frame: pd.DataFrame) -> list[str]:
    """The standard outputs of a method that a frame has."""
    return [name for name in METHOD_OUTPUTS if name in frame]


class Outputs:
    """The standard outputs of some runs. One that is impossible is read as NaN."""

    def __init__(self, runs: Grouped, level: float, null: float | Mapping[str, float]) -> None:
        if not 0 < level < 1:
            raise ValueError(f"The level must lie between 0 and 1, such as 0.95, not {level}.")
        self.runs, self.level = runs, level
        if isinstance(null, Mapping):
            estimands = runs.cells.get("estimand", [None] * len(runs.cells))
            self.null = np.array([null.get(name, 0) for name in estimands], float)
        else:
            self.null = np.full(len(runs.cells), null, float)
        self.present = _with_derived({name: np.array(runs.has(name)) for name in STANDARD})
        self.given = _with_derived({name: runs.gives(name) for name in STANDARD})
        low, high = np.full((2, len(runs.cells)), np.nan)
        for slab in runs.slabs if self.present["truth"] else ():
            at, (lowest, highest) = slab.cells.labels, slab.cells.extremes(self.read(slab, "truth"))
            low[at], high[at] = np.fmin(low[at], lowest), np.fmax(high[at], highest)
        self.truth_varies = low < high
        self.null_is_true = (low == self.null) & (high == self.null)

    def allows(self, measure: str) -> bool:
        """Whether the frame has the columns that a built-in measure needs."""
        return all(self.present[name] for name in MEASURES[measure].inputs)

    def gives(self, measure: str) -> np.ndarray:
        """For each cell, whether it gives all that a built-in measure needs."""
        gives = np.all([self.given[name] for name in MEASURES[measure].inputs], axis=0)
        return gives & self.null_is_true if measure == "type_1_error" else gives

    def measured(
        self, measure: str, value: np.ndarray, mcse: np.ndarray, runs: np.ndarray
    ) -> Measured:
        """The numbers of a built-in measure. Only a width can be infinite."""
        if measure != "interval_width":
            value = np.where(np.isfinite(value), value, np.nan)
        return self.runs.measured(value, mcse, runs, self.gives(measure))

    def read(self, slab: Slab, name: str) -> np.ndarray:
        """One standard output."""
        values = self.runs.read(slab, name)
        if name == "se_df":
            values[values <= 0] = np.nan  # Infinite degrees of freedom mean the normal.
        elif name not in ("lower", "upper"):
            values[np.isinf(values)] = np.nan
            if name in ("se", "p_value"):
                values[values < 0] = np.nan
            if name == "p_value":
                values[values > 1] = np.nan
        return values

    def error(self, slab: Slab) -> np.ndarray:
        """Estimate minus truth."""
        return self.read(slab, "estimate") - self.read(slab, "truth")

    def centre(self, slab: Slab) -> np.ndarray | float:
        """The truth in cells where it varies, else 0. A spread is measured about it."""
        if not self.truth_varies.any():
            return 0.0
        return np.where(slab.spread(self.truth_varies), self.read(slab, "truth"), 0)

    def centred(self, slab: Slab) -> np.ndarray:
        """The estimate, less a truth that varies."""
        return self.read(slab, "estimate") - self.centre(slab)

    def interval(self, slab: Slab) -> tuple[np.ndarray, np.ndarray]:
        """Each run's limits. A run that lacks an input which its cell uses gets NaN."""
        read = {
            name: self.read(slab, name) if self.given[name].any() else np.nan
            for name in ("se", "se_df", "lower", "upper")
        }
        lower, upper = limits(self.read(slab, "estimate"), **read, level=self.level)
        for name, needed in needed_inputs(self.given).items():
            if needed.any():
                lost = np.isnan(read[name]) & slab.spread(needed)
                lower[lost] = upper[lost] = np.nan
        return lower, upper


def _with_derived(given: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    limit = given["lower"] | given["upper"]
    interval = limit | (given["estimate"] & given["se"])
    return given | {"limit": limit, "interval": interval, "test": interval | given["p_value"]}
