"""Each run's confidence interval, from its standard outputs. This module needs no pandas."""

from collections.abc import Mapping
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike
lazy from scipy.special import stdtrit


@np.errstate(all="ignore")
def limits(
    estimate: ArrayLike,
    se: ArrayLike,
    se_df: ArrayLike,
    lower: ArrayLike,
    upper: ArrayLike,
    level: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The interval of each run.

    Stated limits come first, and one alone is a one-sided interval. Without any, the interval is
    `estimate` plus and minus `se` times a quantile of t on `se_df`, or else of the normal.

    Parameters
    ----------
    estimate, se, se_df, lower, upper : array_like of float
        The standard outputs, with NaN for one that is absent. They are broadcast together.
    level : float
        The confidence level of an interval made from `se`.

    Returns
    -------
    lower, upper : ndarray
        Both are NaN where there is no interval: its inputs are absent or impossible, or its
        limits are swapped.

    Examples
    --------
    >>> limits(0.0, 1.0, np.nan, [np.nan, -1.0], np.nan, level=0.95)[1].round(2)
    array([1.96,  inf])
    """
    estimate, se, se_df, lower, upper = (
        np.asarray(values, float) for values in (estimate, se, se_df, lower, upper)
    )
    half = se * _quantile(se_df, (1 + level) / 2)
    half = np.where(np.isfinite(estimate) & np.isfinite(half) & (se >= 0), half, np.nan)
    no_lower, no_upper = np.isnan(lower), np.isnan(upper)
    derived = no_lower & no_upper
    if derived.ndim == 0 and derived:
        return estimate - half, estimate + half
    lower = np.where(derived, estimate - half, np.where(no_lower, -np.inf, lower))
    upper = np.where(derived, estimate + half, np.where(no_upper, np.inf, upper))
    swapped = lower > upper
    return np.where(swapped, np.nan, lower), np.where(swapped, np.nan, upper)


def needed_inputs(given: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Which cells need `se_df`, `lower` and `upper` in every run, from which `given` them in any.

    A run that lacks one of these has no interval. It does not get one of another kind.
    """
    lower, upper = given["lower"], given["upper"]
    return {"se_df": given["se_df"] & ~(lower | upper), "lower": lower, "upper": upper}


def covers(interval: tuple[np.ndarray, np.ndarray], point: np.ndarray) -> np.ndarray:
    """1 where the closed interval holds the point, 0 where not, NaN where either is missing."""
    lower, upper = interval
    covered = ((lower <= point) & (point <= upper)).astype(float)
    covered[np.isnan(lower) | np.isnan(point)] = np.nan
    return covered


def _quantile(df: np.ndarray, probability: float) -> np.ndarray | float:
    """Of t; of the normal where `df` is NaN or infinite; NaN where it is not positive."""
    normal = NormalDist().inv_cdf(probability)
    is_t = df < np.inf
    if not is_t.any():
        return normal
    distinct = np.unique(df[is_t])  # Each only once, since a quantile of t is slow.
    quantiles = np.where(distinct > 0, stdtrit(distinct, probability), np.nan)
    return np.append(quantiles, normal)[np.searchsorted(distinct, df)]
