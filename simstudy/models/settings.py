"""Reading the estimators' settings that the network core does not take as they are."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from simstudy.models.columns import listing
from simstudy.nets.checks import check_choice
from simstudy.nets.seeds import default_seed

DIRECTIONS = {"up": 1, "down": -1, 1: 1, -1: -1, 0: 0}


def read_seed(random_state: Any) -> int:
    """A 32-bit seed from a number, None, or either kind of NumPy generator."""
    if random_state is None:
        return default_seed()
    if isinstance(random_state, Integral):
        return int(random_state) % 2**32
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    return int(check_random_state(random_state).randint(2**31))


def read_monotone(monotone: Any, names: list[str]) -> list[int] | None:
    """A sign for each input, from {column name or position: "up" or "down"}."""
    if monotone is None:
        return None
    if not isinstance(monotone, Mapping):
        if np.shape(monotone) != (len(names),):
            raise ValueError(
                "monotone must be a dict such as {'dose': 'up'}, or a list with a direction for "
                f"each of the {len(names)} inputs; got {monotone!r}."
            )
        monotone = dict(zip(names, monotone, strict=True))
    signs = dict.fromkeys(names, 0)
    for column, direction in monotone.items():
        check_choice(f"monotone[{column!r}]", direction, DIRECTIONS)
        name = str(column)
        if name not in signs and column in range(len(names)):
            name = names[column]
        if name not in signs:
            raise ValueError(f"monotone names {column!r}, but the inputs are {listing(names, 20)}.")
        signs[name] = DIRECTIONS[direction]
    return list(signs.values())
