"""Networks, projection pursuit and radial basis networks as scikit-learn estimators."""

from simstudy.models.confusion import Confusion, confusion
from simstudy.models.pursuit import ProjectionPursuit
from simstudy.models.radial import RadialBasisNetwork

__all__ = ["Confusion", "ProjectionPursuit", "RadialBasisNetwork", "confusion"]
