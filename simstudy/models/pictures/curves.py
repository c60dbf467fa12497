"""Activation curves, learning curves and generalized weights."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter
from sklearn.utils.validation import check_is_fitted

from simstudy.models.network import Net
from simstudy.models.table import read_inputs
from simstudy.nets import ACTIVATIONS, Activation
from simstudy.nets.checks import check_choice
from simstudy.report.labels import add_legend, fit, fit_axis_label
from simstudy.report.style import MUTED, PAGE_WIDTH, PALETTE, new_figure, style

MOST_PANELS = 40


@style()
def plot_activations(
    activations: Sequence[str | Activation] = tuple(ACTIVATIONS), scales: Sequence[float] = (1,)
) -> Figure:
    """Draw activation functions, to show that small weights keep a unit nearly linear.

    Parameters
    ----------
    activations : sequence of str or Activation
        Each gets a panel.
    scales : sequence of float
        Each s gets a curve: the activation of s v, against v.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> figure = plot_activations(["logistic"], scales=[0.5, 1, 10])
    """
    figure, panels = _panels(len(activations))
    v = np.linspace(-5, 5, 401)
    for axes, activation in zip(panels, activations, strict=True):
        if isinstance(activation, str):
            check_choice("activation", activation, ACTIVATIONS)
            name, function = activation, ACTIVATIONS[activation].function
        else:
            name, function = getattr(activation.function, "__name__", ""), activation.function
        curves = [(axes.plot(v, function(s * v))[0], f"s = {s:g}") for s in scales]
        axes.set(title=fit(name, 1.4), xlabel="v")
        axes.grid()
    panels[0].set_ylabel("activation of s v" if len(scales) > 1 else "activation")
    add_legend(figure, curves if len(scales) > 1 else [])
    return figure


@style()
def plot_history(model: Net) -> Figure:
    """Draw the objective, and any validation loss, by iteration. Starts not kept are grey.

    Parameters
    ----------
    model : NetRegressor or NetClassifier
        A fitted model, with `history=True`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> model = NetRegressor(2, decay=0.1, history=True).fit([[0], [1], [2]], [0, 1, 4])
    >>> figure = plot_history(model)
    """
    check_is_fitted(model)
    if model.fits_[0].history is None:
        raise ValueError("The model kept no history: fit it with history=True.")
    validated = model.fits_[0].validation_history is not None
    figure = new_figure(PAGE_WIDTH if validated else 4.2, 2.8)
    panels = figure.subplots(1, 1 + validated, squeeze=False)[0]
    for start in model.committee_.tried:
        look = {"color": PALETTE[0], "zorder": 3} if start in model.fits_ else {"color": "0.75"}
        for axes, curve in zip(panels, (start.history, start.validation_history), strict=False):
            if start.ending != "diverged":
                axes.semilogy(curve, **look)
    for axes, label in zip(panels, ("training objective", "validation loss"), strict=False):
        axes.set(xlabel="iteration", ylabel=label)
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(LogFormatter(minor_thresholds=(2, 0.4)))
    return figure


@style()
def plot_learning_curve(curve: pd.DataFrame) -> Figure:
    """Draw the training and held-out loss, with a band of one standard error each way.

    Parameters
    ----------
    curve : DataFrame
        The table that `learning_curve` returns.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from simstudy.models import NetRegressor, learning_curve
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> y = np.sin(2 * X[:, 0])
    >>> figure = plot_learning_curve(learning_curve(NetRegressor(2, decay=0.1), X, y))
    """
    figure = new_figure(4.2, 2.8)
    axes = figure.subplots()
    rows, loss = curve["rows"], curve["loss"]
    axes.fill_between(rows, loss - curve["se"], loss + curve["se"], alpha=0.2, lw=0)
    (held_out,) = axes.plot(rows, loss, "o-")
    (training,) = axes.plot(rows, curve["training_loss"], "s--")
    axes.set(xlabel="training rows", ylabel="mean loss")
    add_legend(figure, [(held_out, "held out"), (training, "training")])
    return figure


@style()
def plot_generalized_weights(model: Net, X: Any, output: Any = None) -> Figure:
    """Draw each input's generalized weight against its value. A flat line is a linear effect.

    Parameters
    ----------
    model : NetRegressor or NetClassifier
        A fitted model.
    X : DataFrame or array
        The inputs. A frame's columns are matched by name.
    output : optional
        The name of one of several outputs; by default, the last.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> from simstudy.models import NetRegressor
    >>> model = NetRegressor(2, decay=0.1).fit([[0], [1], [2]], [0, 1, 4])
    >>> figure = plot_generalized_weights(model, [[0], [1], [2]])
    """
    inputs, weights = read_inputs(model, X), model.generalized_weights(X)
    output = model.output_names_[-1] if output is None else output
    check_choice("output", output, model.output_names_)
    slopes = weights.to_numpy().reshape(len(inputs), -1, inputs.shape[1])
    slopes = slopes[:, model.output_names_.index(output)]
    figure, panels = _panels(inputs.shape[1])
    for axes, name, values, slope in zip(
        panels, model.input_names_, inputs.T, slopes.T, strict=True
    ):
        axes.axhline(0, color=MUTED, lw=0.6)
        axes.scatter(values, slope, s=8, lw=0, alpha=0.6)
        axes.set_xlabel(fit_axis_label(name, 1.4))
    figure.supylabel("generalized weight")
    return figure


def _panels(count: int) -> tuple[Figure, list[Axes]]:
    if not 0 < count <= MOST_PANELS:
        raise ValueError(f"A figure holds 1 to {MOST_PANELS} panels, and this needs {count}.")
    columns = min(count, 4)
    rows = ceil(count / columns)
    figure = new_figure(max(PAGE_WIDTH * columns / 4, 3.2), 2.0 * rows)
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
