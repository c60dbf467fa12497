"""A classifier's decision regions in the plane of two inputs."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, cast

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from simstudy.models.columns import as_numbers, holds_levels, listing
from simstudy.models.table import read_labels
from simstudy.report.labels import add_legend, fit_axis_label
from simstudy.report.style import INK, colors, new_figure, style, tint

LATTICE = 150


@style()
def plot_boundary(
    model: Any, X: Any, y: Any, columns: Sequence | None = None, axes: Axes | None = None
) -> Figure:
    """Draw the predicted class over two numeric inputs, with the cases on top.

    Parameters
    ----------
    model : classifier
        A fitted model with `predict_proba`.
    X, y
        The cases' inputs and classes.
    columns : sequence, optional
        The two inputs; by default, the first two numeric ones. Others are held at their median or
        commonest level.
    axes : matplotlib.axes.Axes, optional
        Draw there, and add no legend.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from simstudy.models import NetClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> figure = plot_boundary(NetClassifier(3, decay=0.001).fit(X, y), X, y)
    """
    check_is_fitted(model)
    frame = pd.DataFrame(X)
    labels = read_labels(y, len(frame))
    columns = _two_columns(frame, columns)
    points = [as_numbers(frame[name]) for name in columns]
    grid = np.meshgrid(*(_span(values) for values in points))
    lattice = pd.DataFrame({name: [_typical(column)] for name, column in frame.items()})
    lattice = lattice.iloc[np.zeros(LATTICE**2, int)].reset_index(drop=True)
    lattice[columns] = np.column_stack([part.ravel() for part in grid])
    chances = model.predict_proba(lattice if isinstance(X, pd.DataFrame) else lattice.to_numpy())
    panel = axes or new_figure(4.2, 3.8).subplots()
    entries: list[tuple[Artist, str]] = []
    looks = zip(model.classes_, colors(len(model.classes_)), cycle("o^sDv"))
    for k, (label, color, marker) in enumerate(looks):
        lead = chances[:, k] - np.delete(chances, k, axis=1).max(axis=1)
        lead = lead.reshape(LATTICE, LATTICE)
        panel.contourf(*grid, lead, levels=[0, 2], colors=[tint(color, 0.14)])
        panel.contour(*grid, lead, levels=[0], colors=INK, linewidths=0.9)
        across, up = (values[labels == label] for values in points)
        dots = panel.scatter(across, up, s=13, color=color, marker=marker, lw=0, zorder=3)
        entries.append((dots, str(label)))
    xlabel, ylabel = (name if isinstance(name, str) else f"x{name}" for name in columns)
    panel.set(xlabel=fit_axis_label(xlabel, 3), ylabel=fit_axis_label(ylabel, 3))
    figure = cast(Figure, panel.figure.figure)
    if axes is None:
        add_legend(figure, entries)
    return figure


def _two_columns(frame: pd.DataFrame, columns: Sequence | None) -> list:
    numeric = [name for name, column in frame.items() if not holds_levels(column)]
    chosen = list(numeric[:2] if columns is None else columns)
    if len(chosen) != 2 or len(set(chosen) & set(numeric)) != 2:
        raise ValueError(f"A boundary needs two of the numeric columns: {listing(numeric, 20)}.")
    return chosen


def _span(values: np.ndarray) -> np.ndarray:
    margin = 0.06 * np.ptp(values) or 1.0
    return np.linspace(values.min() - margin, values.max() + margin, LATTICE)


def _typical(column: pd.Series) -> Any:
    return column.mode().iloc[0] if holds_levels(column) else np.median(as_numbers(column))
