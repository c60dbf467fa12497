"""Zip plots (Morris, White and Crowther 2019): every interval, ranked by how nearly it misses."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.analysis.intervals import covers, limits
from simstudy.report.labels import add_legend, fit_axis_label, space_x_ticks
from simstudy.report.levels import Columns, levels_of, numbers
from simstudy.report.panels import Panels, Titles, in_order_of
from simstudy.report.style import INK, PALETTE, TARGET_LINE, style, tint

MAX_DRAWN = 400  # intervals in a panel: about one for each row of pixels
HEIGHT = 1.8  # inches
COVERS, MISSES = tint(PALETTE[0], 0.55), PALETTE[1]


@style()
def zip_plot(
    estimates: pd.DataFrame,
    *,
    col: Columns = "method",
    level: float = 0.95,
    titles: Titles = None,
) -> Figure:
    """Each run's interval less its `truth`, with a panel for each level of `col`.

    Intervals are those of the summary: `lower` and `upper`, or else made from `estimate`, `se`
    and `se_df`. They are ranked by their centre's distance from the truth, in half-widths, so the
    colour changes at the coverage. Of many intervals, evenly spaced ranks are drawn.
    """
    lower, upper = _intervals(estimates, level)
    known = ~np.isnan(lower + upper)
    if not known.any():
        raise ValueError(
            "there is nothing to draw: a zip plot needs truth, with lower and upper or with "
            "estimate and se"
        )
    lower, upper = lower[known], upper[known]
    cols = in_order_of(titles, levels_of(estimates[known], col))

    panels = Panels(cols, 1.3, beside=0.25, margin=0.55, titles=titles)
    figure, grid = panels.draw(HEIGHT + 0.35, 0.25, sharey=True)
    for panel, axes in enumerate(grid):
        _draw(axes, lower[cols.codes == panel], upper[cols.codes == panel])
        axes.axhline(100 * level, **TARGET_LINE)
        space_x_ticks(axes, panels.width)
        across = fit_axis_label("Interval \N{MINUS SIGN} truth", panels.width)
        axes.set_xlabel(across * panels.ends_column(panel))
        axes.set_ylabel("Centile of |z|" * panels.starts_row(panel))
    add_legend(
        figure,
        [
            (Line2D([], [], color=COVERS, linewidth=3), "Covers"),
            (Line2D([], [], color=MISSES, linewidth=3), "Misses"),
            (Line2D([], [], **TARGET_LINE), f"Nominal {100 * level:g}%"),
        ],
    )
    return figure


def _intervals(estimates: pd.DataFrame, level: float) -> np.ndarray:
    """Lower and upper limits less the truth; NaN for a run that failed or has no interval."""
    if not 0 < level < 1:
        raise ValueError(f"the level must lie between 0 and 1, such as 0.95, not {level}")
    truth = numbers(estimates, "truth")
    outputs = ("estimate", "se", "se_df", "lower", "upper")
    given = {n: numbers(estimates, n) if n in estimates else np.nan * truth for n in outputs}
    found = np.array(limits(**given, level=level)) - truth
    if "run_status" in estimates:
        found[:, ~estimates["run_status"].isin(["ok", "partial"]).to_numpy(bool)] = np.nan
    return found


def _draw(axes: Axes, lower: np.ndarray, upper: np.ndarray) -> None:
    covered = covers((lower, upper), np.zeros_like(lower)) == 1
    with np.errstate(all="ignore"):
        order = np.lexsort((abs(lower + upper) / (upper - lower), ~covered))
    count = min(len(order), MAX_DRAWN)
    centiles = 100 * (np.arange(count) + 0.5) / count
    drawn = order[(centiles / 100 * len(order)).astype(int)]
    axes.hlines(
        centiles,
        lower[drawn],
        upper[drawn],
        colors=[COVERS if hit else MISSES for hit in covered[drawn]],
        linewidth=min(2, 1.1 * 72 * HEIGHT / count),
    )
    axes.axvline(0, color=INK, linewidth=0.6)
    # A few vast intervals run off the panel, so that the rest can be seen.
    ends = np.maximum(abs(lower[drawn]), abs(upper[drawn]))
    reach = 1.05 * min(ends.max(), 3 * np.quantile(ends, 0.9)) or 1
    axes.set(xlim=(-reach, reach), ylim=(0, 100), yticks=[0, 25, 50, 75, 100])
