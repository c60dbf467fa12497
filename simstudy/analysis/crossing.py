"""Where a measure crosses its target, judged from noisy values at some levels of a factor."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

CLEAR = 4.0  # So many MCSEs from the target, a level is clearly on one side of it.
Z = 1.96  # For a 95% interval.
BEND = 0.3  # The likely size of the cubic term, beside the linear one.
NEIGHBOURS = 2  # On each side.
DIGITS = 6  # The significant digits of a level that need not be whole.
FINE = 2001  # The points at which the fitted curve is read.


class Reading(NamedTuple):
    """A measure at one level. `value` is NaN where it is undefined."""

    value: float
    mcse: float
    replicates: int
    caution: str = ""


@dataclass(frozen=True)
class Span:
    """The levels that may be tried. A wide span of positive levels is searched on a log scale."""

    low: float
    high: float
    whole: bool

    @property
    def logarithmic(self) -> bool:
        """Whether places are the logs of levels."""
        return self.high > 4 * self.low > 0

    def place(self, level: float) -> float:
        """A level on the scale of the search."""
        return math.log(level) if self.logarithmic else level

    def level(self, place: float, up: bool = False) -> float:
        """The nearest level that may be tried; with `up`, a whole one is rounded upwards."""
        exact = math.exp(place) if self.logarithmic else float(place)
        if self.whole:
            level: float = math.ceil(round(exact, 9)) if up else round(exact)
        else:
            size = exact if self.logarithmic else self.high - self.low
            level = round(exact, DIGITS - 1 - math.floor(math.log10(size))) + 0.0
        return min(max(level, self.low), self.high)

    def between(self, first: float, last: float, count: int) -> list[float]:
        """Up to `count` evenly spaced levels, from the first to the last."""
        places = np.linspace(self.place(first), self.place(last), count)
        return sorted({first, *map(self.level, places[1:-1]), last})


class Crossing:
    """The crossing that some readings show. There must be one at least, and none undefined.

    A rough crossing assumes only that the measure rises or falls. A cubic is then fitted in a
    window around it, which ends at the nearest levels that are clearly off the target.

    paired: whether the levels share random numbers, so that their errors may be correlated.
    coarse: the replicates at which "clearly" is judged, so that the window can show a slope.

    window: the places of the window's ends.
    reach: the distance from the rough crossing to the nearest level that is clearly off the target.
    root: the place of the fitted crossing; without one, the end that comes nearest.
    miss, error: the curve's distance from the target there, and its standard error.
    least_error: the MCSE of the reading with the most replicates.
    lower, upper: the places of its 95% limits; infinite if beyond the levels that were read.
    outside: -1 or 1 if the crossing itself lies below or above those levels; else 0.
    repeated: whether the measure clearly crosses the target elsewhere too.
    """

    def __init__(
        self,
        readings: Mapping[float, Reading],
        span: Span,
        target: float,
        paired: bool,
        coarse: int,
    ) -> None:
        places = np.array([span.place(level) for level in sorted(readings)], float)
        values, mcse, counts = np.array([readings[x][:3] for x in sorted(readings)], float).T
        with np.errstate(all="ignore"):
            scores = np.clip(np.nan_to_num((values - target) / mcse), -1e6, 1e6)
        sign, split = _direction_and_split(scores, values - target, counts)
        gaps, before = sign * (values - target), np.arange(len(places)) < split
        margins = sign * np.where(before, -scores, scores)  # Negative on the wrong side.
        self.repeated = bool((margins < -CLEAR).any())
        self.least_error = mcse[counts.argmax()]

        pair = slice(max(split - 1, 0), split + 1)
        rough = float(np.interp(0, gaps[pair], places[pair]))
        clear = margins * np.sqrt(np.fmin(coarse / counts, 1)) > CLEAR
        self.reach = min(abs(places[clear] - rough), default=np.ptp(places))
        left = max([places[0], rough - 2 * self.reach, *places[clear & before]])
        right = min([places[-1], rough + 2 * self.reach, *places[clear & ~before]])
        self.window = left, right = min(left, *places[pair]), max(right, *places[pair])

        # Where the fit rules nothing out, the limit is the next level that does.
        self.lower = max(places[before & (margins > CLEAR)], default=-math.inf)
        self.upper = min(places[~before & (margins > CLEAR)], default=math.inf)
        self.outside, self.miss, self.error = 0, 0.0, 0.0
        if gaps[pair][0] <= 0 <= gaps[pair][-1] and not mcse[pair].any():  # It has no error.
            self.root = self.lower = self.upper = rough
            return
        # A few noisy readings can pinch the window, so the fit takes in its solid neighbours.
        solid = (counts >= coarse) & (counts > counts.min())
        left = min([left, *places[solid & before][-NEIGHBOURS:]])
        right = max([right, *places[solid & ~before][:NEIGHBOURS]])
        own = (places >= left) & (places <= right)
        grid = np.linspace(places[own][0], places[own][-1], FINE)
        curve, errors = _fit(places[own], gaps[own], mcse[own], counts[own], paired, grid)
        self._read_off(grid, curve, errors, rough)
        if self.root == places[0] and curve[0] > 0:
            self.outside = -1
        elif self.root == places[-1] and curve[-1] < 0:
            self.outside = 1

    def _read_off(
        self, grid: np.ndarray, curve: np.ndarray, errors: np.ndarray, rough: float
    ) -> None:
        """The root nearest to the rough one, and where the curve's band leaves the target."""
        rising = np.flatnonzero((curve[:-1] < 0) & (curve[1:] >= 0)) + 1
        end = 0 if curve[0] > 0 else FINE - 1
        best = min(rising, key=lambda at: abs(grid[at] - rough), default=end)
        self.root, self.miss, self.error = grid[best], curve[best], errors[best]
        short = grid[(grid <= self.root) & (curve + Z * errors < 0)]
        past = grid[(grid >= self.root) & (curve - Z * errors >= 0)]
        self.lower = min(self.root, max(short, default=self.lower))
        self.upper = max(self.root, min(past, default=self.upper))


