"""Nested-loop plots: every scenario of a design along one axis."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.report.cells import cells_of, finite, place, varying
from simstudy.report.labels import ELLIPSIS, NumberTicks, add_legend, fit, fit_axis_label
from simstudy.report.levels import Columns, LevelSet, as_list, levels_of
from simstudy.report.limits import MAX_LINES, at_most
from simstudy.report.names import chosen, measure_of
from simstudy.report.style import MUTED, PAGE_WIDTH, PALETTE, SMALL, TARGET_LINE, new_figure, style

MAX_FACTORS = 30
MAX_STRIPS = 5
STRIP = 500  # scenarios
HEIGHT = 3.0  # inches for the measure
STAIR = 0.38  # inches for each factor


@style()
def nested_loop(
    summary: pd.DataFrame,
    measure: str,
    *,
    factors: Columns = None,
    hue: Columns = "method",
    target: float | None = None,
    ylabel: str | None = None,
) -> Figure:
    """Draw a measure in every scenario along one axis, over stairs that show the factors.

    Parameters
    ----------
    summary : DataFrame
        A summary, or some of its rows.
    measure : str
        The measure to draw.
    factors : str or list of str, optional
        They order the scenarios, the first changing slowest. By default, all else that tells the
        cells apart.
    hue : str or list of str, default "method"
        A line for each level. One that others would hide is drawn wider.
    target : float, optional
        Where to draw a dashed line, such as 0 for bias.
    ylabel : str, optional
        In place of the measure's label.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> summary = pd.DataFrame({"n": [20, 20, 50, 50], "df": [3, 30] * 2, "method": "mean"})
    >>> summary = summary.assign(measure="mse", value=[0.2, 0.1, 0.05, 0.02])
    >>> nested_loop(summary, "mse").axes[0].get_ylabel()
    'MSE'
    """
    cells = cells_of(summary, measure)
    loops = varying(cells, as_list(hue)) if factors is None else as_list(factors)
    scenarios, hues = place(cells, loops, hue)
    at_most(MAX_LINES, hues.size, "lines")
    at_most(MAX_FACTORS, len(loops), "factors")
    lines = np.full((hues.size, scenarios.size), np.nan)
    lines[hues.codes, scenarios.codes] = finite(cells, "value")

    strips = _strips(scenarios)
    crowded = scenarios.size > 200
    width, height = (1.5 * PAGE_WIDTH, 0.7 * HEIGHT) if crowded else (PAGE_WIDTH, HEIGHT)
    below = STAIR * max(len(loops), 1)
    figure = new_figure(width, len(strips) * (height + below + 0.2))
    grid = figure.subplots(2 * len(strips), height_ratios=[height, below] * len(strips))
    design = cells.iloc[np.unique(scenarios.codes, return_index=True)[1]]
    for strip, top, bottom in zip(strips, grid[::2], grid[1::2], strict=True):
        top.sharey(grid[0])
        for line, color, weight in zip(lines, PALETTE, _widths(lines, crowded), strict=False):
            top.plot(*_steps(line[strip]), color=color, linewidth=weight, solid_capstyle="butt")
        if target is not None:
            top.axhline(target, zorder=1, **TARGET_LINE)
        top.set_ylabel(fit_axis_label(chosen(ylabel, measure_of(measure).label), height - 0.2))
        top.yaxis.set_major_formatter(NumberTicks())
        top.grid(axis="y")
        _draw_stairs(bottom, [levels_of(design.iloc[strip], name) for name in loops], width - 1.4)
        for axes in (top, bottom):
            axes.set(xlim=(0, max(map(len, strips))), xticks=[])
    entries = list(zip(grid[0].lines, hues.phrases(), strict=False)) if hues.columns else []
    if np.isnan(lines).any():
        entries.append((Line2D([], [], linestyle="none"), "Gaps: not run, or no value"))
    add_legend(figure, entries)
    return figure


def _widths(lines: np.ndarray, crowded: bool) -> np.ndarray:
    """A line is wider than each later one that mostly lies on it, so that both show."""
    near = abs(lines[:, None] - lines) <= 0.004 * (np.nanmax(lines) - np.nanmin(lines))
    hidden_by = np.triu(near.sum(axis=2) > np.isfinite(lines).sum(axis=1)[:, None] / 3, 1)
    return (0.7 if crowded else 1.2) * (1 + 1.3 * hidden_by.sum(axis=1))


def _strips(scenarios: LevelSet) -> list[np.ndarray]:
    """The scenarios in a few stretches, each short enough for single steps to show."""
    count = min(math.ceil(scenarios.size / STRIP), MAX_STRIPS)
    return np.array_split(np.arange(scenarios.size), count)


def _steps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A flat step for each value, which shows even between missing neighbours."""
    return np.arange(len(values) + 1).repeat(2)[1:-1], values.repeat(2)


def _draw_stairs(axes: Axes, factors: list[LevelSet], room: float) -> None:
    axes.set_axis_off()
    axes.set_ylim(-max(len(factors), 1), 0)
    for row, factor in enumerate(factors):
        heights = 0.4 * factor.codes / max(factor.size - 1, 1)
        axes.plot(*_steps(heights - row - 0.92), color=MUTED, linewidth=0.6)
        names = factor.names()
        if len(names) > 12:
            names = [*names[:3], ELLIPSIS, f"{names[-1]} ({len(names):,} levels)"]
        label = fit(f"{factor.title}: {', '.join(names)}", room, lines=1)
        axes.text(0, -row - 0.42, label, fontsize=SMALL)
