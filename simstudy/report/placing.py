"""Laying out a plain grid of panels after measuring it once. Lengths are in pixels.

Matplotlib's constrained layout suits any figure, but measures every tick several times, and again
at each draw. A default figure, to which nobody adds anything, is a fifth quicker this way.
"""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

PAD = np.array([0.05, 0.06])  # inches around each panel's labels: across, and up


def place_panels(figure: Figure) -> None:
    """Give the panels one size, as large as their labels and a legend below them allow."""
    figure.set_layout_engine(None)
    specs = [spec for axes in figure.axes if (spec := axes.get_subplotspec())]
    rows, columns = specs[0].get_gridspec().get_geometry()
    places = [(spec.colspan[0], rows - 1 - spec.rowspan[0]) for spec in specs]  # from bottom left
    before, after = np.zeros((2, 2, columns, rows))  # the room left and below; right and above
    for axes, (column, row) in zip(figure.axes, places, strict=True):
        outer = _with_labels(axes)
        before[:, column, row] = axes.bbox.p0 - outer.p0 + PAD * figure.dpi
        after[:, column, row] = outer.p1 - axes.bbox.p1 + PAD * figure.dpi
    floor = max((legend.get_window_extent().y1 for legend in figure.legends), default=0)
    page = figure.bbox.size
    lefts, width = _spread(before[0].max(axis=1), after[0].max(axis=1), 0, page[0])
    bottoms, height = _spread(before[1].max(axis=0), after[1].max(axis=0), floor, page[1])
    for axes, (column, row) in zip(figure.axes, places, strict=True):
        if (label := axes.xaxis.label).get_text():
            axes.xaxis.set_label_coords(0.5, (label.get_position()[1] - axes.bbox.y0) / height)
        if (label := axes.yaxis.label).get_text():
            axes.yaxis.set_label_coords((label.get_position()[0] - axes.bbox.x0) / width, 0.5)
        left, bottom = lefts[column] / page[0], bottoms[row] / page[1]
        axes.set_position((left, bottom, width / page[0], height / page[1]))


def _with_labels(axes: Axes) -> Bbox:
    for axis in (axes.xaxis, axes.yaxis):
        if not axis.label.get_text():
            axis.set_label_coords(0, 0)  # or matplotlib would seek a place for it at each draw
    return axes.get_tightbbox(bbox_extra_artists=[], for_layout_only=True) or axes.bbox


def _spread(
    before: np.ndarray, after: np.ndarray, start: float, end: float
) -> tuple[np.ndarray, float]:
    """Where each of a line of equal panels starts, and their length."""
    length = (end - start - before.sum() - after.sum()) / len(before)
    return start + np.cumsum(before + length + after) - length - after, length
