"""The random generators that belong to the whole process: NumPy's, Python's, numba's and R's."""

import os
import random
import secrets
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from simstudy.study import streams

_forks = _unseeded = 0


def seed(words: np.ndarray) -> None:
    """Seed them all from a run's own bits."""
    streams.seed_globals(words)
    if has_numba():
        _numba_seeder()(int(words[0] >> 32), int(words[2] >> 32))


def has_numba() -> bool:
    """Whether compiled code may draw from numba's generators, which cannot be watched."""
    return "numba" in sys.modules


def has_r() -> bool:
    """Whether R has been started. A call of R is too slow to be tried unseeded first."""
    return "simstudy.r.embedded" in sys.modules


@cache
def _numba_seeder() -> Any:
    def seed_both(first: int, second: int) -> None:
        np.random.seed(first)
        random.seed(second)

    return sys.modules["numba"].njit(seed_both)


def watch() -> Callable[[], bool]:
    """A test of whether they have been used since now, here or in a forked child.

    They are first put into a state that no reseeding can hit.
    """
    streams.seed_globals(np.frombuffer(os.urandom(32), np.uint64))
    drew, forked = streams.drawn_from(streams.GLOBALS.values()), watch_forks()
    return lambda: drew() or forked() or has_numba()


def watch_forks() -> Callable[[], bool]:
    """A test of whether this process has forked since now."""
    before = _forks
    return lambda: _forks != before


def watch_entropy() -> Callable[[], bool]:
    """A test of whether NumPy has made a generator without a seed since now."""
    _count_entropy()
    before = _unseeded
    return lambda: _unseeded != before


@cache
def _count_entropy() -> None:
    """No audit event tells of this. NumPy takes its entropy from `secrets.randbits`."""

    def randbits(count: int) -> int:
        global _unseeded
        _unseeded += 1
        return secrets.randbits(count)

    vars(np.random.bit_generator)["randbits"] = randbits


@cache
def follow_forks() -> None:
    """Let a forked child go on from the run's streams. Python would reseed `random` there."""
    states: list[Any] = []

    def before() -> None:
        global _forks
        _forks += 1
        states[:] = [random.getstate()]

    os.register_at_fork(before=before, after_in_child=lambda: random.setstate(states[0]))
