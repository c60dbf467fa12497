"""Method against method on the same data sets: scatter plots and Bland-Altman plots."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from simstudy.report.cells import Z
from simstudy.report.clouds import HEIGHT, beyond_entry, draw_cloud, panels_for, usual_range
from simstudy.report.labels import add_legend
from simstudy.report.levels import Columns, LevelSet, as_list, levels_of, numbers, unknown
from simstudy.report.names import column_label
from simstudy.report.panels import Titles, in_order_of
from simstudy.report.runs import counted
from simstudy.report.style import GUIDE_LINE, TARGET_LINE, style

Reference = str | float | Mapping[str, Any] | None
MEAN_LINE: dict[str, Any] = GUIDE_LINE | {"linestyle": "solid"}


class Pairs(NamedTuple):
    """Each rival's runs beside the reference's on the same data sets."""

    reference: str
    cols: LevelSet
    of_reference: np.ndarray
    of_rival: np.ndarray

    def by_panel(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for panel in range(self.cols.size):
            here = self.cols.codes == panel
            yield self.of_reference[here], self.of_rival[here]


@style()
def method_scatter(
    estimates: pd.DataFrame,
    y: str = "estimate",
    *,
    between: Columns = "method",
    reference: Reference = None,
    col: Columns = None,
    titles: Titles = None,
) -> Figure:
    """Draw each method's values against the reference method's, a point for each data set.

    Of several starts the first is drawn. Failed and excluded runs are left out.

    Parameters
    ----------
    estimates : DataFrame
        A row a run, with its `replicate`.
    y : str, default "estimate"
        The numeric column to compare, such as "se" or a metric.
    between : str or list of str, default "method"
        The columns that tell the methods apart. Each method but the reference gets a panel.
    reference : level or dict, optional
        The reference's level of the first of `between`, or its levels by column. By default the
        first method.
    col : str or list of str, optional
        The columns that tell the scenarios apart. Each gets its own panels.
    titles : str or dict, optional
        The panels' titles: a template, or a dict by the levels of `col` and `between`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> runs = pd.DataFrame({"method": ["a", "b"] * 2, "replicate": [0, 0, 1, 1]})
    >>> method_scatter(runs.assign(estimate=[1, 1.2, 2, 1.9])).axes[0].get_xlabel()
    'Estimate of “a”'
    """
    pairs = _pairs(estimates, y, between, reference, col, titles)
    panels = panels_for(pairs.cols, titles)
    figure, grid = panels.draw(panels.width + 0.25, 0.3)
    beyond = False
    for axes, (first, second) in zip(grid, pairs.by_panel(), strict=True):
        ends = [*usual_range(first), *usual_range(second)]
        limits = min(ends), max(ends)
        beyond |= draw_cloud(axes, first, second, limits, limits, panels.width)
        axes.plot(limits, limits, **TARGET_LINE)
    name = column_label(y)
    panels.label(grid, f"{name} of {pairs.reference}", name, panels.width)
    add_legend(figure, [(Line2D([], [], **TARGET_LINE), "Equal"), *beyond_entry(beyond)])
    return figure


@style()
def bland_altman(
    estimates: pd.DataFrame,
    y: str = "estimate",
    *,
    between: Columns = "method",
    reference: Reference = None,
    col: Columns = None,
    titles: Titles = None,
) -> Figure:
    """Draw each method's difference from the reference against their mean, by data set.

    Lines mark the mean difference, and the limits of agreement 1.96 standard deviations from it.
    Of several starts the first is drawn. Failed and excluded runs are left out.

    Parameters
    ----------
    estimates, y, between, reference, col, titles
        As for `method_scatter`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> runs = pd.DataFrame({"method": ["a", "b"] * 2, "replicate": [0, 0, 1, 1]})
    >>> bland_altman(runs.assign(estimate=[1, 1.2, 2, 1.9])).axes[0].get_ylabel()
    'Estimate less that of “a”'
    """
    pairs = _pairs(estimates, y, between, reference, col, titles)
    panels = panels_for(pairs.cols, titles)
    height = max(HEIGHT, 0.75 * panels.width)
    figure, grid = panels.draw(height + 0.25, 0.3)
    beyond = False
    for axes, (first, second) in zip(grid, pairs.by_panel(), strict=True):
        middle = (first + second) / 2
        difference = np.where(np.isclose(first, second, rtol=1e-10, atol=0), 0, second - first)
        reach = Z * difference.std(ddof=1) if len(difference) > 1 else 0
        lines = difference.mean() + np.array([0, -reach, reach])
        up = usual_range(difference, 0)
        if np.ptp(lines) < 3 * np.ptp(up):  # else absurd values made them
            up = usual_range(difference, 0, *lines)
        beyond |= draw_cloud(axes, middle, difference, usual_range(middle), up, panels.width)
        for level, look in zip(lines, (MEAN_LINE, TARGET_LINE, TARGET_LINE), strict=True):
            axes.axhline(level, **look)
    difference_label = f"{column_label(y)} less that of {pairs.reference}"
    panels.label(grid, "Mean of the pair", difference_label, height)
    entries = [
        (Line2D([], [], **MEAN_LINE), "Mean difference"),
        (Line2D([], [], **TARGET_LINE), "95% limits of agreement"),
    ]
    add_legend(figure, entries + beyond_entry(beyond))
    return figure


def _pairs(
    runs: pd.DataFrame, y: str, between: Columns, reference: Reference, col: Columns, titles: Titles
) -> Pairs:
    if "start" in runs:
        runs = runs[numbers(runs, "start") == runs["start"].min()]
    methods, data_sets = levels_of(runs, between), levels_of(runs, [*as_list(col), "replicate"])
    if pd.Index(data_sets.codes * methods.size + methods.codes).has_duplicates:
        raise ValueError(
            "a method has several rows for one replicate: give `between` every column that tells "
            "methods apart, and `col` every one that tells scenarios or estimands apart"
        )
    chosen, values = _position(reference, methods), counted(runs, y)
    of_reference = np.full(data_sets.size, np.nan)
    of_reference[data_sets.codes[methods.codes == chosen]] = values[methods.codes == chosen]
    first = of_reference[data_sets.codes]
    paired = (methods.codes != chosen) & np.isfinite(first) & np.isfinite(values)
    if not paired.any():
        raise ValueError(f"there is nothing to draw: no two methods have {y!r} on one data set")
    cols = in_order_of(titles, levels_of(runs[paired], [*as_list(col), *methods.columns]))
    return Pairs(f"“{methods.phrases()[chosen]}”", cols, first[paired], values[paired])


def _position(reference: Reference, methods: LevelSet) -> int:
    if reference is None:
        return 0
    wanted = reference if isinstance(reference, Mapping) else {methods.columns[0]: reference}
    for position, values in enumerate(methods.values):
        levels = {n: v for n, v in zip(methods.columns, values, strict=True) if not pd.isna(v)}
        if wanted.items() <= levels.items():
            return position
    raise unknown("reference", reference, dict.fromkeys(values[0] for values in methods.values))
