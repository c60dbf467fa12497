"""Panels of points, on axes that a few absurd values cannot flatten."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from simstudy.report.labels import NumberTicks, space_x_ticks
from simstudy.report.levels import LevelSet
from simstudy.report.panels import Panels, Titles
from simstudy.report.style import BACKING, PALETTE, TINY

HEIGHT = 1.5  # inches
FAR = 8  # times the range of the middle 60% of the values
MAX_VECTOR = 3_000  # points in a panel; more are stored as pixels, or a PDF is slow to open
BEYOND: dict[str, Any] = {"marker": "x", "markersize": 4, "color": PALETTE[1], "linestyle": "none"}

Range = tuple[float, float]


def panels_for(cols: LevelSet, titles: Titles) -> Panels:
    return Panels(cols, 1.15, beside=0.5, margin=0.3, titles=titles, widest=2.6)


def usual_range(values: np.ndarray, *marks: float) -> Range:
    """Axis limits that hold the `marks`, and all values but those far from the rest."""
    low, high = np.quantile(values, [0.2, 0.8])
    reach = FAR * (high - low) or np.inf
    shown = np.append(values[(values >= low - reach) & (values <= high + reach)], marks)
    pad = 0.06 * (np.ptp(shown) or abs(shown[0]) or 1)
    return shown.min() - pad, shown.max() + pad


def draw_cloud(
    axes: Axes, x: np.ndarray, y: np.ndarray, across: Range, up: Range, width: float
) -> bool:
    """Draw the points, those beyond the limits as crosses on the edge; say if there were any."""
    edge_x, edge_y = np.clip(x, *across), np.clip(y, *up)
    beyond = (edge_x != x) | (edge_y != y)
    axes.plot(
        x[~beyond],
        y[~beyond],
        "o",
        color=PALETTE[0],
        markersize=2.2,
        markeredgewidth=0,
        alpha=float(np.clip(12 / np.sqrt(len(x)), 0.15, 0.8)),
        rasterized=len(x) > MAX_VECTOR,
    )
    if beyond.any():
        axes.plot(edge_x[beyond], edge_y[beyond], clip_on=False, **BEYOND)
        look = {"color": BEYOND["color"], "size": TINY, "ha": "right", "in_layout": False}
        axes.text(1, 0.02, f"{beyond.sum():,} beyond", look, transform=axes.transAxes, bbox=BACKING)
    axes.set(xlim=across, ylim=up)
    space_x_ticks(axes, width)
    axes.locator_params(axis="y", nbins=4, steps=[1, 2, 5, 10])
    axes.yaxis.set_major_formatter(NumberTicks())
    return bool(beyond.any())


def beyond_entry(needed: bool) -> list[tuple[Line2D, str]]:
    return [(Line2D([], [], **BEYOND), "Beyond the axes")] * needed
