"""Curves: a measure over a numeric factor, with its Monte Carlo band."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simstudy.report.cells import INTERVAL, Z, cells_of, finite, panel_limits, place, varying
from simstudy.report.labels import NumberTicks, add_legend, compact, space_x_ticks, text_width
from simstudy.report.levels import Columns, LevelSet, as_list, numbers
from simstudy.report.limits import MAX_LINES, at_most
from simstudy.report.names import chosen, column_label, measure_of
from simstudy.report.panels import Panels, Titles, in_order_of
from simstudy.report.style import DASHES, MUTED, PALETTE, TARGET_LINE, style

HEIGHT = 2.3  # inches
MARKERS = "os^Dv<>p"
MAX_MARKED = 25  # levels; with more, a curve has no markers
BAND: dict[str, Any] = {"alpha": 0.16, "linewidth": 0}


@style()
def curves(
    summary: pd.DataFrame,
    measure: str,
    *,
    x: str,
    hue: Columns = None,
    col: Columns = None,
    target: float | None = None,
    log: bool | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    titles: Titles = None,
) -> Figure:
    """Draw a measure over a numeric factor, as curves with 95% Monte Carlo bands.

    Each curve has its own colour, marker and dashes, so that equal curves all show.

    Parameters
    ----------
    summary : DataFrame
        A summary, or some of its rows.
    measure : str
        The measure to draw.
    x : str
        A numeric factor.
    hue : str or list of str, optional
        A curve for each level. By default, all else that tells the cells apart.
    col : str or list of str, optional
        A panel for each level. Each estimand has its own scale, unless the measure is a share.
    target : float, optional
        Where to draw a dashed line, such as 0.95 for coverage.
    log : bool, optional
        Whether `x` has a log scale. By default, if that spaces its levels more evenly.
    xlabel, ylabel : str, optional
        In place of the factor's and the measure's labels.
    titles : str or dict, optional
        The panels' titles: a template such as ``"n = {}"``, or a dict by level.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> summary = pd.DataFrame({"n": [10, 20, 40], "measure": "power", "value": [0.3, 0.6, 0.9]})
    >>> curves(summary.assign(mcse=0.01), "power", x="n", target=0.8).axes[0].get_ylabel()
    'Power'
    """
    cells = cells_of(summary, measure)
    if np.isnan(numbers(cells, x)).any():
        raise ValueError(f"some rows have no level of {x!r}; select those that do")
    lines = varying(cells, [x, *as_list(col)]) if hue is None else hue
    xs, hues, cols = place(cells, x, lines, col)
    cols = in_order_of(titles, cols)
    at_most(MAX_LINES, hues.size, "curves")
    levels = np.array(xs.values, dtype=float).ravel()
    if log and levels.min() <= 0:
        raise ValueError("a log scale needs positive levels; use log=False")
    about = measure_of(measure)
    value, reach = finite(cells, "value"), Z * finite(cells, "mcse")
    ends = np.clip(
        [value - reach, value + reach], *((0, 1) if about.proportion else (None, np.inf))
    )
    points = np.full((3, cols.size, hues.size, xs.size), np.nan)
    points[:, cols.codes, hues.codes, xs.codes] = [value, *ends]
    limits = panel_limits([value, *ends], target, cols, about)

    shared = len(set(limits)) == 1
    panels = Panels(cols, 1.45, beside=0.2 if shared else 0.6, margin=0.7, titles=titles)
    height = HEIGHT if panels.rows == 1 else 0.72 * HEIGHT
    figure, grid = panels.draw(height + 0.25, 0.3)
    for panel, axes in enumerate(grid):
        for line in range(hues.size):
            _draw_curve(axes, levels, points[:, panel, line], _look(line, xs.size))
        if target is not None:
            axes.axhline(target, zorder=1, **TARGET_LINE)
        axes.set_ylim(limits[panel])
        axes.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
        axes.yaxis.set_major_formatter(NumberTicks())
        axes.tick_params(labelleft=not shared or panels.starts_row(panel))
        axes.grid(axis="y")
        _mark_levels(axes, levels, _is_geometric(levels) if log is None else log, panels.width)
    panels.label(grid, chosen(xlabel, column_label(x)), chosen(ylabel, about.label), height)
    entries = _legend(hues, xs.size, bool(np.isfinite(reach).any()), target)
    add_legend(figure, entries + _gaps(np.isnan(points[0]), hues, xs))
    return figure


def _look(line: int, levels: int) -> dict[str, Any]:
    look = {"color": PALETTE[line], "linestyle": DASHES[line], "markerfacecolor": "none"}
    marker = MARKERS[line] if levels <= MAX_MARKED else ""
    return look | {"marker": marker, "markersize": 4.5, "markeredgewidth": 0.9}


def _draw_curve(axes: Axes, x: np.ndarray, points: np.ndarray, look: dict[str, Any]) -> None:
    value, low, high = points
    if np.isnan(value).all():
        return
    axes.fill_between(x, low, high, color=look["color"], **BAND)
    axes.plot(x, value, **look)
    known = np.pad(np.isfinite(low), 1)
    if (alone := known[1:-1] & ~known[:-2] & ~known[2:]).any():  # a band there has no width
        axes.vlines(x[alone], low[alone], high[alone], color=look["color"], linewidth=0.8)


def _is_geometric(levels: np.ndarray) -> bool:
    if len(levels) < 3 or levels.min() <= 0 or levels.max() < 8 * levels.min():
        return False
    plain, logged = (np.diff(scaled).max() / np.ptp(scaled) for scaled in (levels, np.log(levels)))
    return bool(logged < plain)


def _mark_levels(axes: Axes, levels: np.ndarray, log: bool, width: float) -> None:
    """Ticks at the levels themselves, as far as they have room."""
    if log:
        axes.set_xscale("log")
        axes.minorticks_off()
    elif len(levels) > 12:
        space_x_ticks(axes, width)
        return
    scaled = np.log(levels) if log else levels
    places = 0.9 * width * (scaled - scaled.min()) / (np.ptp(scaled) or 1)
    ticks, free = {}, -np.inf
    for level, at in zip(levels, places, strict=True):
        half = text_width(text := compact(level, 4)) / 2 + 0.04
        if at - half >= free:
            ticks[level], free = text, at + half
    axes.set_xticks(list(ticks), ticks.values())


def _legend(
    hues: LevelSet, levels: int, banded: bool, target: float | None
) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    if hues.columns:
        entries += [(Line2D([], [], **_look(i, levels)), p) for i, p in enumerate(hues.phrases())]
    if banded:
        entries.append((Patch(color=MUTED if hues.size > 1 else PALETTE[0], **BAND), INTERVAL))
    if target:
        entries.append((Line2D([], [], **TARGET_LINE), f"Target {compact(target, 6)}"))
    return entries


def _gaps(missing: np.ndarray, hues: LevelSet, xs: LevelSet) -> list[tuple[Artist, str]]:
    """A legend's entry that says where the curves have gaps."""
    gaps = np.argwhere(missing.any(axis=0))
    methods, levels = hues.phrases(), xs.phrases()
    where = "; ".join(f"{methods[line]} at {levels[at]}".strip() for line, at in gaps[:2])
    text = f"No value: {where}" if len(gaps) <= 2 else "Gaps: not run, or no value"
    return [(Line2D([], [], linestyle="none"), text)] if len(gaps) else []
