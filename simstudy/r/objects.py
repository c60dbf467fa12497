"""Python's stand-ins for R values that NumPy and pandas cannot hold whole."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class RObject:
    """An R value that has no Python counterpart, such as a fitted model.

    It can be copied, kept, and given to another R function, which receives the value itself.

    Parameters
    ----------
    kind : str
        Its class in R.
    content : bytes
        The value, as R's `serialize` wrote it.

    Examples
    --------
    >>> RObject("lm", b"")
    RObject(kind='lm')
    """

    kind: str
    content: bytes = field(repr=False)


class NamedMatrix(np.ndarray):
    """An array that has its `dimnames` again in R. Whatever is computed from it has none."""

    dimnames: Any = None

    def __array_wrap__(self, array: Any, context: Any = None, scalar: bool = False) -> Any:
        return array[()] if scalar else np.asarray(array)

    def __reduce__(self) -> Any:
        return with_dimnames, (np.asarray(self), self.dimnames)

    def __deepcopy__(self, _: Any) -> Any:
        return with_dimnames(np.array(self), self.dimnames)


def with_dimnames(array: np.ndarray, dimnames: Any) -> NamedMatrix:
    """A view of the array with these names."""
    named = array.view(NamedMatrix)
    named.dimnames = dimnames
    return named
