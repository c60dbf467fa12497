"""Monte Carlo errors for any function of a cell's runs, by resampling whole data sets."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from simstudy.analysis.means import Stretches

MOST_RESAMPLES = 200  # An MCSE is then known to 5%,
FEWEST_RESAMPLES = 50  # and in the largest cells, where each one costs most, to 10%.
RESAMPLED_SETS = 1_000_000  # In all of a cell's resamples, between those two limits.
BUNDLES = 2000  # More data sets than twice this are dealt into bundles, which copy faster.
LEAST_DEFINED = 0.9  # The share of resamples on which a measure must be defined to get an MCSE.


def resamples(
    columns: Mapping[str, np.ndarray], replicate: np.ndarray, seed: int
) -> Iterator[dict[str, np.ndarray]]:
    """Draw data sets with replacement, each with all its runs. The runs are sorted by replicate.

    The draws depend only on the seed and the number of data sets. So two cells that have the same
    data sets are resampled alike, and no cell depends on another.
    """
    sets = Stretches.of(replicate)
    dealt, draws = _draws(len(sets.first), seed)
    rows = _ranges(sets.first[dealt.ravel()], sets.sizes[dealt.ravel()])
    sizes = sets.sizes[dealt].sum(axis=1)  # The runs of each bundle.
    if (sizes == sizes[0]).all():
        grids = {name: values[rows].reshape(len(sizes), -1) for name, values in columns.items()}
        for draw in draws:
            yield {name: grid.take(draw, axis=0).ravel() for name, grid in grids.items()}
    else:
        first = np.cumsum(sizes) - sizes
        in_bundles = {name: values[rows] for name, values in columns.items()}
        for draw in draws:
            chosen = _ranges(first[draw], sizes[draw])
            yield {name: values.take(chosen) for name, values in in_bundles.items()}


def standard_error(resampled: np.ndarray, sets: int) -> float:
    """The MCSE, from a measure's values on the resamples of so many data sets."""
    defined = resampled[np.isfinite(resampled)]
    if sets < 2 or len(defined) < LEAST_DEFINED * len(resampled):
        return np.nan
    return float(np.std(defined - defined[0], ddof=1) * np.sqrt(sets / (sets - 1)))


@lru_cache(maxsize=1)
def _draws(sets: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The data sets of each bundle, and the bundles of each resample. A few may be left over."""
    rng = np.random.default_rng([seed, sets])
    each = max(sets // BUNDLES, 1)
    bundles = sets // each
    order = np.arange(sets) if each == 1 else rng.permutation(sets)
    count = np.clip(RESAMPLED_SETS // sets, FEWEST_RESAMPLES, MOST_RESAMPLES)
    return order[: bundles * each].reshape(bundles, each), rng.integers(
        0, bundles, (count, bundles)
    )


def _ranges(first: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The numbers of several ranges, one range after another."""
    ends = np.cumsum(sizes)
    return np.repeat(first - ends + sizes, sizes) + np.arange(ends[-1])
