"""Choosing the levels and replicates at which to read a measure, to find where it meets a target.

A search is a Python generator. It yields the replicates that it wants at each level, and is sent
the readings. Its choices depend on those numbers alone, so it is as reproducible as they are.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from simstudy.analysis.crossing import CLEAR, Crossing, Reading, Span

SCAN = 7  # The levels that are spread over the whole span at first.
MOST_ZOOMS = 16
SLOPE_SHARE = 10  # The levels that give the slope get this part of the replicates.
LAST_ROUNDS = 3

Wanted = dict[float, int]
Readings = dict[float, Reading]


class Solution(NamedTuple):
    """The level at which the target is met, and its 95% limits. Each is NaN if out of range.

    nearest: the level whose `reading` says most about it.
    replicates: how many were read, at all levels together.
    repeated: whether the measure crosses the target elsewhere too.
    """

    value: float
    lower: float
    upper: float
    nearest: float
    reading: Reading
    replicates: int
    repeated: bool = False


@dataclass(frozen=True)
class Goal:
    """What is searched for.

    replicates: how many the level nearest to the solution gets.
    proportion: whether the measure is known to be a share of the runs.
    declared: the study's own levels, whose runs may well be stored.
    """

    span: Span
    target: float
    replicates: int
    proportion: bool = False
    declared: tuple[float, ...] = ()

    def scan(self) -> Wanted:
        """The first request of every search."""
        span = self.span
        own = [level for level in self.declared if span.low <= level <= span.high]
        levels = {*own[:: 1 + len(own) // SCAN], *span.between(span.low, span.high, SCAN)}
        return dict.fromkeys(sorted(levels), self.share(100))

    def share(self, parts: int) -> int:
        """A part of the replicates, but enough for an MCSE."""
        return min(self.replicates, max(100, self.replicates // parts))


def search(goal: Goal, paired: bool = False) -> Generator[Wanted, Readings, Solution]:
    """Scan the span, zoom in on the crossing with ever more replicates, and spend the rest there.

    paired: whether the levels share random numbers.
    """
    state = _State(goal, paired, (yield goal.scan()))
    if not state.defined:
        return state.solution()
    for wanted in state.requests():
        if wanted:
            state.readings |= yield wanted
    return state.solution()


def _angle(share: float) -> float:
    return math.asin(math.sqrt(share))


def _as_angle(reading: Reading) -> Reading:
    """A share on the arcsine scale, where it bends less and has an error even at 0 and 1."""
    variance = reading.value * (1 - reading.value)
    ratio = reading.mcse / math.sqrt(variance) if variance else reading.replicates**-0.5
    return reading._replace(value=_angle(reading.value), mcse=ratio / 2)


def _looks_like_share(reading: Reading) -> bool:
    """Whether it has the error of a mean of 0s and 1s, as a metric's may."""
    variance = reading.value * (1 - reading.value)
    return 0.9 * variance <= reading.mcse**2 * reading.replicates <= 4 * variance


@dataclass
class _State:
    goal: Goal
    paired: bool
    readings: Readings

    @property
    def defined(self) -> Readings:
        return {x: own for x, own in self.readings.items() if math.isfinite(own.value + own.mcse)}

    def crossing(self) -> Crossing:
        goal, readings, target = self.goal, self.defined, self.goal.target
        if 0 < target < 1 and (goal.proportion or all(map(_looks_like_share, readings.values()))):
            readings, target = {x: _as_angle(own) for x, own in readings.items()}, _angle(target)
        return Crossing(readings, goal.span, target, self.paired, goal.share(SLOPE_SHARE))

    def lacking(self, places: Iterable[float], count: int) -> Wanted:
        have = {level for level, own in self.readings.items() if own.replicates >= count}
        return {level: count for level in map(self.goal.span.level, places) if level not in have}

    def requests(self) -> Iterator[Wanted]:
        """Each is made once the one before has been answered."""
        goal, width = self.goal, math.inf
        for _ in range(MOST_ZOOMS):
            left, right = self.zoom(self.crossing())
            if not 0 < right - left < 0.7 * width:
                break
            width = right - left
            yield self.lacking((left + width * part / 4 for part in (1, 2, 3)), goal.share(100))
        for parts in (3 * SLOPE_SHARE, SLOPE_SHARE):
            if self.defined and goal.share(parts) > goal.share(100):
                found = self.crossing()
                places = (found.root + side * 0.8 * found.reach for side in (-1, 0, 1))
                yield self.lacking(places, goal.share(parts))
        if self.defined and not (found := self.crossing()).outside:
            limits = np.clip([found.lower, found.upper], *found.window)
            yield self.lacking(limits, goal.share(5))
        for _ in range(LAST_ROUNDS):
            if self.defined and not self.is_settled(found := self.crossing()):
                yield self.lacking([found.root], goal.replicates)
        if self.defined and not (found := self.crossing()).outside:
            # A limit that the fit could not place needs a reading further out.
            limits = zip((-1, 1), (found.lower, found.upper), strict=True)
            sides = [side for side, at in limits if not found.window[0] < at < found.window[1]]
            yield self.lacking((found.root + s * 1.5 * found.reach for s in sides), goal.share(5))

    def zoom(self, found: Crossing) -> tuple[float, float]:
        """The window; or the gap before the undefined levels, if the crossing may lie in that."""
        span, end = self.goal.span, found.root
        beyond = [p for p in map(span.place, self.readings) if (p - end) * found.outside > 0]
        if beyond:
            nearest = min(beyond, key=lambda place: abs(place - end))
            return min(nearest, end), max(nearest, end)
        return found.window

    def is_settled(self, found: Crossing) -> bool:
        """Whether the target is clearly out of range, or the curve is precise at the crossing."""
        most = max(reading.replicates for reading in self.defined.values())
        precise = most >= self.goal.replicates and found.error <= 1.3 * found.least_error
        return precise or (found.outside != 0 and abs(found.miss) > CLEAR * found.error)

    def solution(self) -> Solution:
        span, readings = self.goal.span, self.readings
        total = sum(reading.replicates for reading in readings.values())
        if not self.defined:
            return Solution(math.nan, math.nan, math.nan, span.high, readings[span.high], total)
        found = self.crossing()
        value, lower, upper = (
            span.level(place, up=True) if math.isfinite(place) else math.nan
            for place in (found.root, found.lower, found.upper)
        )
        nearest = max(
            self.defined, key=lambda x: (readings[x].replicates, -abs(span.place(x) - found.root))
        )
        if found.outside:
            value = math.nan
            if found.root in (found.lower, found.upper):
                lower = upper = math.nan
        return Solution(value, lower, upper, nearest, readings[nearest], total, found.repeated)
