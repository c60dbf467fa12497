"""A batch trains one network in each lane: the first axis of every array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


class Departure:
    """Some lanes leave a batch. The last lanes fill their places, so little is copied."""

    def __init__(self, leaving: Array) -> None:
        self.remaining = len(leaving) - np.count_nonzero(leaving)
        self.gaps = leaving[: self.remaining].nonzero()[0]
        self.movers = (~leaving[self.remaining :]).nonzero()[0] + self.remaining

    def compact(self, array: Array) -> Array:
        """The remaining lanes of `array`, which is overwritten."""
        if len(self.gaps):
            array[self.gaps] = array[self.movers]
        return array[: self.remaining]

    def compact_attributes(self, state: object) -> None:
        """Compact every array that `state` holds: each must have lanes, and its own memory."""
        for name, value in vars(state).items():
            if isinstance(value, np.ndarray):
                setattr(state, name, self.compact(value))
