"""Boxplots of runs, on a scale that no outlier can flatten."""

import warnings
from collections.abc import Mapping
from itertools import chain, cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from simstudy.report.labels import Ticks, add_legend, compact, fit_axis_label, text_width
from simstudy.report.levels import Columns, Levels, at_most, levels_of, numbers, unknown
from simstudy.report.panels import Panels, Titles, in_order_of, panel_keys
from simstudy.report.scales import BAND_COLOR, Scale, choose_scale
from simstudy.report.style import INK, PALETTE, colors, style, tint

MAX_BOXES = 120  # in one panel
SPREAD = 0.8  # the share of an x level's room that its boxes take
HEIGHT = 2.5  # inches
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
    """Boxes of `y` for each level of `x`, with a panel for each of `col` and a colour for `hue`.

    `lines` maps labels to heights, or to heights by panel:
    `{"Bayes error": 1, "Constant fit": {"radial": 5}}`. `titles` maps levels of `col` to titles,
    or is a template such as `"Weight decay {}"`. What lies far from most boxes is drawn in a
    shaded band with a compressed scale. With `log=None`, the whole scale is logarithmic if the
    values are positive and the middle medians differ over twentyfold.
    """
    values = numbers(runs, y)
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
        _draw_boxes(axes, parts[panel], xs.size, hues.size)
        _mark_infinite(axes, parts[panel], hues.size)
        for label, level in heights[panel].items():
            axes.axhline(level, linewidth=0.9, zorder=0.8, **looks[label])
        ticks.draw(axes, labelled=panels.ends_column(panel))
        across = xs.title if xlabel is None else xlabel
        axes.set_xlabel(fit_axis_label(across, panels.width) * panels.ends_column(panel))
        up = y if ylabel is None else ylabel
        axes.set_ylabel(fit_axis_label(up, height - 0.2) * panels.starts_row(panel))
    # Last, as seaborn would work out the boxes on the compressed scale.
    for axes, scale in zip(grid, scales, strict=True):
        scale.apply(axes)
        _drop_false_outliers(axes, scale)
    banded = any(scale.banded for scale in scales)
    add_legend(figure, _legend(hues, looks, banded, infinite=bool(np.isinf(values).any())))
    return figure


def _heights_by_panel(lines: Lines, cols: Levels) -> list[dict[str, float]]:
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
) -> list[Scale]:
    boxes = [[box.to_numpy() for _, box in part.groupby(["x", "hue"])["y"]] for part in parts]
    lines = [list(panel.values()) for panel in heights]
    if shared:
        return [choose_scale([*chain(*boxes)], [*chain(*lines)], log)] * len(parts)
    return [choose_scale(*panel, log) for panel in zip(boxes, lines, strict=True)]


def _panels(
    cols: Levels, width: float, scales: list[Scale], shared: bool, titles: Titles
) -> Panels:
    ends = np.concatenate([scale.value(np.array([0, 1])) for scale in scales])
    ticks = 0.1 + max(text_width(compact(end, 2)) for end in ends)
    beside, margin = (0.2, 0.3 + ticks) if shared else (0.2 + ticks, 0.35)
    return Panels(cols, max(1.5, width), beside=beside, margin=margin, titles=titles)


def _draw_boxes(axes: Axes, part: pd.DataFrame, xs: int, hues: int) -> None:
    axes.grid(axis="y")
    by_hue = {"hue": "hue", "hue_order": range(hues), "palette": colors(hues), "dodge": True}
    dodging = by_hue if hues > 1 else {}
    for hue, color in enumerate(colors(hues)):
        finite = part[(part["hue"] == hue) & np.isfinite(part["y"])]
        if finite.empty:
            continue
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "vert: bool")  # seaborn's own call to matplotlib
            sns.boxplot(
                finite,
                x="x",
                y="y",
                order=range(xs),
                **dodging,
                width=SPREAD,
                gap=0.2,
                linecolor=color,
                linewidth=0.8,
                boxprops={"facecolor": tint(color)},
                # A heavy median is all that shows of a box of no height.
                medianprops={"linewidth": 1.8, "solid_capstyle": "butt"},
                flierprops={"markersize": 2.8, "markeredgewidth": 0.6},
                legend=False,
                ax=axes,
            )


def _mark_infinite(axes: Axes, part: pd.DataFrame, hues: int) -> None:
    for value, edge, marker in ((np.inf, 1, "^"), (-np.inf, 0, "v")):
        found = part[part["y"] == value].drop_duplicates()
        if len(found):
            places = found["x"] + SPREAD * ((found["hue"] + 0.5) / hues - 0.5)
            marks = Line2D(
                list(places), [edge] * len(places), marker=marker, linestyle="none", color=INK
            )
            marks.set(transform=axes.get_xaxis_transform(), clip_on=False)
            axes.add_artist(marks)


def _drop_false_outliers(axes: Axes, scale: Scale) -> None:
    """Rounding errors are "outliers" to a box of no height; they lie within its median's line."""
    for boxes in axes.containers:
        for median, fliers in zip(boxes.medians, boxes.fliers, strict=True):  # type: ignore[attr-defined]
            x, y = map(np.asarray, fliers.get_data())
            apart = abs(scale.place(y) - scale.place(median.get_ydata()[0])) > 0.004
            fliers.set_data(x[apart], y[apart])
            fliers.set_rasterized(bool(apart.sum() > 2000))  # or the PDF would be slow to open


def _legend(
    hues: Levels, looks: Mapping[str, Any], banded: bool, infinite: bool
) -> list[tuple[Artist, str]]:
    entries: list[tuple[Artist, str]] = []
    if hues.columns:
        fills = [Patch(facecolor=tint(color), edgecolor=color) for color in colors(hues.size)]
        entries += zip(fills, hues.phrases(), strict=True)
    entries += [(Line2D([], [], linewidth=0.9, **look), label) for label, look in looks.items()]
    if banded:
        entries.append((Patch(color=BAND_COLOR), "Compressed scale"))
    if infinite:
        entries.append((Line2D([], [], marker="^", color=INK, linestyle="none"), "Infinite"))
    return entries
