"""Sizes, decays and random starts, fully crossed on one data set."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from simstudy.nets.checks import check_amount, check_count, check_hidden
from simstudy.nets.fit import Fit
from simstudy.nets.many import fit_many
from simstudy.nets.seeds import default_seed


def fit_grid(
    X: Any,
    y: Any,
    hidden: int | Iterable[int | tuple[int, ...]],
    decay: float | Iterable[float] = 0.0,
    starts: int = 10,
    max_iter: int = 1000,
    standardize: bool | str = True,
    seed: int | None = None,
    *,
    progress: Callable[[float], None] | None = None,
    **settings: Any,
) -> list[Fit]:
    """Fit each size at each decay from each start, and return the fits in that order.

    A size is a number of hidden units, or a tuple with one a layer; 0 is plain least squares at
    every decay. A fit's start weights depend only on `seed` and on its own size, decay and start,
    so it is the same in any grid. Further keywords are the fields of `Settings`.
    """
    seed = default_seed() if seed is None else check_count("seed", seed, 0)
    decays = [check_amount("decay", level) for level in _levels("decay", decay)]
    cells = list(
        product(_levels("hidden", hidden), decays, range(check_count("starts", starts, 1)))
    )
    fits = fit_many(
        [X] * len(cells),
        [y] * len(cells),
        [size for size, _, _ in cells],
        [strength for _, strength, _ in cells],
        [_rng(seed, *cell) for cell in cells],
        max_iter=max_iter,
        standardize=standardize,
        progress=progress,
        **settings,
    )
    return [replace(fit, start=start) for fit, (_, _, start) in zip(fits, cells, strict=True)]


def _levels(name: str, levels: Any) -> list[Any]:
    levels = list(levels) if np.iterable(levels) and not isinstance(levels, str) else [levels]
    if not levels:
        raise ValueError(f"{name} must have at least one level")
    return levels


def _rng(seed: int, hidden: Any, decay: float, start: int) -> np.random.Generator:
    coordinates = repr((seed, check_hidden(hidden), abs(decay), start))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(coordinates.encode()).digest()[:16]))
