"""Which fits may search in single precision, which takes about half the time of double.

A fit is called settled long before float32's rounding matters. Its weights are then handed back
as float64, and its objective is computed from them in float64.
"""

import numpy as np

from simstudy.nets.data import Data
from simstudy.nets.network import Network
from simstudy.nets.settings import Settings

MOST_CASES = 10_000  # beyond, the gains that still matter come near float32's rounding
WIDEST_RANGE = 1e6  # for the decay and the mean case weight, whose squares must stay in range


def search_precision(network: Network, data: Data, decay: float, settings: Settings) -> type:
    """float32 for a usual fit by BFGS; float64 wherever more digits or more range may be needed."""
    usual_search = settings.optimizer == "bfgs" and settings.tol is None and settings.max_iter > 0
    usual_model = (
        len(network.sizes) > 2
        and settings.activation in ("logistic", "tanh")
        and settings.chosen_loss in ("squared_error", "cross_entropy")
        and settings.monotone is None
        and not settings.fixed
    )
    usual_data = (
        data.cases <= MOST_CASES
        and not data.raw
        and data.moderate
        and data.moderate_targets
        and decay < WIDEST_RANGE
        and 1 / WIDEST_RANGE < data.total_weight / data.cases < WIDEST_RANGE
    )
    return np.float32 if usual_search and usual_model and usual_data else np.float64
