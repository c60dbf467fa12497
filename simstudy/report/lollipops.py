"""Lollipop plots: a measure in each cell, with its Monte Carlo interval."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.report.cells import (
    INTERVAL,
    NOT_RUN,
    Z,
    cells_of,
    finite,
    panel_limits,
    place,
    varying,
    why_no_value,
)
from simstudy.report.labels import RowNames, add_legend, say_why_empty, space_x_ticks, text_width
from simstudy.report.levels import Columns, as_list, levels_of
from simstudy.report.limits import at_most
from simstudy.report.names import chosen, measure_of
from simstudy.report.panels import Panels, Titles, in_order_of
from simstudy.report.style import INK, PALETTE, TARGET_LINE, segments, style, tint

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
    """Draw a measure in each cell, with a stem from `target` and a 95% Monte Carlo interval.

    Parameters
    ----------
    summary : DataFrame
        A summary, or some of its rows.
    measure : str
        The measure to draw.
    y : str or list of str, optional
        A row for each level. By default, all else that tells the cells apart.
    col : str or list of str, optional
        A panel for each level. Each estimand has its own scale, unless the measure is a share.
    target : float, default 0
        Where the stems start, such as 0.95 for coverage.
    xlabel : str, optional
        In place of the measure's label.
    titles : str or dict, optional
        The panels' titles: a template such as ``"n = {}"``, or a dict by level.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> summary = pd.DataFrame({"method": ["a", "b"], "measure": "empirical_se"})
    >>> lollipop(summary.assign(value=[0.3, 0.2], mcse=0.01), "empirical_se").axes[0].get_xlabel()
    'Empirical SE'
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
    about, words = measure_of(measure), why_no_value(cells)
    limits = panel_limits([values, values - reach, values + reach], target, cols, about)
    for panel, axes in enumerate(grid):
        here = cols.codes == panel
        axes.set_xlim(limits[panel])
        space_x_ticks(axes, panels.width)
        names.draw(axes, labelled=panels.starts_row(panel))
        _draw(axes, ys.codes[here], values[here], reach[here], target)
        causes = dict(zip(ys.codes[here], words[here], strict=True))
        for row in np.setdiff1d(range(ys.size), ys.codes[here & ~np.isnan(values)]):
            say_why_empty(axes, causes.get(row, NOT_RUN), y=row)
    panels.label(grid, chosen(xlabel, about.label), "", 1)
    if np.isfinite(reach).any():
        add_legend(figure, [(Line2D([], [], color=INK, marker="|", linewidth=0.8), INTERVAL)])
    return figure


def _draw(
    axes: Axes, rows: np.ndarray, values: np.ndarray, reach: np.ndarray, target: float
) -> None:
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.axvline(target, zorder=1, **TARGET_LINE)
    stems = segments(np.full(len(rows), target), values, rows, rows)
    axes.plot(*stems, color=tint(COLOR), linewidth=3, solid_capstyle="butt", zorder=0.9)
    intervals = segments(values - reach, values + reach, rows, rows)
    axes.plot(*intervals, color=INK, linewidth=0.8, marker="|", markersize=5)
    axes.plot(values, rows, "o", color=COLOR)
