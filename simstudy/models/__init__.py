"""Networks, projection pursuit and radial basis networks as scikit-learn estimators.

Their pictures are in `simstudy.models.pictures`, so that fitting never imports matplotlib.
"""

from simstudy.models.assessment import assess
from simstudy.models.classifier import NetClassifier
from simstudy.models.confusion import Confusion, confusion
from simstudy.models.pursuit import ProjectionPursuit
from simstudy.models.radial import RadialBasisNetwork
from simstudy.models.regressor import NetRegressor
from simstudy.models.tuning import cross_validate, learning_curve
from simstudy.nets import Activation, Loss

__all__ = [
    "Activation",
    "Confusion",
    "Loss",
    "NetClassifier",
    "NetRegressor",
    "ProjectionPursuit",
    "RadialBasisNetwork",
    "assess",
    "confusion",
    "cross_validate",
    "learning_curve",
]
