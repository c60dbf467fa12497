"""Heat maps: a measure over two factors, or two groups of factors."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from simstudy.analysis import format_estimate
from simstudy.report.cells import NOT_RUN, cells_of, finite, place, why_no_value
from simstudy.report.labels import (
    NumberTicks,
    RowNames,
    Ticks,
    add_legend,
    compact,
    fit_axis_label,
    text_width,
)
from simstudy.report.levels import Columns
from simstudy.report.limits import MAX_SIDE, at_most
from simstudy.report.names import chosen, measure_of
from simstudy.report.panels import Panels, Titles, in_order_of
from simstudy.report.scales import LOG_RATIO
from simstudy.report.style import DIVERGING, INK, SEQUENTIAL, TINY, style

HATCHED: dict[str, Any] = {"hatch": "////", "edgecolor": "#BBBBBB"}
MAX_WRITTEN = 150  # cells; with more, colour alone shows the values


@style()
def heatmap(
    summary: pd.DataFrame,
    measure: str,
    *,
    x: Columns,
    y: Columns,
    col: Columns = None,
    target: float | None = None,
    log: bool | None = None,
    label: str | None = None,
    titles: Titles = None,
) -> Figure:
    """Draw a measure as colour, over two factors or two groups of factors.

    Where there is room, a cell shows its value and MCSE. Cells without a value are hatched.

    Parameters
    ----------
    summary : DataFrame
        A summary, or some of its rows.
    measure : str
        The measure to draw.
    x, y : str or list of str
        The factors along each side.
    col : str or list of str, optional
        A panel for each level.
    target : float, optional
        The value from which the colours diverge, such as 0 for bias.
    log : bool, optional
        Whether colours without a target have a log scale. By default, if the values are positive
        and the largest is over twenty times their median.
    label : str, optional
        In place of the measure's label, on the colour bar.
    titles : str or dict, optional
        The panels' titles: a template such as ``"n = {}"``, or a dict by level.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> summary = pd.DataFrame({"n": [20, 20, 50, 50], "df": [3, 30] * 2, "measure": "bias"})
    >>> summary = summary.assign(value=[0.2, 0.1, 0.05, -0.01], mcse=0.01)
    >>> heatmap(summary, "bias", x="n", y="df", target=0).axes[-1].get_ylabel()
    'Bias'
    """
    cells = cells_of(summary, measure)
    xs, ys, cols = place(cells, x, y, col)
    cols = in_order_of(titles, cols)
    at_most(MAX_SIDE, max(xs.size, ys.size), "levels on an axis")
    values = finite(cells, "value")
    tiles = np.full((cols.size, ys.size, xs.size), np.nan)
    tiles[cols.codes, ys.codes, xs.codes] = values
    colouring = _colouring(values, target, log)

    height = np.clip(0.34 * ys.size, 1.1, 6 if cols.size == 1 else 2.4)
    rows = RowNames(ys.names(), height / ys.size)
    width = np.clip(0.3 * xs.size, 1.3, 5 if cols.size == 1 else 2.2)
    panels = Panels(cols, width, beside=0.15, margin=rows.width + 1.4, titles=titles)
    ticks = Ticks(xs.names(), panels.width / xs.size)
    texts = _texts(cells, panels.width / xs.size, height / ys.size)
    figure, grid = panels.draw(height + 0.1, ticks.height + 0.3)
    for panel, axes in enumerate(grid):
        _draw_tiles(axes, tiles[panel], colouring)
        ticks.draw(axes, labelled=panels.ends_column(panel))
        rows.draw(axes, labelled=panels.starts_row(panel))
    panels.label(grid, xs.title, ys.title, height)
    for cell, text in texts.items():
        red, green, blue, _ = colouring.to_rgba(values[cell])
        ink = INK if 0.3 * red + 0.59 * green + 0.11 * blue > 0.5 else "white"
        look = {"color": ink, "fontsize": TINY, "ha": "center", "va": "center", "in_layout": False}
        grid[cols.codes[cell]].text(xs.codes[cell], ys.codes[cell], text, look)
    bar = _add_colorbar(figure, grid, colouring, chosen(label, measure_of(measure).label), height)
    if target is not None and np.nanmin(values) < np.nanmax(values):
        bar.ax.set_ylim(min(np.nanmin(values), target), max(np.nanmax(values), target))
    causes = [NOT_RUN] * (len(cells) < tiles.size) + list(why_no_value(cells)[np.isnan(values)])
    if causes:
        words = ", or ".join(dict.fromkeys(causes)).capitalize()
        add_legend(figure, [(Patch(facecolor="white", **HATCHED), words)])
    return figure


def _colouring(values: np.ndarray, target: float | None, log: bool | None) -> ScalarMappable:
    low, high = np.nanmin(values), np.nanmax(values)
    if target is not None:
        reach = max(high - target, target - low) or 1
        return ScalarMappable(Normalize(target - reach, target + reach), colormaps[DIVERGING])
    if log is None:
        log = bool(low > 0 and high > LOG_RATIO * np.nanmedian(values))
    if log and low <= 0:
        raise ValueError("a log scale needs positive values; use log=False")
    if log:
        return ScalarMappable(LogNorm(low, high), colormaps[SEQUENTIAL])
    pad = 0 if high > low else 0.1 * (abs(high) or 1)
    return ScalarMappable(Normalize(low - pad, high + pad), colormaps[SEQUENTIAL])


def _texts(cells: pd.DataFrame, width: float, height: float) -> dict[int, str]:
    """What to write in each cell, if all of it fits."""
    if len(cells) > MAX_WRITTEN or height < 0.26:
        return {}
    pairs = zip(finite(cells, "value"), finite(cells, "mcse"), strict=True)
    texts = {
        cell: format_estimate(value, mcse).replace(" (", "\n(").replace("-", "\N{MINUS SIGN}")
        for cell, (value, mcse) in enumerate(pairs)
        if not np.isnan(value)
    }
    return texts if all(text_width(text, TINY) < width - 0.05 for text in texts.values()) else {}


def _draw_tiles(axes: Axes, tiles: np.ndarray, colouring: ScalarMappable) -> None:
    rows, columns = tiles.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    axes.pcolormesh(*edges, tiles, cmap=colouring.cmap).set_norm(colouring.norm)
    axes.patch.set(**HATCHED)
    axes.spines[:].set_visible(False)


def _add_colorbar(
    figure: Figure, grid: list[Axes], colouring: ScalarMappable, label: str, height: float
) -> Colorbar:
    rows = grid[0].get_gridspec().nrows  # type: ignore[union-attr]
    length = min(height * rows, 3)
    bar = figure.colorbar(
        colouring, ax=grid, shrink=length / (height * rows), aspect=length / 0.13, pad=0.02
    )
    bar.set_label(fit_axis_label(label, max(length, 1.4)))
    bar.outline.set_visible(False)
    if isinstance(colouring.norm, LogNorm):
        bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda value, _: compact(value, 6)))
        bar.ax.yaxis.set_minor_formatter(NullFormatter())
    else:
        bar.ax.yaxis.set_major_locator(MaxNLocator(int(length / 0.35) + 1, steps=[1, 2, 5, 10]))
        bar.ax.yaxis.set_major_formatter(NumberTicks())
    return bar
