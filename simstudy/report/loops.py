"""Nested-loop plots: every scenario of a design along one axis."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.report.cells import cells_of, finite, place, varying
from simstudy.report.labels import ELLIPSIS, NumberTicks, add_legend, fit, fit_axis_label
from simstudy.report.levels import Columns, Levels, as_list, at_most, levels_of
from simstudy.report.style import MUTED, PAGE_WIDTH, PALETTE, SMALL, TARGET_LINE, new_figure, style

MAX_LINES = len(PALETTE)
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
    """`measure` in every scenario, with a line for each level of `hue`.

    Scenarios are ordered by `factors`, the first changing slowest, and stairs under the plot show
    their levels. By default `factors` is all else that tells cells apart.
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
        for line, color in zip(lines, PALETTE, strict=False):
            top.plot(*_steps(line[strip]), color=color, linewidth=0.7 if crowded else 1.2)
        if target is not None:
            top.axhline(target, zorder=1, **TARGET_LINE)
        top.set_ylabel(fit_axis_label(measure if ylabel is None else ylabel, height - 0.2))
        top.yaxis.set_major_formatter(NumberTicks())
        top.grid(axis="y")
        _draw_stairs(bottom, [levels_of(design.iloc[strip], name) for name in loops], width - 1.4)
        for axes in (top, bottom):
            axes.set(xlim=(0, max(map(len, strips))), xticks=[])
    if hues.columns:
        add_legend(figure, list(zip(grid[0].lines, hues.phrases(), strict=False)))
    return figure


def _strips(scenarios: Levels) -> list[np.ndarray]:
    """The scenarios in a few stretches, each short enough for single steps to show."""
    count = min(math.ceil(scenarios.size / STRIP), MAX_STRIPS)
    return np.array_split(np.arange(scenarios.size), count)


def _steps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A flat step for each value, which shows even between missing neighbours."""
    return np.arange(len(values) + 1).repeat(2)[1:-1], values.repeat(2)


def _draw_stairs(axes: Axes, factors: list[Levels], room: float) -> None:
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
