"""Nested-loop plots (Rücker and Schwarzer 2014): every scenario of a design along one axis."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.report.cells import cells_of, finite, place, varying
from simstudy.report.labels import NumberTicks, add_legend, fit, fit_axis_label
from simstudy.report.levels import Columns, Levels, as_list, at_most, levels_of
from simstudy.report.style import MUTED, PAGE_WIDTH, PALETTE, SMALL, TARGET_LINE, new_figure, style

MAX_LINES = len(PALETTE)
MAX_FACTORS = 30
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

    width = PAGE_WIDTH * (1 if scenarios.size <= 200 else 1.5)
    below = STAIR * max(len(loops), 1)
    figure = new_figure(width, HEIGHT + below + 0.2)
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[HEIGHT, below])
    weight = 1.2 if scenarios.size <= 200 else 0.6
    drawn = [
        top.plot(*_steps(line), color=color, linewidth=weight)[0]
        for line, color in zip(lines, PALETTE, strict=False)
    ]
    if target is not None:
        top.axhline(target, zorder=1, **TARGET_LINE)
    top.set(xlim=(0, scenarios.size), xticks=[])
    top.set_ylabel(fit_axis_label(measure if ylabel is None else ylabel, HEIGHT - 0.2))
    top.yaxis.set_major_formatter(NumberTicks())
    top.grid(axis="y")
    _draw_stairs(bottom, [levels_of(cells, name) for name in loops], scenarios, width - 1.4)
    if hues.columns:
        add_legend(figure, list(zip(drawn, hues.phrases(), strict=True)))
    return figure


def _steps(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A flat step for each value, which shows even between missing neighbours."""
    return np.arange(len(values) + 1).repeat(2)[1:-1], values.repeat(2)


def _draw_stairs(axes: Axes, factors: Sequence[Levels], scenarios: Levels, room: float) -> None:
    axes.set_axis_off()
    axes.set_ylim(-max(len(factors), 1), 0)
    for row, factor in enumerate(factors):
        rank = np.empty(scenarios.size)
        rank[scenarios.codes] = factor.codes / max(factor.size - 1, 1)
        axes.plot(*_steps(0.4 * rank - row - 0.92), color=MUTED, linewidth=0.6)
        names = factor.names()
        if len(names) > 12:
            names = [*names[:3], "\N{HORIZONTAL ELLIPSIS}", f"{names[-1]} ({len(names):,} levels)"]
        text = fit(f"{factor.title}: {', '.join(names)}", room, lines=1)
        axes.text(0, -row - 0.42, text, fontsize=SMALL)
