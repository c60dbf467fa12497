"""R functions as generators, steps, methods and metrics. It needs R, and `simstudy[r]`."""

from simstudy.r.functions import RError, RWarning, function
from simstudy.r.objects import RObject

__all__ = ["RError", "RObject", "RWarning", "function"]
