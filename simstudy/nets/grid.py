"""Sizes, decays and random starts, fully crossed on one data set."""

import hashlib
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

import numpy as np

from simstudy.nets.batches import fit_requests
from simstudy.nets.checks import check_amount, check_count, check_hidden
from simstudy.nets.fit import Fit
from simstudy.nets.requests import RequestReader
from simstudy.nets.seeds import default_seed
from simstudy.nets.settings import Settings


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
    """Fit a network of each size, at each decay, from each start.

    Parameters
    ----------
    X, y : array
        (cases, inputs), and (cases,) or (cases, outputs).
    hidden : int or iterable
        The sizes. Each is a number of hidden units, or a tuple with one a layer; 0 is plain least
        squares at every decay.
    decay : float or iterable of float
        The strengths of the penalty.
    starts : int
        How many random starts each size and decay gets.
    max_iter, standardize
        As in `Settings`.
    seed : int, optional
        A fit's start weights depend only on this and on its own size, decay and start, so it is
        the same in any grid. None is 0 or, in a study's run, a draw from that run's stream.
    progress : callable, optional
        Called now and then with the share of the work that is done, and last with 1.
    **settings
        Further fields of `Settings`.

    Returns
    -------
    list of Fit
        By size, then decay, then start.

    Examples
    --------
    >>> X = np.linspace(-2, 2, 50)[:, None]
    >>> fits = fit_grid(X, np.sin(2 * X[:, 0]), hidden=[0, 4], decay=[0.001, 0.1], starts=3)
    >>> best = min(fits, key=lambda fit: fit.objective)
    >>> len(fits), best.hidden, best.decay
    (12, 4, 0.001)
    """
    seed = default_seed() if seed is None else check_count("seed", seed, 0)
    decays = [check_amount("decay", level) for level in _levels("decay", decay)]
    sizes = [(size, check_hidden(size)) for size in _levels("hidden", hidden)]
    cells = product(sizes, decays, range(check_count("starts", starts, 1)))
    settings |= {"max_iter": max_iter, "standardize": standardize}
    reader = RequestReader(Settings.from_keywords(settings))
    data = reader.data(X, y)
    requests = [
        reader.request(data, size, strength, _rng(seed, layers, abs(strength), start), start=start)
        for (size, layers), strength, start in cells
    ]
    return fit_requests(requests, reader.settings, progress)


def _levels(name: str, levels: Any) -> list[Any]:
    levels = list(levels) if np.iterable(levels) and not isinstance(levels, str) else [levels]
    if not levels:
        raise ValueError(f"{name} must have at least one level")
    return levels


def _rng(*coordinates: Any) -> np.random.Generator:
    digest = hashlib.sha256(repr(coordinates).encode()).digest()
    return np.random.Generator(np.random.PCG64(np.frombuffer(digest[15::-1], "<u4")))
