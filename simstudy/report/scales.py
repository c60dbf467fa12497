"""A scale that suits the boxes, and marks for the values that lie off it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from simstudy.report.labels import NumberTicks, compact, text_height, text_width
from simstudy.report.style import INK, TINY

LOG_RATIO = 20  # positive values go on a log scale when their medians are this far apart
MARK = 9  # points between the edge of a panel and the text of a mark


class Scale(NamedTuple):
    low: float
    high: float
    log: bool

    def apply(self, axes: Axes) -> None:
        if self.log:
            axes.set_yscale("log")
            decades = np.log10(self.high) - np.log10(self.low)
            between = (1, 2, 5) if decades < 3 else (1,)
            axes.yaxis.set_major_locator(LogLocator(subs=between, numticks=9))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: brief(value)))
            axes.yaxis.set_minor_formatter(NullFormatter())
        else:
            axes.yaxis.set_major_formatter(NumberTicks())
        axes.set_ylim(self.low, self.high)


def choose_scale(boxes: Sequence[np.ndarray], lines: Sequence[float], log: bool | None) -> Scale:
    """Every median and line, and as much else as leaves the usual box its height."""
    boxes = [finite for box in boxes if (finite := box[np.isfinite(box)]).size] or [np.ones(1)]
    anchors = np.array([*map(np.median, boxes), *lines])
    positive = min(anchors.min(), *map(np.min, boxes)) > 0
    if log and not positive:
        raise ValueError("a log scale needs positive values; use log=False")
    if log is None:
        log = bool(positive and anchors.max() > LOG_RATIO * anchors.min())
    if log:
        low, high = _limits([np.log(box) for box in boxes], np.log(anchors))
        return Scale(np.exp(low), np.exp(high), True)
    return Scale(*_limits(boxes, anchors), False)


def _limits(boxes: Sequence[np.ndarray], anchors: np.ndarray) -> tuple[float, float]:
    quartiles = np.array([np.quantile(box, [0.25, 0.75]) for box in boxes])
    usual = np.quantile(np.diff(quartiles), 0.75, method="higher")
    reach = max(np.ptp(anchors), 4 * usual) or np.inf
    shown = [anchors]
    # A box's own edges may stretch the scale further than single values may.
    for values, distance in ((np.concatenate(boxes), reach), (quartiles.ravel(), 2 * reach)):
        near = (values >= anchors.min() - distance) & (values <= anchors.max() + distance)
        shown.append(values[near])
    low, high = np.concatenate(shown).min(), np.concatenate(shown).max()
    pad = 0.05 * ((high - low) or abs(high) or 1)
    return low - pad, high + pad


def mark_off_scale(
    axes: Axes, boxes: dict[float, np.ndarray], scale: Scale, slot: float, side: int
) -> float:
    """Mark values above (`side` 1) or below (-1) the scale; return the points that this takes.

    `boxes` maps positions, which are `slot` inches apart, to values.
    """
    edge, limit = (1, scale.high) if side > 0 else (0, scale.low)
    marks = {}
    for position, values in boxes.items():
        if (beyond := values[side * values > side * limit]).size:
            count = f"\n({beyond.size})" if beyond.size > 1 else ""
            marks[position] = brief(side * np.max(side * beyond)) + count
    if not marks:
        return 0
    turned = max(text_width(text, TINY) for text in marks.values()) > slot - 0.02
    texts = [text.replace("\n", " ") if turned else text for text in marks.values()]
    for position, text in zip(marks, texts, strict=True):
        place = {"xy": (position, edge), "xycoords": axes.get_xaxis_transform()}
        for content, offset, rotation in (("▲" if side > 0 else "▼", 1, 0), (text, MARK, turned)):
            axes.annotate(
                content,
                xytext=(0, side * offset),
                textcoords="offset points",
                ha="center",
                va="bottom" if side > 0 else "top",
                rotation=90 * rotation,
                fontsize=TINY,
                color=INK,
                **place,  # type: ignore[arg-type]
            )
    measure = text_width if turned else text_height
    return MARK + 72 * max(measure(text, TINY) for text in texts)


def brief(value: float) -> str:
    """A number in about four characters."""
    if 100 <= abs(value) < 9999:
        return compact(round(value), 4)
    return compact(value, 3 if 1 <= abs(value) < 100 else 2)
