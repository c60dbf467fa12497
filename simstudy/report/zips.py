"""Zip plots (Morris, White and Crowther 2019): every interval, ranked by how nearly it misses."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.analysis.intervals import covers, limits, needed_inputs
from simstudy.report.cells import Z
from simstudy.report.labels import add_legend, space_x_ticks
from simstudy.report.levels import Columns, as_list, levels_of
from simstudy.report.panels import Panels, Titles, in_order_of
from simstudy.report.runs import counted_if_given
from simstudy.report.style import INK, PALETTE, TARGET_LINE, segments, style, tint

MAX_DRAWN = 400  # intervals in a panel: about one for each row of pixels
HEIGHT = 1.8  # inches
VAST = 5  # times as far from the truth as the lower quartile of the intervals reach
COVERS, MISSES = tint(PALETTE[0], 0.55), PALETTE[1]
LIMIT_LINE: dict[str, Any] = {"color": INK, "linewidth": 0.5}


@style()
def zip_plot(
    estimates: pd.DataFrame,
    *,
    col: Columns = "method",
    level: float = 0.95,
    titles: Titles = None,
) -> Figure:
    """Draw each run's interval less its truth, ranked by how nearly it misses.

    The rank is by the centre's distance from the truth in half-widths, so the colour changes at
    the coverage. Two thin lines are the coverage's 95% Monte Carlo limits. Of many intervals,
    evenly spaced ranks are drawn, and vast or unbounded ones run off the panel.

    As in the summary, if a method gives limits or `se_df` in some of a panel's runs, its runs
    without them are left out. So give a panel to each setting that has its own kind of interval.

    Parameters
    ----------
    estimates : DataFrame
        A row a run, with `truth`, and with `lower` and `upper` or else `estimate`, `se` and
        perhaps `se_df`. Failed and excluded runs are left out.
    col : str or list of str, default "method"
        A panel for each level.
    level : float, default 0.95
        The nominal coverage.
    titles : str or dict, optional
        The panels' titles: a template such as ``"n = {}"``, or a dict by level.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> runs = pd.DataFrame({"method": "mean", "estimate": [0.1, -0.2, 2.5], "se": 1, "truth": 0})
    >>> zip_plot(runs).axes[0].get_title()
    'mean'
    """
    if not 0 < level < 1:
        raise ValueError(f"the level must lie between 0 and 1, such as 0.95, not {level}")
    lower, upper = _intervals(estimates, col, level) - counted_if_given(estimates, "truth")
    known = ~np.isnan(lower) & ~np.isnan(upper)
    if not known.any():
        raise ValueError(
            "there is nothing to draw: a zip plot needs truth, with lower and upper or with "
            "estimate and se"
        )
    lower, upper = lower[known], upper[known]
    cols = in_order_of(titles, levels_of(estimates[known], col))

    panels = Panels(cols, 1.3, beside=0.25, margin=0.55, titles=titles)
    figure, grid = panels.draw(HEIGHT + 0.35, 0.25)
    for panel, axes in enumerate(grid):
        _draw(axes, lower[cols.codes == panel], upper[cols.codes == panel])
        axes.axhline(100 * level, **TARGET_LINE)
        axes.set_yticks([0, 25, 50, 75, 100] if panels.starts_row(panel) else [])
        space_x_ticks(axes, panels.width)
    panels.label(grid, "Interval \N{MINUS SIGN} truth", "Centile of |z|", HEIGHT)
    add_legend(
        figure,
        [
            (Line2D([], [], color=COVERS, linewidth=3), "Covers"),
            (Line2D([], [], color=MISSES, linewidth=3), "Misses"),
            (Line2D([], [], **TARGET_LINE), f"Nominal {100 * level:g}%"),
            (Line2D([], [], **LIMIT_LINE), "95% Monte Carlo limits of the coverage"),
        ],
    )
    return figure


def _intervals(estimates: pd.DataFrame, col: Columns, level: float) -> np.ndarray:
    """The runs' lower and upper limits; NaN for a run that the summary's coverage has lost."""
    names = ("estimate", "se", "se_df", "lower", "upper")
    inputs = {name: counted_if_given(estimates, name) for name in names}
    ends = np.array(limits(**inputs, level=level))
    cell = levels_of(estimates, [*as_list(col), *estimates.filter(["method"])]).codes
    given = {name: np.bincount(cell, ~np.isnan(inputs[name])) > 0 for name in names}
    for name, needed in needed_inputs(given).items():
        ends[:, needed[cell] & np.isnan(inputs[name])] = np.nan
    return ends


@np.errstate(all="ignore")
def _draw(axes: Axes, lower: np.ndarray, upper: np.ndarray) -> None:
    covered = covers((lower, upper), np.zeros_like(lower)) == 1
    z = np.nan_to_num(abs(lower + upper) / (upper - lower), nan=1)  # 1 if unbounded
    order = np.lexsort((np.maximum(lower, -upper), z, ~covered))
    count = min(len(order), MAX_DRAWN)
    centiles = 100 * (np.arange(count) + 0.5) / count
    drawn = order[(centiles / 100 * len(order)).astype(int)]
    ends = np.array([lower[drawn], upper[drawn]])
    reach = _reach(ends)
    width = min(2, 1.1 * 72 * HEIGHT / count)
    for color, chosen in ((COVERS, covered[drawn]), (MISSES, ~covered[drawn])):
        rows = centiles[chosen]
        lines = segments(*ends[:, chosen].clip(-1.1 * reach, 1.1 * reach), rows, rows)
        axes.plot(*lines, color=color, linewidth=width, solid_capstyle="butt")
    axes.axvline(0, color=INK, linewidth=0.6)
    coverage = covered.mean()
    error = Z * np.sqrt(coverage * (1 - coverage) / len(covered))
    for limit in np.clip([coverage - error, coverage + error], 0, 1):
        axes.axhline(100 * limit, clip_on=False, **LIMIT_LINE)
    axes.set(xlim=(-reach, reach), ylim=(0, 100))


def _reach(ends: np.ndarray) -> float:
    """How far the axis goes each way: as far as any interval that is not vast."""
    furthest = np.where(np.isfinite(ends), abs(ends), 0).max(axis=0)
    furthest = furthest[furthest > 0]
    if not furthest.size:
        return 1
    return 1.05 * furthest[furthest <= VAST * np.quantile(furthest, 0.25)].max()
