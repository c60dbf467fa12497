"""Optimisers. Each moves every lane of a batch once a sweep."""

from simstudy.nets.network import Network
from simstudy.nets.optimizers.backprop import Backprop
from simstudy.nets.optimizers.base import Optimizer
from simstudy.nets.optimizers.bfgs import BFGS
from simstudy.nets.optimizers.cg import ConjugateGradients
from simstudy.nets.optimizers.lbfgs import LimitedBFGS
from simstudy.nets.optimizers.rprop import Rprop, RpropPlus, SmallestGradient, SmallestRate

_BY_NAME: dict[str, type[Optimizer]] = {
    "bfgs": BFGS,
    "cg": ConjugateGradients,
    "backprop": Backprop,
    "rprop+": RpropPlus,
    "rprop-": Rprop,
    "sag": SmallestGradient,
    "slr": SmallestRate,
}


def choose_optimizer(name: str, network: Network) -> type[Optimizer]:
    return LimitedBFGS if name == "bfgs" and network.large else _BY_NAME[name]
