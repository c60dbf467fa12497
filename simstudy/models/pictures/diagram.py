"""The network diagram. Coordinates are inches, and y runs downwards."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from simstudy.models.network import Net
from simstudy.report.labels import fit, text_width
from simstudy.report.style import INK, MUTED, PALETTE, SMALL, TINY, new_figure, style

NEGATIVE, POSITIVE = PALETTE[:2]
MOST_UNITS = 50
MOST_NUMBERS = 100  # between two layers; with more, the lines alone show the weights
STRIDE, RADIUS, LINE, FOOT = 1.65, 0.2, 0.125, 0.4
NUMBERS_LEFT, NUMBERS_RIGHT = 0.72, 0.36  # how far before a unit's centre its weights stand


@style()
def plot_network(model: Net, member: int = 0) -> Figure:
    """Draw the units and weights. A unit has its bias inside it, and its weights to its left.

    Parameters
    ----------
    model : NetRegressor or NetClassifier
        A fitted model, of up to 50 units a layer.
    member : int
        Which of its `fits_`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> model = NetRegressor(2, decay=0.1).fit([[0], [1], [2]], [0, 1, 4])
    >>> figure = plot_network(model)
    """
    check_is_fitted(model)
    layers, names = model.fits_[member].layers, model.unit_names()
    if (widest := max(map(len, names))) > MOST_UNITS:
        raise ValueError(
            f"A layer has {widest} units, and a diagram holds {MOST_UNITS}: use plot_weights."
        )
    numbered = [layer[:, 1:].size <= MOST_NUMBERS for layer in layers]
    lines = max(layer.size * shown for layer, shown in zip(layers, numbered, strict=True))
    height = max(LINE * lines, 2.4 * RADIUS * widest, 1.5)
    layout = "P({})" if is_classifier(model) else "{}"
    inputs = [fit(name, 1.4, 2) for name in names[0]]
    outputs = [fit(layout.format(name), 1.4, 2) for name in names[-1]]
    left, right = (max(map(text_width, texts)) + RADIUS + 0.15 for texts in (inputs, outputs))
    length = STRIDE * len(layers)
    figure = new_figure(left + length + right, height + FOOT)
    figure.set_layout_engine(None)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-left, length + right), ylim=(height + FOOT, 0))
    axes.set_axis_off()
    places = [(np.arange(len(units)) + 0.5) * height / len(units) for units in names]
    largest = max(np.abs(layer[:, 1:]).max() for layer in layers) or 1.0
    for y, name in zip(places[0], inputs, strict=True):
        axes.add_patch(Circle((RADIUS - 0.05, y), 0.05, color=INK, zorder=3))
        axes.text(0, y, name, ha="right", va="center", size=SMALL)
    for i, layer in enumerate(layers):
        x = STRIDE * (i + 1)
        for unit, y, name in zip(layer, places[i + 1], names[i + 1], strict=True):
            _draw_weights(axes, (x, y), places[i], unit[1:], largest, numbered[i])
            _draw_unit(axes, (x, y), f"{name}\n" if i + 1 < len(layers) else "", unit[0])
    for y, name in zip(places[-1], outputs, strict=True):
        axes.text(length + RADIUS + 0.06, y, name, va="center", size=SMALL)
    scale = " The data are standardised." if model.standardize else ""
    note = f"Orange weights are positive, blue negative.\nBiases are inside the units.{scale}"
    axes.text(length / 2, height + FOOT / 2, note, ha="center", va="center", size=TINY, c=MUTED)
    return figure


def _draw_unit(axes: Axes, centre: tuple[float, float], title: str, bias: float) -> None:
    axes.add_patch(Circle(centre, RADIUS, facecolor="white", edgecolor=INK, lw=0.8, zorder=3))
    axes.text(*centre, title + _number(bias), ha="center", va="center", size=TINY, zorder=4)


def _draw_weights(
    axes: Axes,
    centre: tuple[float, float],
    senders: np.ndarray,
    weights: np.ndarray,
    largest: float,
    numbered: bool,
) -> None:
    """Each line runs from its sender to a slot that holds its number, and on to the unit."""
    x, y = centre
    slots = y + LINE * (np.arange(len(weights)) - (len(weights) - 1) / 2)
    paths, colors, widths = [], [], []
    for sender, slot, weight in zip(senders, slots, weights, strict=True):
        if weight == 0:
            continue
        start, color = (x - STRIDE + RADIUS, sender), POSITIVE if weight > 0 else NEGATIVE
        parts = [[start, (x - RADIUS, y)]]
        if numbered:
            parts = [[start, (x - NUMBERS_LEFT, slot)], [(x - NUMBERS_RIGHT, slot), centre]]
            middle = x - (NUMBERS_LEFT + NUMBERS_RIGHT) / 2
            axes.text(middle, slot, _number(weight), ha="center", va="center", size=TINY)
        paths += parts
        colors += [color] * len(parts)
        widths += [0.25 + 2.5 * abs(weight) / largest] * len(parts)
    axes.add_collection(LineCollection(paths, colors=colors, linewidths=widths, alpha=0.8))


def _number(value: float) -> str:
    """About three digits, whatever the size."""
    size = abs(value)
    layout = ".2f" if size < 10 else ".1f" if size < 100 else ".0f" if size < 1e4 else ".0e"
    return f"{value:z{layout}}".replace("e+0", "e").replace("-", "\N{MINUS SIGN}")
