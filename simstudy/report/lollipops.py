"""Lollipop plots: a measure in each cell, with its Monte Carlo interval."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.report.cells import INTERVAL, Z, cells_of, finite, place, varying
from simstudy.report.labels import (
    RowNames,
    add_legend,
    fit_axis_label,
    space_x_ticks,
    text_width,
)
from simstudy.report.levels import Columns, as_list, at_most, levels_of
from simstudy.report.panels import Panels, Titles, in_order_of
from simstudy.report.style import INK, MUTED, PALETTE, TARGET_LINE, TINY, style, tint

MAX_ROWS = 60
COLOR = PALETTE[0]


@style()
def lollipop(
    summary: pd.DataFrame,
    measure: str,
    *,
    y: Columns = None,
    col: Columns = None,
    target: float = 0,
    xlabel: str | None = None,
    titles: Titles = None,
) -> Figure:
    """`measure` for each level of `y`, with a stem from `target` and a 95% Monte Carlo interval.

    There is a panel for each level of `col`. By default `y` is all else that tells cells apart.
    """
    cells = cells_of(summary, measure)
    ys, cols = place(cells, varying(cells, as_list(col)) if y is None else y, col)
    cols = in_order_of(titles, cols)
    at_most(MAX_ROWS, ys.size, "rows in a panel")
    values, reach = finite(cells, "value"), Z * finite(cells, "mcse")

    phrases = levels_of(cells, ys.columns).phrases()
    slot = 0.23 if max(map(text_width, phrases)) < 2.2 else 0.45
    names = RowNames(phrases, slot)
    panels = Panels(cols, 1.3, beside=0.3, margin=names.width + 0.15, titles=titles)
    figure, grid = panels.draw(max(ys.size, 2) * slot + 0.35, 0.25)
    limits = _limits(np.concatenate([values, values - reach, values + reach, [target]]))
    label = fit_axis_label(measure if xlabel is None else xlabel, panels.width)
    for panel, axes in enumerate(grid):
        here = cols.codes == panel
        axes.set_xlim(limits)
        space_x_ticks(axes, panels.width)
        names.draw(axes, labelled=panels.starts_row(panel))
        axes.set_xlabel(label * panels.ends_column(panel))
        _draw(axes, ys.codes[here], values[here], reach[here], target)
    if np.isfinite(reach).any():
        add_legend(figure, [(Line2D([], [], color=INK, marker="|", linewidth=0.8), INTERVAL)])
    return figure


def _limits(values: np.ndarray) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    pad = 0.06 * ((high - low) or abs(high) or 1)
    return low - pad, high + pad


def _draw(
    axes: Axes, rows: np.ndarray, values: np.ndarray, reach: np.ndarray, target: float
) -> None:
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.axvline(target, zorder=1, **TARGET_LINE)
    axes.hlines(rows, target, values, color=tint(COLOR), linewidth=3, zorder=0.9)
    axes.errorbar(
        values, rows, xerr=reach, fmt="o", color=COLOR, ecolor=INK, elinewidth=0.8, capsize=2.5
    )
    for row in rows[np.isnan(values)]:
        where = {"transform": axes.get_yaxis_transform(), "ha": "center", "va": "center"}
        axes.text(0.5, row, "no value", where, color=MUTED, fontsize=TINY)
