"""Boxplots of runs, on a scale that no outlier can flatten."""

from collections.abc import Mapping
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simstudy.report.cells import NOT_RUN
from simstudy.report.labels import Ticks, add_legend, compact, say_why_empty, text_width
from simstudy.report.levels import Columns, LevelSet, levels_of, unknown
from simstudy.report.limits import at_most
from simstudy.report.maths import marked
from simstudy.report.names import chosen, column_label
from simstudy.report.panels import Panels, Titles, in_order_of, panel_keys
from simstudy.report.runs import counted
from simstudy.report.scales import BAND_COLOR, BoxScale, choose_scale
from simstudy.report.style import INK, PALETTE, colors, segments, style, tint

MAX_BOXES = 120  # in one panel
SPREAD = 0.8  # the share of an x level's room that its boxes take
HEIGHT = 2.5  # inches
OUTLIERS: dict[str, Any] = {
    "linestyle": "none",
    "marker": "o",
    "markersize": 2.8,
    "markeredgewidth": 0.6,
    "markerfacecolor": "none",
}
LINE_STYLES: tuple[dict[str, Any], ...] = (
    {"color": INK, "linestyle": (0, (5, 2.5))},
    {"color": PALETTE[1], "linestyle": (0, (6, 1.5, 1, 1.5))},
    {"color": PALETTE[2], "linestyle": (0, (1, 1.5))},
    {"color": PALETTE[3], "linestyle": (0, (2.5, 1.5))},
)

Lines = Mapping[str, float | Mapping[Any, float]]


@style()
def boxplot(
    runs: pd.DataFrame,
    x: Columns,
    y: str,
    *,
    col: Columns = None,
    hue: Columns = None,
    sharey: bool = True,
    lines: Lines | None = None,
    log: bool | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    titles: Titles = None,
) -> Figure:
    """Draw boxes of the runs, on a scale that no outlier can flatten.

    What lies far from most boxes is drawn in a shaded band with a compressed scale.

    Parameters
    ----------
    runs : DataFrame
        A row a run. Failed and excluded runs are left out.
    x : str or list of str
        A box for each level.
    y : str
        A numeric column.
    col, hue : str or list of str, optional
        A panel, and a colour, for each level.
    sharey : bool, default True
        Whether the panels have one scale.
    lines : dict, optional
        From labels to heights, or to heights by panel:
        ``{"Bayes error": 1, "Constant fit": {"radial": 5}}``.
    log : bool, optional
        Whether the scale is logarithmic. By default, if the values are positive and the middle
        medians differ over twentyfold.
    xlabel, ylabel : str, optional
        In place of the columns' labels.
    titles : str or dict, optional
        The panels' titles: a template such as ``"n = {}"``, or a dict by level.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> runs = pd.DataFrame({"hidden": [1, 1, 1, 2, 2, 2], "error": [3, 4, 5, 1, 2, 2.5]})
    >>> boxplot(runs, "hidden", "error", lines={"Bayes error": 1}).axes[0].get_xlabel()
    'hidden'
    """
    values = counted(runs, y)
    if np.isnan(values).all():
        raise ValueError(f"there is nothing to draw: no row has a value of {y!r}")
    xs, hues = levels_of(runs, x), levels_of(runs, hue)
    cols = in_order_of(titles, levels_of(runs, col))
    at_most(MAX_BOXES, xs.size * hues.size, "boxes in a panel")
    table = pd.DataFrame({"x": xs.codes, "hue": hues.codes, "y": values})
    parts = [table[cols.codes == panel].dropna() for panel in range(cols.size)]
    heights = _heights_by_panel(lines or {}, cols)
    scales = _scales(parts, heights, sharey, log)

    panels = _panels(
        cols, xs.size * (0.17 if hues.size == 1 else 0.16 * hues.size), scales, sharey, titles
    )
    ticks = Ticks(xs.names(), panels.width / xs.size)
    height = HEIGHT if panels.rows == 1 else 0.75 * HEIGHT
    figure, grid = panels.draw(height + 0.1, ticks.height + 0.3, sharey=sharey)
    looks = dict(zip(lines or {}, cycle(LINE_STYLES)))
    for panel, axes in enumerate(grid):
        _draw_boxes(axes, parts[panel], hues.size, scales[panel])
        present = xs.codes[cols.codes == panel]
        for slot in np.setdiff1d(range(xs.size), parts[panel]["x"]):
            say_why_empty(axes, "no value" if slot in present else NOT_RUN, x=slot)
        _mark_infinite(axes, parts[panel], hues.size)
        for label, level in heights[panel].items():
            axes.axhline(level, linewidth=0.9, zorder=0.8, **looks[label])
        ticks.draw(axes, labelled=panels.ends_column(panel))
        scales[panel].apply(axes)
    panels.label(grid, chosen(xlabel, xs.title), chosen(ylabel, column_label(y)), height - 0.2)
    banded = any(scale.banded for scale in scales)
    add_legend(figure, _legend(hues, looks, banded, infinite=bool(np.isinf(values).any())))
    return figure


