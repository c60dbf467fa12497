"""A scale that suits the boxes, with compressed bands at its ends for what lies far from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from simstudy.report.labels import NumberTicks, compact

LOG_RATIO = 20  # positive values go on a log scale when they are this far apart
BAND = 0.4  # the height of a band, as a share of the plain part's
BAND_COLOR = "#F0F0F0"
PAD = 0.05


@dataclass(frozen=True)
class BoxScale:
    """Plain from `low` to `high`, and compressed from there to `least` and `most`.

    All four are logarithms if `log` is set.
    """

    least: float
    low: float
    high: float
    most: float
    log: bool

    @property
    def banded(self) -> bool:
        return self.least < self.low or self.most > self.high

    @np.errstate(all="ignore")
    def place(self, values: np.ndarray) -> np.ndarray:
        """Heights in the panel: 0 at `low` and 1 at `high`."""
        plain = self._plain(np.log(np.maximum(values, 1e-320)) if self.log else values)
        below, above = self._rates
        inside = np.clip(plain, 0, 1)
        return inside + _squeeze(plain - inside, np.where(plain < 0, below, above))

    @np.errstate(all="ignore")
    def value(self, heights: np.ndarray) -> np.ndarray:
        """The inverse of `place`."""
        below, above = self._rates
        inside = np.clip(heights, 0, 1)
        plain = inside + _stretch(heights - inside, np.where(np.less(heights, 0), below, above))
        values = self.low + plain * (self.high - self.low)
        return np.exp(values) if self.log else values

    def apply(self, axes: Axes) -> None:
        if not (self.banded or self.log):
            axes.set_ylim(self.low, self.high)
            axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(NumberTicks())
            return
        ends = np.array([0, 1]) + 1.1 * BAND * np.array(
            [-int(self.least < self.low), int(self.most > self.high)]
        )
        bottom, low, high, top = self.value(np.array([ends[0], 0, 1, ends[1]]))
        axes.set_yscale("function", functions=(self.place, self.value))
        for band in [(bottom, low), (high, top)]:
            if band[0] < band[1]:
                axes.axhspan(*band, color=BAND_COLOR, linewidth=0, zorder=0)
        ticks = self._ticks(bottom, low, high, top, gap=0.085 * np.ptp(ends))
        axes.set_yticks(ticks, [compact(tick, 10) for tick in ticks])
        axes.set_ylim(bottom, top)

    def _plain(self, values: np.ndarray) -> np.ndarray:
        return (np.asarray(values) - self.low) / (self.high - self.low)

    @cached_property
    def _rates(self) -> tuple[float, float]:
        """For each band, the rate of compression at which the furthest value just fits."""
        beyond = abs(self._plain(np.array([self.least, self.most])) - [0, 1])
        below, above = BAND / np.log1p(np.where(beyond > 0, beyond, BAND))
        return below, above

    def _ticks(self, bottom: float, low: float, high: float, top: float, gap: float) -> list[float]:
        """Round numbers, the roundest first, wherever there is still room for one."""
        plain = [] if self.log else MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high)
        rounds = np.outer([1, -1, 5, -5, 2, -2], 10.0 ** np.arange(-307, 308)).ravel()
        rounds = rounds[(rounds >= bottom) & (rounds <= top)]
        if not self.log:
            rounds = rounds[(rounds < low) | (rounds > high)]
            # Most of what a band holds is near its edge, so a number there comes first.
            edges = np.sort(rounds[rounds < low])[-1:], np.sort(rounds[rounds > high])[:1]
            rounds = np.concatenate([*edges, rounds])
        noise = 1e-9 * (high - low)
        ticks = [0.0 if abs(tick) < noise else tick for tick in plain if low <= tick <= high]
        for tick in rounds:
            if np.all(abs(self.place(np.array(ticks)) - self.place(np.array(tick))) > gap):
                ticks.append(tick)
        return sorted(ticks)


def choose_scale(boxes: Sequence[np.ndarray], lines: Sequence[float], log: bool | None) -> BoxScale:
    """A scale that holds every finite value and line, and leaves the usual box its height."""
    boxes = [finite for box in boxes if (finite := box[np.isfinite(box)]).size] or [np.ones(1)]
    positive = min([*map(np.min, boxes), *lines]) > 0
    if log and not positive:
        raise ValueError("a log scale needs positive values; use log=False")
    if log is None:
        lower, upper = _bulk([np.median(box) for box in boxes])
        log = bool(positive and upper > LOG_RATIO * lower)
    if log:
        boxes, lines = [np.log(box) for box in boxes], list(np.log(lines))

    values = np.concatenate([*boxes, lines])
    least, most = values.min(), values.max()
    low, high = _plain_part(boxes, lines, values)
    # A band has to save more room than it takes.
    span = high - low
    low, high = least if low - least < span else low, most if most - high < span else high
    pad = PAD * ((high - low) or abs(high) or 1)
    return BoxScale(min(least, low - pad), low - pad, high + pad, max(most, high + pad), log)


def _plain_part(
    boxes: Sequence[np.ndarray], lines: Sequence[float], values: np.ndarray
) -> tuple[float, float]:
    """The range of the lines, of the middle medians, and of the values near those."""
    first, medians, third = np.array([np.quantile(box, [0.25, 0.5, 0.75]) for box in boxes]).T
    anchors = np.array([*_bulk(medians), *lines])
    reach = max(2 * np.ptp(anchors), 4 * _bulk(third - first)[1])
    near = values[(values >= anchors.min() - reach) & (values <= anchors.max() + reach)]
    shown = np.concatenate([near, anchors])
    # Where most boxes are one point, there is nothing that a far value could flatten.
    flat = np.ptp(shown) <= 1e-9 * abs(shown).max()
    return (values.min(), values.max()) if flat else (shown.min(), shown.max())


def _bulk(values: Sequence[float] | np.ndarray) -> tuple[float, float]:
    """The range of the middle half; of fewer than five values, the whole range."""
    return np.quantile(values, 0.25, method="lower"), np.quantile(values, 0.75, method="higher")


def _squeeze(excess: np.ndarray, rate: np.ndarray) -> np.ndarray:
    return np.sign(excess) * rate * np.log1p(abs(excess))


def _stretch(excess: np.ndarray, rate: np.ndarray) -> np.ndarray:
    return np.sign(excess) * np.expm1(np.minimum(abs(excess) / rate, 700))
