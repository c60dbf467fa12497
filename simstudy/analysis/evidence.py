"""How far each number lies beyond Monte Carlo error, as a z-score for each cell.

A z-score is NaN where a cell cannot be judged, and has the sign of the departure.
"""

from typing import NamedTuple

import numpy as np

from simstudy.analysis.means import Stretches, agresti_coull
from simstudy.analysis.paired import ROUNDING_OF_SPREAD
from simstudy.analysis.view import SummaryView

SKEW_PER_GAP = 6  # A mildly skewed variable's mean exceeds its median by a sixth of skewness x SD.


class Numbers(NamedTuple):
    """One measure in every cell."""

    value: np.ndarray
    mcse: np.ndarray
    sets: np.ndarray

    @classmethod
    def of(cls, view: SummaryView, measure: str) -> Numbers:
        value, mcse, sets = (
            view.by_cell(measure, c) for c in (view.value, view.mcse, view.data_sets)
        )
        return cls(np.where(np.isfinite(value + mcse), value, np.nan), mcse, sets)


def of_bias(view: SummaryView) -> np.ndarray:
    """A t-test, made more cautious where the median shows that the errors are skewed."""
    bias, mcse, n = Numbers.of(view, view.built_in("bias"))
    t = bias / mcse
    median = view.by_cell(view.built_in("median_error"), view.value)
    tilt = SKEW_PER_GAP * (bias - median) / (mcse * n)  # The skewness over the root of n.
    corrected = t + tilt * (t**2 / 3 + 1 / 6) + tilt**2 * t**3 / 27  # Hall's transformation.
    t = t * np.fmin(np.fmax(corrected / t, 0.5), 1)  # The skewness is too rough to count for more.
    return np.where(bias == 0, 0, z_of_t(t, n))


def of_proportion(view: SummaryView, measure: str, nominal: float) -> np.ndarray:
    """The binomial likelihood ratio test, with a correction for continuity."""
    share, _, n = Numbers.of(view, measure)
    gap = share - nominal
    share = nominal + np.sign(gap) * np.maximum(abs(gap) - 0.5 / n, 0)
    deviance = share * np.log(share / nominal) + (1 - share) * np.log((1 - share) / (1 - nominal))
    return np.sign(gap) * np.sqrt(2 * n * np.maximum(deviance, 0))


def of_lead(view: SummaryView, measure: str, sign: int, eligible: np.ndarray) -> np.ndarray:
    """How clearly each scenario's leader beats its closest rival; 0 for the rivals.

    The leader has the lowest value, or with `sign` -1 the highest. A summary pairs each method
    with the reference alone, so the sum of two such MCSEs bounds that of any other difference.
    """
    value, mcse, n = Numbers.of(view, measure)
    if view.record(measure).proportion:
        mcse = agresti_coull(value, n)
    cells = np.flatnonzero(eligible & ~np.isnan(value))
    scenario = view.groups([name for name in view.codes if name not in view.compare])
    cells = cells[np.lexsort((sign * value[cells], scenario[cells]))]
    z = np.full(len(value), np.nan)
    if not len(cells):
        return z
    scenarios = Stretches.of(scenario[cells])
    leader = scenarios.spread(cells[scenarios.first])
    paired = Numbers.of(view, f"{measure}_difference")
    bound = np.where(paired.sets == n, paired.mcse, np.nan)
    bound = np.where(n[cells] == n[leader], bound[cells] + bound[leader], np.nan)
    gap = abs(value[cells] - value[leader])
    # In steps: mypy takes minutes over NumPy's overloads when such calls are nested.
    own_mcse, leaders_mcse = mcse[cells], mcse[leader]
    unpaired = np.hypot(own_mcse, leaders_mcse)
    error = np.fmin(unpaired, bound)
    fewest = np.minimum(n[cells], n[leader])
    lead = z_of_t(gap / error, fewest)
    lead[gap <= ROUNDING_OF_SPREAD * abs(value[leader])] = 0
    lead[scenarios.first] = np.nan
    closest = scenarios.extremes(lead)[0]
    z[cells] = 0 * scenarios.spread(closest)
    z[cells[scenarios.first]] = closest
    return z


def z_of_t(t: np.ndarray, n: np.ndarray) -> np.ndarray:
    """Wallace's normal equivalent of a t statistic from n data sets.

    Where all n agree exactly, t is infinite, and the evidence is that of n tosses of a coin.
    """
    df = n - 1
    z = np.sqrt(df * np.log1p(t**2 / df)) * (8 * df + 1) / (8 * df + 3)
    return np.sign(t) * np.where(np.isinf(t), np.sqrt(df), z)


class Effect(NamedTuple):
    """A factor's share of a measure's variation between cells, and the evidence for any."""

    factor: str
    share: float
    z: float
    pairs: int  # Of levels, from which the farthest apart was tested.


def of_factors(view: SummaryView, measure: str, log: bool, eligible: np.ndarray) -> list[Effect]:
    """Each factor's main effect. Cells may share data sets, so a level has their mean MCSE."""
    value, mcse, n = Numbers.of(view, measure)
    if log:
        value, mcse = np.log(value), mcse / value
    among = eligible & np.isfinite(value)
    if not among.any():
        return []
    value, mcse, fewest = value[among], mcse[among], n[among].min()
    estimand = view.groups(["estimand"])[among]
    value = value - (np.bincount(estimand, value) / np.bincount(estimand))[estimand]
    effects = []
    for factor in view.varying(among):
        level = view.codes[factor][among]
        has = level >= 0
        level = np.unique(level[has], return_inverse=True)[1]
        count = np.bincount(level)
        if factor == "estimand" or len(count) < 2:
            continue
        mean, error = (np.bincount(level, column[has]) / count for column in (value, mcse))
        share = count @ (mean - value[has].mean()) ** 2 / (value @ value)
        t = np.ptp(mean) / np.hypot(error[mean.argmin()], error[mean.argmax()])
        pairs = len(count) * (len(count) - 1) // 2
        effects.append(Effect(factor, share, float(z_of_t(t, fewest)), pairs))
    return effects