def _heights_by_panel(lines: Lines, cols: LevelSet) -> list[dict[str, float]]:
    keys = panel_keys(cols)
    heights: list[dict[str, float]] = [{} for _ in keys]
    for label, given in lines.items():
        by_panel = given if isinstance(given, Mapping) else dict.fromkeys(keys, given)
        for key, level in by_panel.items():
            if key not in keys:
                raise unknown("panel", key, keys)
            heights[keys.index(key)][label] = level
    return heights


def _scales(
    parts: list[pd.DataFrame], heights: list[dict[str, float]], shared: bool, log: bool | None
) -> list[BoxScale]:
    boxes = [[box.to_numpy() for _, box in part.groupby(["x", "hue"])["y"]] for part in parts]
    lines = [list(panel.values()) for panel in heights]
    if shared:
        return [choose_scale([*chain(*boxes)], [*chain(*lines)], log)] * len(parts)
    return [choose_scale(*panel, log) for panel in zip(boxes, lines, strict=True)]


def _panels(
    cols: LevelSet, width: float, scales: list[BoxScale], shared: bool, titles: Titles
) -> Panels:
    ends = np.concatenate([scale.value(np.array([0, 1])) for scale in scales])
    ticks = 0.1 + max(text_width(compact(end, 2)) for end in ends)
    beside, margin = (0.2, 0.3 + ticks) if shared else (0.2 + ticks, 0.35)
    return Panels(cols, max(1.5, width), beside=beside, margin=margin, titles=titles)


def _offset(hue: Any, hues: int) -> Any:
    """How far a box of this hue stands from its level's place."""
    return SPREAD * ((hue + 0.5) / hues - 0.5)


def _draw_boxes(axes: Axes, part: pd.DataFrame, hues: int, scale: BoxScale) -> None:
    """Draw a panel's boxes. Those of a hue share a few artists: `Axes.boxplot` is too slow."""
    axes.grid(axis="y")
    half = 0.4 * SPREAD / hues
    for hue, color in enumerate(colors(hues)):
        rows = part[(part["hue"] == hue) & np.isfinite(part["y"])]
        if rows.empty:
            continue
        slots, box = np.unique(rows["x"], return_inverse=True)
        x, y = slots + _offset(hue, hues), rows["y"].to_numpy()
        low, first, median, third, high = np.transpose(
            [_five_numbers(y[box == index]) for index in range(len(slots))]
        )
        left, right = x - half, x + half
        corners = np.transpose([[left, right, right, left], [first, first, third, third]])
        look: dict[str, Any] = {
            "facecolor": tint(color),
            "edgecolor": color,
            "linewidth": 0.8,
            "zorder": 2,
        }
        axes.add_collection(PolyCollection(list(corners), **look), autolim=False)
        whiskers = [segments(x, x, first, low), segments(x, x, third, high)]
        caps = [segments(x - half / 2, x + half / 2, end, end) for end in (low, high)]
        line: dict[str, Any] = {"color": color, "solid_capstyle": "butt"}
        axes.plot(*np.hstack(whiskers + caps), linewidth=0.8, gid="whiskers", **line)
        # A heavy median is all that shows of a box of no height.
        axes.plot(*segments(left, right, median, median), linewidth=1.8, gid="medians", **line)
        # Rounding errors are "outliers" to such a box; they lie within its median's line.
        apart = abs(scale.place(y) - scale.place(median)[box]) > 0.004
        out = ((y < low[box]) | (y > high[box])) & apart
        many = bool(out.sum() > 2000)  # as pixels, or the PDF would be slow to open
        axes.plot(x[box[out]], y[out], color=color, rasterized=many, gid="outliers", **OUTLIERS)


def _five_numbers(values: np.ndarray) -> list[float]:
    """The quartiles, between the furthest values within 1.5 box heights of the box."""
    first, median, third = np.quantile(values, [0.25, 0.5, 0.75])
    reach = 1.5 * (third - first)
    near = values[(values >= first - reach) & (values <= third + reach)]
    return [near.min(initial=first), first, median, third, near.max(initial=third)]


def _mark_infinite(axes: Axes, part: pd.DataFrame, hues: int) -> None:
    for value, edge, marker in ((np.inf, 1, "^"), (-np.inf, 0, "v")):
        found = part[part["y"] == value].drop_duplicates()
        if len(found):
            places = found["x"] + _offset(found["hue"], hues)
            marks = Line2D(
                list(places), [edge] * len(places), marker=marker, linestyle="none", color=INK
            )
            marks.set(transform=axes.get_xaxis_transform(), clip_on=False)
            axes.add_artist(marks)


def _legend(
    hues: LevelSet, looks: Mapping[str, Any], banded: bool, infinite: bool
) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    if hues.columns:
        fills = [Patch(facecolor=tint(color), edgecolor=color) for color in colors(hues.size)]
        entries += zip(fills, hues.phrases(), strict=True)
    entries += [
        (Line2D([], [], linewidth=0.9, **look), marked(name)) for name, look in looks.items()
    ]
    if banded:
        entries.append((Patch(color=BAND_COLOR), "Compressed scale"))
    if infinite:
        entries.append((Line2D([], [], marker="^", color=INK, linestyle="none"), "Infinite"))
    return entries
