"""A batch trains one network in each lane: the first axis of every array."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@contextmanager
def lane_arithmetic() -> Iterator[None]:
    """Silence NumPy's warnings, since a fit that overflows reports that itself; shrink its buffer.

    NumPy copies the operands of a strided operation whose rows are shorter than the buffer, so a
    small buffer saves those copies.
    """
    with np.errstate(all="ignore"):
        np.setbufsize(512)  # errstate restores it
        yield


def read_only(*arrays: Array | None) -> None:
    for array in arrays:
        if array is not None:
            array.flags.writeable = False


class Departure:
    """Some lanes leave a batch. The last lanes fill their places, so little is copied."""

    def __init__(self, leaving: Array) -> None:
        self.remaining = len(leaving) - int(np.count_nonzero(leaving))
        gaps = leaving[: self.remaining].nonzero()[0]
        movers = (~leaving[self.remaining :]).nonzero()[0] + self.remaining
        self.moves = list(zip(gaps.tolist(), movers.tolist(), strict=True))

    def compact(self, array: Array) -> Array:
        """The remaining lanes of `array`, which is overwritten. An array of one lane serves all."""
        if len(array) == 1:
            return array
        for gap, mover in self.moves:
            array[gap] = array[mover]
        return array[: self.remaining]

    def compact_attributes(self, state: object) -> None:
        """Compact each array of `state` that has axes. It must have lanes, and its own memory."""
        for name, value in vars(state).items():
            if type(value) is np.ndarray and value.ndim:
                setattr(state, name, self.compact(value))
