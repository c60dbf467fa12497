"""Each run's standard error against its estimate (Morris, White and Crowther 2019)."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.report.clouds import HEIGHT, beyond_entry, draw_cloud, panels_for, usual_range
from simstudy.report.labels import add_legend
from simstudy.report.levels import Columns, levels_of
from simstudy.report.panels import Titles, in_order_of
from simstudy.report.runs import counted, counted_if_given
from simstudy.report.style import GUIDE_LINE, TARGET_LINE, style


@style()
def estimate_vs_se(
    estimates: pd.DataFrame, *, col: Columns = "method", titles: Titles = None
) -> Figure:
    """Draw each run's standard error against its estimate, to show outliers and dependence.

    Lines mark the truth and the empirical SE. If the truth varies within a panel, the estimates
    are drawn less their truths. Failed and excluded runs are left out.

    Parameters
    ----------
    estimates : DataFrame
        A row a run, with `estimate` and `se`, and perhaps `truth`.
    col : str or list of str, default "method"
        A panel for each level.
    titles : str or dict, optional
        The panels' titles: a template such as ``"n = {}"``, or a dict by level.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> runs = pd.DataFrame({"method": "mean", "estimate": [0.1, -0.2, 0.4], "se": [0.2, 0.3, 0.2]})
    >>> estimate_vs_se(runs).axes[0].get_ylabel()
    'Standard error'
    """
    estimate, se = counted(estimates, "estimate"), counted(estimates, "se")
    known = np.isfinite(estimate) & np.isfinite(se)
    if not known.any():
        raise ValueError("there is nothing to draw: no run has both an estimate and an se")
    cols = in_order_of(titles, levels_of(estimates[known], col))
    estimate, se, truth = estimate[known], se[known], counted_if_given(estimates, "truth")[known]
    varies = np.isfinite(truth).all() and pd.Series(truth).groupby(cols.codes).nunique().max() > 1
    if varies:
        estimate, truth = estimate - truth, np.zeros_like(truth)

    panels = panels_for(cols, titles)
    figure, grid = panels.draw(max(HEIGHT, 0.75 * panels.width) + 0.25, 0.25)
    beyond = False
    for panel, axes in enumerate(grid):
        x, y, truths = (values[cols.codes == panel] for values in (estimate, se, truth))
        marks = truths[np.isfinite(truths)][:1]
        spread, up = x.std(ddof=1) if len(x) > 1 else y[0], usual_range(y)
        if spread < 3 * up[1]:  # else absurd estimates made it, and it would flatten the points
            up = usual_range(y, spread)
        beyond |= draw_cloud(axes, x, y, usual_range(x, *marks), up, panels.width)
        axes.axhline(spread, **GUIDE_LINE)
        for mark in marks:
            axes.axvline(mark, **TARGET_LINE)
    across = "Estimate \N{MINUS SIGN} truth" if varies else "Estimate"
    panels.label(grid, across, "Standard error", HEIGHT)
    entries = [(Line2D([], [], **TARGET_LINE), "Truth")] * bool(np.isfinite(truth).any())
    entries.append((Line2D([], [], **GUIDE_LINE), "Empirical SE"))
    add_legend(figure, entries + beyond_entry(beyond))
    return figure
