"""Pictures of fitted models. Each function returns a matplotlib figure."""

from simstudy.models.pictures.boundary import plot_boundary
from simstudy.models.pictures.curves import (
    plot_activations,
    plot_generalized_weights,
    plot_history,
    plot_learning_curve,
)
from simstudy.models.pictures.diagram import plot_network
from simstudy.models.pictures.weights import plot_weights

__all__ = [
    "plot_activations",
    "plot_boundary",
    "plot_generalized_weights",
    "plot_history",
    "plot_learning_curve",
    "plot_network",
    "plot_weights",
]
