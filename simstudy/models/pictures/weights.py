"""Heat maps of a network's weights."""

from math import ceil

import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from sklearn.utils.validation import check_is_fitted

from simstudy.models.network import Net
from simstudy.report.labels import fit
from simstudy.report.style import DIVERGING, new_figure, style

CELL = 0.24  # inches
MOST_NAMES = 24  # along an axis; beyond, cells shrink and names are skipped


@style()
def plot_weights(model: Net, member: int = 0, limit: float | None = None) -> Figure:
    """Draw a heat map of each layer's weights, with a row for each unit that feeds it.

    Parameters
    ----------
    model : NetRegressor or NetClassifier
        A fitted model.
    member : int
        Which of its `fits_`.
    limit : float, optional
        The end of the colour scale. Give two figures one limit to compare them.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> model = NetRegressor(2, decay=0.1).fit([[0], [1], [2]], [0, 1, 4])
    >>> figure = plot_weights(model)
    """
    check_is_fitted(model)
    network, names = model.fits_[member], model.unit_names()
    limit = limit or np.abs(network.weights).max() or 1.0
    widths = [CELL * min(len(layer), MOST_NAMES) for layer in network.layers]
    height = CELL * min(max(layer.shape[1] for layer in network.layers), MOST_NAMES)
    figure = new_figure(sum(widths) + 0.8 * len(widths) + 1.6, max(height + 1.2, 2.2))
    panels = figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0]
    for i, (axes, layer) in enumerate(zip(panels, network.layers, strict=True)):
        image = axes.imshow(
            layer.T, cmap=DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="none"
        )
        _name(axes.xaxis, names[i + 1], rotation=90)
        _name(axes.yaxis, ["bias", *names[i]], rotation=0)
        axes.set(xlabel="to", ylabel="from" if i == 0 else "")
        axes.spines[:].set_visible(True)
    figure.align_xlabels()
    figure.colorbar(image, ax=panels, label="weight")
    return figure


def _name(axis: Axis, names: list[str], rotation: int) -> None:
    shown = range(0, len(names), ceil(len(names) / MOST_NAMES))
    axis.set_ticks(shown, [fit(names[i], 1.1, 1) for i in shown], rotation=rotation)
