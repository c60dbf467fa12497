"""Comparisons of two cells on the data sets where both have what the measure needs."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from simstudy.analysis.grouped import Grouped, Reader
from simstudy.analysis.means import Mean, Measured
from simstudy.analysis.slabs import Slab, set_key

ROUNDING_OF_SIZE = 1e-13  # A difference under this share of the values' size is rounding,
ROUNDING_OF_SPREAD = 1e-9  # as is one under this share of their spread.


class Pairing:
    """Pairs each cell's data sets with those of its `reference` cell, which is -1 for none."""

    def __init__(self, runs: Grouped, reference: np.ndarray, shown: np.ndarray) -> None:
        self.absent = reference < 0
        if "replicate" not in runs.frame:  # Position pairs rows only if none is missing.
            reference = np.where(runs.size == runs.size[reference], reference, -1)
        self.runs, self.reference, self.shown = runs, reference, shown
        self._mates = {slab: self._match(slab) for slab in runs.slabs}
        self.n_excluded = runs.n_excluded + self._excluded_mates()

    def _match(self, slab: Slab) -> np.ndarray:
        replicate = self.runs.replicate.take(slab.rows)
        own = set_key(slab.cell, replicate)
        wanted = set_key(slab.spread(self.reference), replicate)
        mates = np.searchsorted(own, wanted)
        return np.where(own.take(mates, mode="clip") == wanted, mates, -1).astype(np.int32)

    def _excluded_mates(self) -> np.ndarray | int:
        """How many of each cell's runs leave a comparison because the reference's are excluded."""
        if (excluded := self.runs.excluded) is None:
            return 0

        def with_mate_excluded(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
            flags = excluded.take(slab.rows)
            gone = (self.sides(slab, flags.astype(float))[1] == 1) & ~flags
            yield "gone", np.where(gone, 0.0, np.nan)

        return self.runs.average(with_mate_excluded)["gone"].runs

    def sides(self, slab: Slab, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each run, its data set's mean and the reference's; NaN unless both have a value."""
        means = slab.over_starts(values)
        other = np.append(means, np.nan).take(self._mates[slab])
        other[np.isnan(values)] = np.nan
        return np.where(np.isnan(other), np.nan, means), other

    def difference(self, read: Reader, gives: np.ndarray) -> Measured:
        """The mean of what `read` gives, less the reference's."""

        def quantities(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
            own, other = self.sides(slab, read(slab))
            difference = own - other
            infinite = np.isinf(own) & (own == other)  # Such a pair is not lost,
            difference[infinite] = 0
            yield "difference", difference
            yield "size", log_size(own)
            if infinite.any():  # but it leaves the difference undefined.
                yield "undefined", np.where(infinite, 0.0, np.nan)

        means = self.runs.average(quantities)
        mean = means["difference"]
        same = is_rounding(np.hypot(mean.value, np.sqrt(np.fmax(mean.variance, 0))), means["size"])
        value = np.where(means["undefined"].n > 0, np.nan, np.where(same, 0, mean.value))
        return self.measured(value, mean.mcse * ~same, mean.runs, gives)

    def smooth_difference(
        self,
        read: Callable[[Slab], Sequence[np.ndarray]],
        function: Callable[..., np.ndarray],
        gives: np.ndarray,
    ) -> Measured:
        """The difference in `function(n, *means)`, with its MCSE by the delta method.

        The means are those of the quantities that `read` gives, over n shared data sets.
        """

        def moments(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
            for number, values in enumerate(read(slab)):
                yield from zip(
                    (f"0 {number}", f"1 {number}"), self.sides(slab, values), strict=True
                )

        def influence(slab: Slab) -> Iterator[tuple[str, np.ndarray]]:
            total = np.zeros(len(slab.rows))
            for number, values in enumerate(read(slab)):
                own, other = self.sides(slab, values)
                total += own * slab.spread(slopes[0][number])
                total -= other * slab.spread(slopes[1][number])
            yield "influence", total

        first = self.runs.average(moments)
        count = len(first) // 2
        basis = first["0 0"]
        if not count:
            return self.measured(basis.value, basis.mcse, basis.runs, gives)
        means = [np.array([first[f"{side} {k}"].value for k in range(count)]) for side in (0, 1)]
        slopes = [_slopes(function, basis.n, side) for side in means]
        own, other = (function(basis.n, *side) for side in means)
        mcse = self.runs.average(influence)["influence"].mcse
        same = abs(own - other) <= ROUNDING_OF_SPREAD * abs(own)
        return self.measured(np.where(same, 0, own - other), mcse * ~same, basis.runs, gives)

    def measured(
        self, value: np.ndarray, mcse: np.ndarray, runs: np.ndarray, gives: np.ndarray
    ) -> Measured:
        """A paired measure. A run whose mate failed is lost to it, and counts as failed."""
        all_failed = self.runs.n_ok == 0
        gives = gives & (gives | all_failed)[self.reference] & (self.reference >= 0)
        spare = np.minimum(self.runs.n_ok, self.runs.total - self.n_excluded)
        return Measured(value, mcse, np.where(gives, runs, spare), self.shown, paired=True)

    def with_references(self, cautions: dict[int, str]) -> dict[int, str]:
        """The cautions of a paired measure: a cell's own, or else its reference's.

        The reference itself gets none, since its difference is 0 whatever its runs.
        """
        cells = np.flatnonzero(self.reference != np.arange(len(self.reference)))
        cells = cells[
            np.isin(cells, list(cautions)) | np.isin(self.reference[cells], list(cautions))
        ]
        return {
            cell: cautions.get(cell) or cautions[self.reference[cell]][:-1] + " of the reference."
            for cell in cells.tolist()
        }


def log_size(values: np.ndarray) -> np.ndarray:
    """The log of each value's size; NaN for 0. Its mean gives a size that no outlier decides."""
    logs = np.log(abs(values))
    logs[np.isinf(logs)] = np.nan
    return logs


def is_rounding(difference: np.ndarray, logs: Mean) -> np.ndarray:
    """Whether a difference is mere rounding, among values whose `log_size` has this mean."""
    relative_spread = np.minimum(np.sqrt(np.fmax(logs.variance, 0)), 1)
    share = ROUNDING_OF_SIZE + ROUNDING_OF_SPREAD * relative_spread
    return (difference == 0) | (difference <= share * np.exp(logs.value))


def _slopes(function: Callable[..., np.ndarray], n: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The derivative in each of the means, by a complex step."""
    step = 1e-20 * np.where(means == 0, 1e-100, abs(means))
    slopes = np.empty_like(means)
    for number in range(len(means)):
        moved = means.astype(complex)
        moved[number] += 1j * step[number]
        slopes[number] = function(n, *moved).imag / step[number]
    return slopes