def _direction_and_split(
    scores: np.ndarray, gaps: np.ndarray, counts: np.ndarray
) -> tuple[int, int]:
    """1 if the measure rises, else -1; and how many of the levels come before the crossing.

    The split is that of isotonic regression, within the first clear crossing if there is one.
    """
    clear = np.flatnonzero(abs(scores) > CLEAR)
    turns = np.flatnonzero(np.diff(np.sign(scores[clear])))
    if len(turns):
        first, last = int(clear[turns[0]]) + 1, int(clear[turns[0] + 1])
        sign = int(np.sign(scores[last]))
    else:
        first, last = 0, len(gaps)
        order = np.arange(last) - np.average(np.arange(last), weights=counts)
        sign = 1 if (counts * order) @ gaps >= 0 else -1
    sums = np.r_[0, np.cumsum(sign * gaps * counts)]
    return sign, int(first + sums[first : last + 1].argmin())


def _fit(
    places: np.ndarray,
    gaps: np.ndarray,
    mcse: np.ndarray,
    counts: np.ndarray,
    paired: bool,
    grid: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A cubic, weighted by replicates, and its standard error at each place of the grid.

    The levels often lie in three clusters, which leave the cubic term open. So that term is taken
    as one more reading, of 0, whose error is a share of the window's rise.
    """
    terms, middle, radius = min(4, len(places)), grid[FINE // 2], np.ptp(places) / 2 or 1.0
    known, wanted = (np.vander((at - middle) / radius, terms) for at in (places, grid))
    spread = mcse * np.sqrt(counts)
    independent = np.diag(mcse**2)
    # At worst, two levels have the same errors in the replicates that they share.
    correlated = np.outer(spread, spread) / np.maximum.outer(counts, counts)
    bend = BEND * np.ptp(gaps) / 2 if terms == 4 else 0.0
    scale = np.sqrt(np.r_[counts, (np.median(spread) / bend) ** 2 if bend else 0])
    solver = np.linalg.pinv(np.vstack([known, np.eye(1, terms)]) * scale[:, None]) * scale
    weights, of_bend = wanted @ solver[:, :-1], wanted @ solver[:, -1]
    covariances = [independent, correlated] if paired else [independent]
    variance = np.max([((weights @ own) * weights).sum(axis=1) for own in covariances], axis=0)
    spare = len(places) - 3
    if spare > 0 and mcse.all():  # A jagged curve fits badly, and that widens the interval.
        misfit = (((gaps - known @ solver[:, :-1] @ gaps) / mcse) ** 2).sum()
        variance *= misfit / spare if misfit > spare + 4 * math.sqrt(2 * spare) else 1
    return weights @ gaps, np.sqrt(variance + (of_bend * bend) ** 2)
