"""Optimisers. Each moves every lane of a batch once a sweep."""

from simstudy.nets.optimizers.backprop import Backprop
from simstudy.nets.optimizers.base import Optimizer
from simstudy.nets.optimizers.bfgs import BFGS, LimitedBFGS
from simstudy.nets.optimizers.cg import ConjugateGradients
from simstudy.nets.optimizers.rprop import Rprop, RpropPlus, SmallestGradient, SmallestRate

LARGEST_FULL_BFGS = 400  # weights; beyond, the inverse Hessian costs more than it saves

_BY_NAME: dict[str, type[Optimizer]] = {
    "bfgs": BFGS,
    "cg": ConjugateGradients,
    "backprop": Backprop,
    "rprop+": RpropPlus,
    "rprop-": Rprop,
    "sag": SmallestGradient,
    "slr": SmallestRate,
}


def choose_optimizer(name: str, n_weights: int) -> type[Optimizer]:
    return LimitedBFGS if name == "bfgs" and n_weights > LARGEST_FULL_BFGS else _BY_NAME[name]
